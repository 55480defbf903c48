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

impl Kind {
    /// Every kind with a few words for it, the worst first: a spoilt job, then what is absent or
    /// invented, then what is there and wrong. A skew leaves each rank's own events right.
    const BY_HARM: [(Self, &str); <Self as VariantArray>::VARIANTS.len()] = [
        (Self::WrongResult, "a wrong result"),
        (Self::Incomplete, "an incomplete run"),
        (Self::NoTrace, "absent output"),
        (Self::Missing, "missing events"),
        (Self::WrongProcess, "output of the wrong process"),
        (Self::Malformed, "damaged files"),
        (Self::Surplus, "surplus events"),
        (Self::Time, "wrong times"),
        (Self::WrongArgument, "wrong or absent arguments"),
        (Self::WrongThread, "wrong threads or streams"),
        (Self::Nesting, "wrong nesting"),
        (Self::Statistics, "wrong statistics"),
        (Self::Sampling, "wrong samples"),
        (Self::Rule, "a failed rule"),
        (Self::ClockSkew, "clock skew"),
    ];

    /// Its place among the kinds, from 0 for the worst.
    pub(crate) fn place(self) -> usize {
        Self::BY_HARM.iter().position(|own| own.0 == self).expect("each kind is listed")
    }

    /// As in "clock skew".
    pub(crate) fn phrase(self) -> &'static str {
        Self::BY_HARM[self.place()].1
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_a_place_of_its_own() {
        let places: std::collections::BTreeSet<_> =
            <Kind as VariantArray>::VARIANTS.iter().map(|kind| kind.place()).collect();
        assert_eq!(places.len(), <Kind as VariantArray>::VARIANTS.len());
    }
}
