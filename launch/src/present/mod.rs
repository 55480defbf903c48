//! A run for people and for CI systems.

pub(crate) mod changes;
pub(crate) mod html;
pub(crate) mod junit;
mod plot;
mod scorecard;
pub(crate) mod terminal;
