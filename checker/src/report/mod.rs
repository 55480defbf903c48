//! The verdict and its reasons. The JSON keys are a promise: add to them, never change them.

pub mod html;
pub(crate) mod text;
pub(crate) mod timeline;
pub(crate) mod words;

use std::path::Path;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Layer;

use self::timeline::Timeline;
use crate::read::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    Incomplete,
    WrongResult,
    NoTrace,
    WrongProcess,
    Malformed,
    Missing,
    Surplus,
    WrongThread,
    WrongArgument,
    Time,
    Nesting,
    ClockSkew,
    Sampling,
    Rule,
}

impl Kind {
    /// What can be wrong with an output that is there.
    const OF_OUTPUTS: [Self; 11] = [
        Self::NoTrace,
        Self::WrongProcess,
        Self::Malformed,
        Self::Missing,
        Self::Surplus,
        Self::WrongThread,
        Self::WrongArgument,
        Self::Time,
        Self::Nesting,
        Self::ClockSkew,
        Self::Sampling,
    ];

    /// What to do next, where a finding has nothing more particular to say.
    fn advice(self) -> &'static str {
        match self {
            Self::Incomplete => {
                "read the job's output, and run it without the profiler to see which of them fails"
            }
            Self::WrongResult => {
                "run it without the profiler: if the result is then right, the profiler corrupts it"
            }
            Self::NoTrace => "check the profiler's options and its output path, and read its log",
            Self::WrongProcess => "give each rank its own output: put %rank% in the output path",
            Self::Malformed => {
                "if the file was copied, copy it again; else report it to the profiler's developers"
            }
            Self::Missing => {
                "try larger buffers and remove filters; if events are still lost, report it with this run's directory"
            }
            Self::Surplus => {
                "check that only one tool or back end records these calls; else report it with this run's directory"
            }
            Self::WrongThread => {
                "do not trust this trace's per-thread views; report it with this run's directory"
            }
            Self::WrongArgument => {
                "do not trust this trace's message statistics; report it with this run's directory"
            }
            Self::Time => {
                "check the profiler's clock option; else do not trust its times, and report it with this run's directory"
            }
            Self::Nesting => {
                "do not trust this trace's call trees or order; report it with this run's directory"
            }
            Self::ClockSkew => {
                "do not compare times between ranks in this trace; turn on the profiler's clock synchronisation if it has one"
            }
            Self::Sampling => {
                "check the sampler's clock and its stack unwinding; else do not trust its hot spots, and report it with this run's directory"
            }
            Self::Rule => "compare the expectation with `checker summary` of the same file",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub(crate) kind: Kind,
    pub(crate) severity: Severity,
    pub(crate) rank: Option<u32>,
    pub(crate) file: Option<String>,
    pub(crate) layer: Option<Layer>,
    pub(crate) name: Option<String>,
    /// The number of events concerned.
    pub(crate) count: u64,
    pub(crate) message: String,
    pub(crate) advice: String,
    pub(crate) format: Option<Format>,
    pub(crate) known_defect: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) timeline: Option<Timeline>,
}

impl Finding {
    pub(crate) fn error(kind: Kind, count: u64, message: impl Into<String>) -> Self {
        Self {
            kind,
            severity: Severity::Error,
            rank: None,
            file: None,
            layer: None,
            name: None,
            count,
            message: message.into(),
            advice: kind.advice().to_owned(),
            format: None,
            known_defect: None,
            timeline: None,
        }
    }

    pub(crate) fn warning(kind: Kind, count: u64, message: impl Into<String>) -> Self {
        let advice = "nothing is lost; other tools may still reject the file".to_owned();
        Self { severity: Severity::Warning, advice, ..Self::error(kind, count, message) }
    }

    pub(crate) fn at(self, rank: Option<u32>, file: &Path) -> Self {
        Self { rank, file: Some(file.display().to_string()), ..self }
    }

    pub(crate) fn about(self, layer: Option<Layer>, name: Option<&str>) -> Self {
        Self { layer, name: name.map(str::to_owned), ..self }
    }

    pub(crate) fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), ..self }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Something that the verdict says nothing about.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct NotChecked {
    pub(crate) rank: Option<u32>,
    pub(crate) file: Option<String>,
    pub(crate) layer: Option<Layer>,
    pub(crate) name: Option<String>,
    pub(crate) reason: String,
}

impl NotChecked {
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    pub(crate) fn at(self, rank: Option<u32>, file: &Path) -> Self {
        Self { rank, file: Some(file.display().to_string()), ..self }
    }

    pub(crate) fn about(self, layer: Option<Layer>, name: Option<&str>) -> Self {
        Self { layer, name: name.map(str::to_owned), ..self }
    }
}

/// An output that was judged.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Checked {
    pub(crate) rank: Option<u32>,
    pub(crate) file: String,
    pub(crate) format: Format,
    pub(crate) profiler: String,
    pub(crate) compared: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Pass,
    Fail,
    Unverified,
}

/// What the checks have found so far.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Evidence {
    pub(crate) findings: Vec<Finding>,
    pub(crate) not_checked: Vec<NotChecked>,
    pub(crate) checked: Vec<Checked>,
    #[serde(skip)]
    pub(crate) workloads: Vec<Workload>,
}

/// How a run was started, as far as its ledgers tell.
#[derive(Debug)]
pub(crate) struct Workload {
    pub(crate) name: String,
    pub(crate) ranks: u32,
    pub(crate) argv: Vec<String>,
    pub(crate) attached: Option<String>,
}

impl Evidence {
    pub(crate) fn compared(&self) -> u64 {
        self.checked.iter().map(|output| output.compared).sum()
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Report {
    report: u32,
    pub(crate) verdict: Verdict,
    pub(crate) compared: u64,
    #[serde(flatten)]
    pub(crate) evidence: Evidence,
}

impl Report {
    /// Only a comparison with a ledger can earn a pass.
    pub(crate) fn new(mut evidence: Evidence, strict: bool) -> Self {
        evidence.findings.sort_by_key(|finding| (finding.severity, finding.rank, finding.kind));
        evidence.checked.sort_by_key(|output| (output.rank, output.format));
        let compared = evidence.compared();
        let verdict = if evidence.findings.iter().any(|finding| strict || finding.is_error()) {
            Verdict::Fail
        } else if compared > 0 {
            Verdict::Pass
        } else {
            Verdict::Unverified
        };
        Self { report: 1, verdict, compared, evidence }
    }
}
