//! Holds a profiler's traces against the ledgers of what really happened.
//!
//! The command line is the interface, and [`run`] offers it to `launch`. `docs/architecture.md`
//! shows how the parts fit together.

mod align;
mod checks;
mod cli;
mod conclude;
mod convert;
mod digest;
mod discover;
mod error;
mod examine;
mod inputs;
mod names;
mod parse;
mod paths;
mod profilers;
mod progress;
mod read;
mod shard;
mod subject;
mod truth;
mod validate;

pub use cli::run;
pub use inputs::{Input, inputs};
pub use parse::parse;
