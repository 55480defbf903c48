//! The rules by which a trace's names and arguments stand for a ledger's.

use tracewitness_ledger::Layer;
use tracewitness_report::Reason;
use tracewitness_trace::collections::IdVec;
use tracewitness_trace::{Format, LabelId, Trace};

use crate::patterns::Patterns;
use crate::profiler::{Output, Profiler};
use crate::tables::{Alias, ArgumentRule, Classify, Exclusion, Mode, OwnEvents, StandIn};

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
