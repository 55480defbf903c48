//! Holds a profiler's traces against the ledgers of what really happened.
//!
//! The command line is the interface, and [`run`] offers it to Rust programs. `docs/architecture.md`
//! shows how the parts fit together.

mod check;
mod cli;
mod collections;
mod error;
mod model;
mod profiler;
mod progress;
mod read;
mod report;
mod search;
mod summary;
mod truth;
mod validate;
mod verify;

pub use cli::run;
pub use profiler::PROFILER_FILES;
pub use report::html;
