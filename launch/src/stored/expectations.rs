//! What must hold after a job. It is stored with the case, so that it can be judged again.

use serde::{Deserialize, Serialize};
use tracewitness_profile::launch::SetupError;
use tracewitness_report::Kind;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Expectations {
    pub(crate) profiler: Option<String>,
    /// Whether exit code 77 means that a runtime is absent.
    pub(crate) may_skip: bool,
    pub(crate) pass: Vec<String>,
    pub(crate) fail: Vec<String>,
    pub(crate) setup_errors: Vec<SetupError>,
    /// Patterns below the output directory, as are all paths here.
    pub(crate) files: Vec<String>,
    pub(crate) contains: Vec<Contents>,
    /// Each rank's.
    pub(crate) ledgers: Vec<String>,
    /// Whether the witness writes them, and not the program.
    pub(crate) witnessed: bool,
    pub(crate) invocation: Option<Invocation>,
    /// The least size of a team that a ledger shows.
    pub(crate) threads: u32,
    pub(crate) verify: Option<Verify>,
    pub(crate) checks: Vec<Check>,
    pub(crate) xfail: Option<Xfail>,
    /// The defects of this version that the case is meant to show.
    pub(crate) provoked: Vec<Provoked>,
    /// Whether those are expected failures. Under `launch qualify` they are only labelled.
    pub(crate) excuses_provoked: bool,
    /// Why known defects that the case lists are not expected here.
    pub(crate) not_excused: Option<String>,
}

/// The command line that the ledgers must show.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Invocation {
    /// The file name of the workload.
    pub(crate) program: String,
    pub(crate) args: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Verify {
    /// For `checker verify`. `{case}` is the case's directory.
    pub(crate) args: Vec<String>,
    pub(crate) strict: bool,
    /// Whether "unverified" is a failure.
    pub(crate) must_compare: bool,
}

/// A checker command that every matching file must pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) file: String,
    pub(crate) checker: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Xfail {
    AnyFailure,
    Defects(Vec<Defect>),
}

/// A pattern that each matching file must hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub(crate) file: String,
    pub(crate) pattern: String,
}

/// A defect from the profiler's file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Provoked {
    /// `PROFILER/ID`
    pub(crate) id: String,
    pub(crate) text: String,
    pub(crate) causes: Vec<String>,
    /// A pattern that the log must match, if the defect is to explain how the job ended.
    pub(crate) log: Option<String>,
    /// Whether a run without it passes.
    pub(crate) optional: bool,
    /// The checker leaves its findings unlabelled, and the case claims those with its causes.
    #[serde(default)]
    pub(crate) claims_findings: bool,
}

/// A defect that a case describes itself, under `xfail`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Defect {
    pub(crate) finding: Kind,
    /// Patterns for the finding's name and message.
    pub(crate) name: Option<String>,
    pub(crate) says: Option<String>,
    /// Whether a run without it passes.
    #[serde(default)]
    pub(crate) optional: bool,
}
