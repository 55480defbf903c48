//! What is wrong with a job, apart from the checker's findings about its traces.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
}

impl ProblemKind {
    pub(crate) fn because(self, message: impl Into<String>) -> Problem {
        Problem { kind: self, message: message.into() }
    }
}
