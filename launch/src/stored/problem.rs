//! What is wrong with a job, apart from the checker's findings about its traces.

use serde::{Deserialize, Serialize};
use tracewitness_report::Cause;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, Serialize, Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ProblemKind {
    /// The workload's own check of its result failed.
    WrongResult,
    /// A signal, or an exit code other than 0.
    Crash,
    Hang,
    NoLedger,
    /// A ledger is damaged, or has no end line.
    IncompleteLedger,
    /// The ranks, as the ledgers give them, are not those that were asked for.
    WrongPlacement,
    SmallTeam,
    /// The program got other arguments than the case's.
    WrongArguments,
    /// A pass pattern is absent from the log, or a fail pattern is in it.
    Pattern,
    MissingFile,
    /// One of the case's `checks` failed.
    Check,
    NothingCompared,
    /// The machine, the site or `launch` itself kept the case from being judged.
    Setup,
    /// A failure in a run of the first release, which did not tell them apart.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Problem {
    pub(crate) kind: ProblemKind,
    pub(crate) message: String,
    /// `PROFILER/ID` and the text of the listed defect that it is, as in a finding.
    pub(crate) defect: Option<String>,
    pub(crate) known_defect: Option<String>,
}

impl ProblemKind {
    /// The cause by which a profiler's file lists a defect that shows in this way.
    pub(crate) fn cause(self) -> Option<Cause> {
        match self {
            Self::WrongResult => Some(Cause::WrongResult { message: String::new() }),
            Self::Crash => Some(Cause::Crash { ending: String::new() }),
            Self::Hang => Some(Cause::Hang),
            Self::MissingFile => Some(Cause::NoOutput { hint: None }),
            _ => None,
        }
    }

    /// Whether it is worse than any fault in a trace.
    pub(crate) fn spoils_the_job(self) -> bool {
        matches!(self, Self::WrongResult | Self::Crash | Self::Hang)
    }

    pub(crate) fn because(self, message: impl Into<String>) -> Problem {
        Problem { kind: self, message: message.into(), defect: None, known_defect: None }
    }
}
