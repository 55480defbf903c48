//! What became of a case.

use serde::{Deserialize, Serialize};
use tracewitness_report::{Coverage, Finding, NotChecked};

use super::{Cost, Pace, Problem, ProblemKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Passed,
    /// It failed in the expected way.
    Xfailed,
    Skipped,
    Failed,
    Timeout,
    /// It was expected to fail, and did not.
    Xpassed,
    /// A case that it depends on failed.
    Blocked,
    #[default]
    Interrupted,
}

impl Outcome {
    pub(crate) fn fails_the_run(self) -> bool {
        !matches!(self, Self::Passed | Self::Xfailed | Self::Skipped)
    }

    pub(crate) fn as_told(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Xfailed => "failed as expected",
            Self::Skipped => "was skipped",
            Self::Failed => "failed",
            Self::Timeout => "timed out",
            Self::Xpassed => "passed unexpectedly",
            Self::Blocked => "was blocked",
            Self::Interrupted => "was interrupted",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Blame {
    Profiler,
    /// The case fails without a profiler too.
    Workload,
    /// The machine, the site, the case's file or `launch` itself.
    Setup,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub(crate) outcome: Outcome,
    /// Why it did not simply pass; the cause comes first.
    pub(crate) reasons: Vec<String>,
    /// What is wrong apart from the findings.
    pub(crate) problems: Vec<Problem>,
    pub(crate) blame: Option<Blame>,
    /// Whether a second run under the profiler showed the same fault. `None` if there was none.
    pub(crate) recurred: Option<bool>,
    /// Files that were being written when `launch` ended their writer. They are not judged.
    pub(crate) cut_short: Vec<String>,
    #[serde(default)]
    pub(crate) notes: Vec<String>,
    /// The ledger events that were found in the traces.
    pub(crate) compared: u64,
    /// The version that the checker took for the profiler's.
    pub(crate) profiler_version: Option<String>,
    pub(crate) findings: Vec<Finding>,
    #[serde(default)]
    pub(crate) coverage: Vec<Coverage>,
    #[serde(default)]
    pub(crate) not_checked: Vec<NotChecked>,
    pub(crate) seconds: f64,
    pub(crate) queued_seconds: f64,
    /// The errors and warnings in the log, and its end, if the case failed.
    #[serde(default)]
    pub(crate) log_tail: Vec<String>,
    /// The job ended with a signal or with an exit code other than 0.
    #[serde(default)]
    pub(crate) crashed: bool,
    /// For a case that is marked `burst`.
    pub(crate) pace: Option<Pace>,
    /// For a case that is marked `cost`, under `launch qualify`.
    pub(crate) cost: Option<Cost>,
}

impl Verdict {
    pub(crate) fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_error())
    }

    pub(crate) fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reasons: vec![reason.into()], ..Self::default() }
    }

    /// A failure that says nothing about the profiler or the workload.
    pub(crate) fn setup_failure(reason: String) -> Self {
        Self {
            problems: vec![ProblemKind::Setup.because(&reason)],
            blame: Some(Blame::Setup),
            ..Self::new(Outcome::Failed, reason)
        }
    }

    /// A run with a known defect is whole: the checker got as far as its findings.
    pub(crate) fn left_a_whole_run(&self) -> bool {
        self.outcome == Outcome::Passed
            || self.outcome == Outcome::Xfailed && self.problems.is_empty()
    }
}
