//! A verdict and its reasons, for the checker that gives it and for `launch` that carries it on.
//!
//! Everything here is a value first. A [`Finding`] has a [`Cause`], and what was [`NotChecked`] has
//! a [`Reason`]; their text is made last, and no logic reads it. The JSON keys are a promise: add to
//! them, never change them.

mod cause;
pub mod coverage;
mod example;
pub mod fault;
mod finding;
pub mod html;
mod kind;
mod not_checked;
mod origin;
mod property;
mod report;
pub mod safe;
mod sentence;
pub mod text;
pub mod timeline;
pub mod trust;
mod values;
pub mod words;

pub use cause::Cause;
pub use coverage::{Answer, Answers, Coverage};
pub use example::{Detail, Edge, Example};
pub use finding::{Finding, KnownDefect};
pub use kind::{Kind, Severity};
pub use not_checked::{NotChecked, Reason};
pub use origin::Origin;
pub use property::Property;
pub use report::{Checked, Evidence, Report, Verdict};
pub use values::{CountPair, CounterValue, Imbalance, Intruder, SampleShare, StatisticRow};
