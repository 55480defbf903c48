//! What a run directory holds. Later releases must open it, and scripts read it, so the JSON keys
//! are a promise: add to them, never change them.

mod cost;
mod ending;
mod expectations;
mod file;
mod job;
pub(crate) mod layout;
mod migrate;
mod problem;
mod record;
mod run;
mod script;
mod verdict;
mod workspace;

pub(crate) use self::cost::{Cost, Figure, Measure, MeasurementFailure, Pace};
pub(crate) use self::ending::{Ending, Exit, ScratchDir, Shards};
pub(crate) use self::expectations::{
    Check, Contents, Defect, Expectations, Invocation, Provoked, Verify, Xfail,
};
pub(crate) use self::job::{Job, JobSpec, OnNodes, Role, Step};
pub(crate) use self::problem::{Problem, ProblemKind};
pub(crate) use self::record::{FinishedJob, Record};
pub(crate) use self::run::{Conclusion, Conditions, Entry, Run};
pub(crate) use self::verdict::{Blame, Outcome, Verdict};
pub(crate) use self::workspace::Workspace;
