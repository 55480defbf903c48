//! The tables of rules in a profiler's file.

use std::collections::BTreeMap;

use serde::Deserialize;
use tracewitness_ledger::Layer;
use tracewitness_report::Property;
use tracewitness_trace::{Format, Trace};

use crate::patterns::Patterns;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Classify {
    pub(crate) layer: Option<Layer>,
    #[serde(default)]
    pub(crate) categories: Patterns,
    #[serde(default)]
    pub(crate) names: Patterns,
}

/// Limits a rule to one of a profiler's modes, which the names in a trace give away.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Mode {
    pub(crate) has: Patterns,
    pub(crate) lacks: Patterns,
}

impl Mode {
    pub(crate) fn is_that_of(&self, trace: &Trace) -> bool {
        let shows = |patterns: &Patterns| trace.labels().any(|(_, name)| patterns.any(name));
        (self.has.is_empty() || shows(&self.has)) && (self.lacks.is_empty() || !shows(&self.lacks))
    }
}

/// Events that a profiler leaves out, or that it makes itself.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exclusion {
    pub(crate) layer: Layer,
    #[serde(default)]
    pub(crate) names: Patterns,
    #[serde(default)]
    pub(crate) formats: Vec<Format>,
    #[serde(default)]
    pub(crate) when: Mode,
    pub(crate) reason: Option<String>,
    /// Of unrecorded events: only marks, and not ranges of the same name.
    #[serde(default)]
    pub instants: bool,
    /// Of unrecorded events: some calls are recorded, and others are not.
    #[serde(default)]
    pub sometimes: bool,
    #[serde(default)]
    pub(crate) first: bool,
    #[serde(default)]
    pub(crate) early: bool,
    #[serde(default)]
    pub(crate) outside: bool,
    pub(crate) during: Option<String>,
}

/// Which events of a witnessed name may be the profiler's or the runtime's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnEvents<Name> {
    /// The one that opens its layer, as OpenMP's initial task does.
    First,
    /// Those that end before the ledger's first.
    Early,
    /// Those outside the ledger's brackets of that name.
    Outside,
    /// Those inside the ledger's calls of another name.
    During(Name),
    /// Any of them.
    Any,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Alias {
    pub(crate) layer: Layer,
    pub(crate) trace: String,
    pub(crate) ledger: String,
    /// The trace has only a mark within the call.
    #[serde(default)]
    pub(crate) instant: bool,
    #[serde(default)]
    pub(crate) when: Mode,
}

/// Events that stand for a call if they lie in its bracket, though their name does not say so.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StandIn {
    /// The layer of the ledger's events.
    pub layer: Layer,
    #[serde(default)]
    pub(crate) ledger: Patterns,
    pub(crate) most_bytes: Option<i64>,
    pub(crate) from: Option<Layer>,
    /// The names of the trace's events.
    #[serde(default)]
    pub trace: Patterns,
    #[serde(default)]
    pub(crate) formats: Vec<Format>,
    #[serde(default)]
    pub(crate) when: Mode,
}

impl StandIn {
    /// Whether the rule is for a ledger's event of this name and size.
    pub fn covers(&self, (layer, name): (Layer, &str), bytes: Option<i64>) -> bool {
        let is_small = self.most_bytes.is_none_or(|most| bytes.is_some_and(|bytes| bytes <= most));
        self.layer == layer && self.ledger.allow(name) && is_small
    }

    /// The layer of the trace's events.
    pub fn source_layer(&self) -> Layer {
        self.from.unwrap_or(self.layer)
    }
}

/// How a size in a trace relates to the ledger's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Size {
    /// It is the same.
    PerRank,
    /// It is that times the ranks of the communicator.
    Total,
}

/// Which of a call's arguments stand for the ledger's; by default those of the same name.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ArgumentRule {
    pub(crate) names: Patterns,
    pub(crate) peer: Option<Vec<String>>,
    pub(crate) root: Option<Vec<String>>,
    pub(crate) tag: Option<Vec<String>>,
    pub(crate) bytes: Option<Vec<String>>,
    /// Its `bytes` are totals over the communicator.
    pub bytes_times_ranks: bool,
    /// Further arguments that follow from the size, wherever the trace has them.
    pub other_sizes: BTreeMap<String, Size>,
}

impl ArgumentRule {
    /// The names that the trace may have for a field, if they are not the field's own.
    pub fn names_of(&self, field: Property) -> Option<&[String]> {
        match field {
            Property::Peer => self.peer.as_deref(),
            Property::Root => self.root.as_deref(),
            Property::Tag => self.tag.as_deref(),
            Property::Bytes => self.bytes.as_deref(),
            _ => None,
        }
    }
}
