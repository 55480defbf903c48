//! A run for people and for CI systems.

pub(crate) mod arguments;
pub(crate) mod changes;
mod conditions;
mod discreet;
pub(crate) mod html;
pub(crate) mod junit;
mod plot;
mod scorecard;
pub(crate) mod terminal;
