//! The whole report of one verification.

use serde::{Deserialize, Serialize};
use tracewitness_trace::Format;

use crate::coverage::Coverage;
use crate::finding::Finding;
use crate::not_checked::NotChecked;
use crate::origin::Origin;
use crate::words;

/// An output that was judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    /// Whose it is.
    pub rank: Option<u32>,
    /// Its first file.
    pub file: String,
    /// Its format.
    pub format: Format,
    /// The profiler that wrote it.
    pub profiler: String,
    /// That profiler's version, if it is known.
    pub version: Option<String>,
    /// How many of the ledger's events were found in it.
    pub compared: u64,
}

impl Checked {
    /// The profiler's name, with its version if that is known.
    pub fn writer(&self) -> String {
        words::versioned(&self.profiler, self.version.as_deref())
    }
}

/// The answer in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Events were compared with a ledger, and nothing is wrong.
    Pass,
    /// Something is wrong.
    Fail,
    /// Nothing is known to be wrong, but no pass was earned.
    Unverified,
}

/// What the checks have found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// What is wrong.
    pub findings: Vec<Finding>,
    /// What the verdict says nothing about.
    pub not_checked: Vec<NotChecked>,
    /// The outputs that were judged.
    pub checked: Vec<Checked>,
    /// What was verified, name by name.
    pub coverage: Vec<Coverage>,
    /// What keeps a run without an error from passing, though it was meant to be verified.
    pub no_verdict: Option<NotChecked>,
    /// When and where the workload ran.
    pub origin: Origin,
}

impl Evidence {
    /// The ledgers' events that were found, summed over outputs.
    pub fn compared(&self) -> u64 {
        self.checked.iter().map(|output| output.compared).sum()
    }
}

/// What `checker verify --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    report: u32,
    /// The answer.
    pub verdict: Verdict,
    /// The ledgers' events that were found, summed over outputs.
    pub compared: u64,
    /// The grounds for the answer.
    #[serde(flatten)]
    pub evidence: Evidence,
}

impl Report {
    /// Only a comparison with a ledger can earn a pass. If it is `strict`, a warning fails it too.
    pub fn new(mut evidence: Evidence, strict: bool) -> Self {
        evidence.findings.sort_by_key(|f| (f.cause.severity(), f.rank, f.kind()));
        evidence.checked.sort_by_key(|output| (output.rank, output.format));
        let compared = evidence.compared();
        let verdict = if evidence.findings.iter().any(|finding| strict || finding.is_error()) {
            // A fault stands, whatever else is in doubt.
            evidence.not_checked.extend(evidence.no_verdict.take());
            Verdict::Fail
        } else if compared > 0 && evidence.no_verdict.is_none() {
            Verdict::Pass
        } else {
            Verdict::Unverified
        };
        Self { report: 1, verdict, compared, evidence }
    }
}
