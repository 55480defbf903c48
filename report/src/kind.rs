//! The coarse classes of findings.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray, VariantNames};

/// A family of causes. `docs/findings.md` explains each.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The workload did not finish.
    Incomplete,
    /// The workload computed a wrong answer.
    WrongResult,
    /// A process, a format or a layer has no output.
    NoTrace,
    /// An output holds another process's events, or claims to be another rank's.
    WrongProcess,
    /// A file breaks its format.
    Malformed,
    /// Events were lost.
    Missing,
    /// Events were duplicated or invented.
    Surplus,
    /// An event is on another thread, stream or device.
    WrongThread,
    /// An argument differs from the call's.
    WrongArgument,
    /// An event cannot have happened when the trace says.
    Time,
    /// Order or nesting differs from the ledger's.
    Nesting,
    /// The ranks of one file are on different clocks.
    ClockSkew,
    /// Samples do not show where the time went.
    Sampling,
    /// Statistics or counters contradict the events.
    Statistics,
    /// A rules file or an explicit expectation failed.
    Rule,
}

/// Whether a finding fails the verdict.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It does.
    Error,
    /// It does only with `--strict`.
    Warning,
}
