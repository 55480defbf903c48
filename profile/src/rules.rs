//! The rules by which a trace's names and arguments stand for a ledger's.

use std::collections::BTreeMap;

use serde::Deserialize;
use tracewitness_ledger::Layer;
use tracewitness_report::{Property, Reason};
use tracewitness_trace::collections::IdVec;
use tracewitness_trace::{Format, LabelId, Trace};

use crate::patterns::Patterns;
use crate::profiler::{Output, Profiler};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Classify {
    layer: Option<Layer>,
    #[serde(default)]
    categories: Patterns,
    #[serde(default)]
    names: Patterns,
}

/// Limits a rule to one of a profiler's modes, which the names in a trace give away.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Mode {
    has: Patterns,
    lacks: Patterns,
}

impl Mode {
    fn is_that_of(&self, trace: &Trace) -> bool {
        let shows = |patterns: &Patterns| trace.labels().any(|(_, name)| patterns.any(name));
        (self.has.is_empty() || shows(&self.has)) && (self.lacks.is_empty() || !shows(&self.lacks))
    }
}

/// Events that a profiler leaves out, or that it makes itself.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exclusion {
    layer: Layer,
    #[serde(default)]
    names: Patterns,
    #[serde(default)]
    formats: Vec<Format>,
    #[serde(default)]
    when: Mode,
    reason: Option<String>,
    /// Of unrecorded events: only marks, and not ranges of the same name.
    #[serde(default)]
    pub instants: bool,
    /// Of unrecorded events: some calls are recorded, and others are not.
    #[serde(default)]
    pub sometimes: bool,
    #[serde(default)]
    first: bool,
    #[serde(default)]
    early: bool,
    #[serde(default)]
    outside: bool,
    during: Option<String>,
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
    layer: Layer,
    trace: String,
    ledger: String,
    /// The trace has only a mark within the call.
    #[serde(default)]
    instant: bool,
    #[serde(default)]
    when: Mode,
}

/// Events that stand for a call if they lie in its bracket, though their name does not say so.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StandIn {
    /// The layer of the ledger's events.
    pub layer: Layer,
    #[serde(default)]
    ledger: Patterns,
    most_bytes: Option<i64>,
    from: Option<Layer>,
    /// The names of the trace's events.
    #[serde(default)]
    pub trace: Patterns,
    #[serde(default)]
    formats: Vec<Format>,
    #[serde(default)]
    when: Mode,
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
    names: Patterns,
    peer: Option<Vec<String>>,
    root: Option<Vec<String>>,
    tag: Option<Vec<String>>,
    bytes: Option<Vec<String>>,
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

/// A profiler's rules that apply to one trace: to its format, and to the mode that wrote it.
pub struct Rules<'a> {
    profiler: &'a Profiler,
    output: Option<&'a Output>,
    unrecorded: Vec<&'a Exclusion>,
    self_emitted: Vec<&'a Exclusion>,
    aliases: Vec<&'a Alias>,
    /// In the order of the file.
    pub stand_ins: Vec<&'a StandIn>,
}

impl<'a> Rules<'a> {
    /// Picks the rules for a trace.
    pub fn new(profiler: &'a Profiler, format: Format, trace: &Trace) -> Self {
        let applies = |formats: &[Format], mode: &Mode| {
            (formats.is_empty() || formats.contains(&format)) && mode.is_that_of(trace)
        };
        let exclusions =
            |all: &'a [Exclusion]| all.iter().filter(|r| applies(&r.formats, &r.when)).collect();
        Self {
            profiler,
            output: profiler.formats.get(&format),
            unrecorded: exclusions(&profiler.unrecorded),
            self_emitted: exclusions(&profiler.self_emitted),
            aliases: profiler.alias.iter().filter(|alias| applies(&[], &alias.when)).collect(),
            stand_ins: profiler.stand_in.iter().filter(|r| applies(&r.formats, &r.when)).collect(),
        }
    }

    /// Each label's layer.
    pub fn classify(&self, trace: &Trace) -> IdVec<LabelId, Option<Layer>> {
        let layer = |(category, name): (&str, &str)| {
            let fits = |rule: &&Classify| rule.categories.allow(category) && rule.names.allow(name);
            self.profiler.classify.iter().find(fits)?.layer
        };
        trace.labels().map(layer).collect()
    }

    /// Whether a text matches one of the lists that the profiler has for this format.
    pub fn lists(&self, list: impl Fn(&Output) -> &Patterns, text: &str) -> bool {
        self.output.is_some_and(|output| list(output).any(text))
    }

    /// The rule by which it leaves out such an event, and the reason.
    pub fn unrecorded(
        &self,
        (layer, name): (Layer, &str),
        instant: bool,
    ) -> Option<(&'a Exclusion, Reason)> {
        let mut rules = self.unrecorded.iter().filter(|rule| instant || !rule.instants);
        let rule = *rules.find(|rule| rule.layer == layer && rule.names.allow(name))?;
        let usual = if rule.sometimes { "records it only sometimes" } else { "does not record it" };
        let why = rule
            .reason
            .clone()
            .unwrap_or_else(|| format!("{} {usual}, by design", self.profiler.name));
        Some((rule, Reason::Unrecorded { why }))
    }

    /// Which events of a name it may emit itself. `in_ledger` looks up the name of another call.
    pub fn own_events<Name>(
        &self,
        (layer, name): (Layer, &str),
        in_ledger: impl Fn(&str) -> Option<Name>,
    ) -> Option<OwnEvents<Name>> {
        match self.self_emitted.iter().find(|rule| rule.layer == layer && rule.names.allow(name))? {
            Exclusion { first: true, .. } => Some(OwnEvents::First),
            Exclusion { early: true, .. } => Some(OwnEvents::Early),
            Exclusion { outside: true, .. } => Some(OwnEvents::Outside),
            Exclusion { during: Some(call), .. } => in_ledger(call).map(OwnEvents::During),
            _ => Some(OwnEvents::Any),
        }
    }

    /// Other names under which a ledger may know an event of the trace, each with whether the event
    /// is then only a mark within the call.
    pub fn aliases(&self, (layer, name): (Layer, &str)) -> impl Iterator<Item = (String, bool)> {
        self.aliases.iter().filter(move |alias| alias.layer == layer).filter_map(move |alias| {
            let middle = match alias.trace.split_once('*') {
                Some((before, after)) => name.strip_prefix(before)?.strip_suffix(after)?,
                None => (alias.trace == name).then_some("*")?,
            };
            Some((alias.ledger.replacen('*', middle, 1), alias.instant))
        })
    }

    /// The rule for the arguments of a name in the trace.
    pub fn arguments(&self, name: &str) -> Option<&'a ArgumentRule> {
        self.profiler.arguments.iter().find(|rule| rule.names.allow(name))
    }
}
