//! What is known about each profiler, as data. `docs/profilers.md` describes the files.
//!
//! A [`ProfilerFile`] describes all versions of a profiler. Resolving it gives the [`Profiler`] of
//! one version, in which no rule has a version any more.

mod catalogue;
mod defect;
pub mod detect;
mod file;
pub mod launch;
mod patterns;
mod profiler;
mod rules;
mod select;
mod tables;
mod version;

pub use catalogue::{Catalogue, LoadError};
pub use defect::Defect;
pub use file::ProfilerFile;
pub use patterns::Patterns;
pub use profiler::{Clock, DeviceLimits, Output, Profiler, Support};
pub use rules::Rules;
pub use tables::{ArgumentRule, Exclusion, OwnEvents, Size, StandIn};
pub use version::{Version, Versions};
