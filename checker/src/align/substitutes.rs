//! Events that fill the brackets of a name, though the trace calls them something else.

use tracewitness_ledger::Layer;
use tracewitness_trace::collections::{HashMap, HashSet, IndexMap};
use tracewitness_trace::{EventId, LabelId, Span, Time};

use super::Aligned;
use super::scope::Scope;
use super::spans::{by_end, contain};
use crate::names::{DIRECTIONS, has_standard_names};
use crate::subject::Subject;
use crate::truth::{EntryId, NameId, ThreadId};

/// How many of a layer's unwitnessed names are tried for a name that the trace lacks.
const MOST_GUESSES: usize = 64;

/// Why an event stands for a name that is not its own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ground {
    /// The profiler's data says that such events do.
    Declared,
    /// It is a copy under another direction.
    Direction(&'static str),
    /// The trace wholly lacks the name, and this one fills at least half of its brackets.
    Guessed,
}

pub(crate) type Substitutes = HashMap<EventId, (NameId, Ground)>;

/// Looks for substitutes of the entries that have no partner.
pub(super) fn find(subject: &Subject<'_>, scope: &Scope, aligned: &Aligned) -> Substitutes {
    let truth = subject.truth;
    let mut search =
        Search { subject, scope, aligned, spare: None, work: None, found: Substitutes::default() };
    for name in truth.names.ids().filter(|&name| can_be_substituted(subject, scope, name)) {
        let lacking = |&id: &EntryId| aligned.matching.lacks(scope, truth.entries[id].lane, id);
        let missing: Vec<EntryId> = truth.named(name).filter(lacking).collect();
        if !missing.is_empty() {
            search.substitute(name, missing);
        }
    }
    search.found
}

fn can_be_substituted(subject: &Subject<'_>, scope: &Scope, name: NameId) -> bool {
    let layer = subject.truth.layer(name);
    layer == Layer::Copy
        || subject.reading.rules.stand_ins.iter().any(|rule| rule.layer == layer)
        || !scope.present[name]
            && (has_standard_names(layer) || layer == Layer::Openmp)
            && scope.unwitnessed.iter().any(|&label| scope.layers[label] == Some(layer))
}

struct Search<'a> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    aligned: &'a Aligned,
    /// Unwitnessed events that have a layer, and copies without a partner.
    spare: Option<IndexMap<LabelId, Vec<EventId>>>,
    /// For each entry without a partner, the span of the entries of its layer inside it.
    work: Option<HashMap<EntryId, Span>>,
    found: Substitutes,
}

impl Search<'_> {
    fn substitute(&mut self, name: NameId, mut missing: Vec<EntryId>) {
        let Subject { reading, truth, .. } = *self.subject;
        let ((layer, text), scope) = (truth.name(name), self.scope);
        let spare = self.spare.take().unwrap_or_else(|| self.spare_events());
        self.work = self.work.take().or_else(|| Some(self.work_inside()));
        let in_layer =
            |layer| spare.iter().filter(move |(label, _)| scope.layers[**label] == Some(layer));

        for rule in reading.rules.stand_ins.iter().filter(|rule| rule.layer == layer) {
            let bytes = |id: EntryId| truth.arguments_of(id).and_then(|arguments| arguments.bytes);
            let is_covered = |id: &EntryId| rule.covers((layer, text), bytes(*id));
            let labels = in_layer(rule.source_layer())
                .filter(|(label, _)| rule.trace.allow(reading.trace.name(**label)));
            let events: Vec<EventId> = labels.flat_map(|(_, events)| events).copied().collect();
            let pairs = self.fill(name, missing.iter().copied().filter(is_covered), &events);
            self.accept(name, Ground::Declared, &pairs, &events, &mut missing);
        }
        let mut unnamed = Vec::new();
        for (&label, events) in in_layer(layer) {
            match self.direction(label) {
                Some(direction) if direction == text => {}
                Some(direction) => {
                    let pairs = self.fill(name, missing.iter().copied(), events);
                    self.accept(name, Ground::Direction(direction), &pairs, events, &mut missing);
                }
                None => unnamed.push(events),
            }
        }
        if !scope.present[name] && missing.len() as u64 == truth.count(name) {
            let tried = unnamed
                .into_iter()
                .filter(|events| 2 * events.len() >= missing.len())
                .take(MOST_GUESSES);
            let fills =
                tried.map(|events| (self.fill(name, missing.iter().copied(), events), events));
            let best =
                fills.max_by_key(|(pairs, events)| (pairs.len(), std::cmp::Reverse(events.len())));
            if let Some((pairs, events)) =
                best.filter(|(pairs, _)| 2 * pairs.len() >= missing.len())
            {
                self.accept(name, Ground::Guessed, &pairs, events, &mut missing);
            }
        }
        self.spare = Some(spare);
    }

    fn spare_events(&self) -> IndexMap<LabelId, Vec<EventId>> {
        let (Subject { process, truth, .. }, Aligned { groups, matching, .. }) =
            (*self.subject, self.aligned);
        let is_spare = |label: LabelId| {
            self.scope.layers[label].is_some() && self.scope.unwitnessed.contains(&label)
        };
        let unwitnessed = process.events.keys().filter(|&id| is_spare(process.events[id].label));
        let copies = groups.keys.iter().filter(|(_, key)| truth.layer(key.0) == Layer::Copy);
        let copies =
            copies.flat_map(|(group, _)| groups.members(group)).filter(|&id| !matching.taken[id]);
        let mut spare: IndexMap<LabelId, Vec<EventId>> = IndexMap::default();
        for id in unwitnessed.chain(copies.map(|id| groups.seen[id].event)) {
            spare.entry(process.events[id].label).or_default().push(id);
        }
        spare
    }

    fn work_inside(&self) -> HashMap<EntryId, Span> {
        let truth = self.subject.truth;
        let mut work: HashMap<EntryId, Span> = HashMap::default();
        for (child, parent) in
            truth.entries.keys().filter_map(|id| Some((id, truth.parent_in_layer(id)?)))
        {
            if self.aligned.matching.partners[parent].is_none() {
                let (t0, t1) = truth.entries[child].bracket();
                let span = work.entry(parent).or_insert((t0, t1));
                *span = (span.0.min(t0), span.1.max(t1));
            }
        }
        work
    }

    /// The ledger's word for a label, if that is a copy in a known direction.
    fn direction(&self, label: LabelId) -> Option<&'static str> {
        let reading = self.subject.reading;
        let own = (
            self.scope.layers[label].filter(|&layer| layer == Layer::Copy)?,
            reading.trace.name(label),
        );
        let mut words = reading.rules.aliases(own).map(|(word, _)| word).chain([own.1.to_owned()]);
        words.find_map(|word| DIRECTIONS.into_iter().find(|&direction| direction == word))
    }

    /// An event's span on the ledger's clock, moved inwards (1) or outwards (-1) by the doubt about it.
    fn span(&self, event: EventId, inwards: Time) -> Span {
        let (event, shift) = (&self.subject.process.events[event], &self.aligned.shift);
        let moved = |at: Time, side: Time| {
            tracewitness_trace::time(
                i128::from(at) + i128::from(shift.at(at)) + i128::from(side * shift.doubt(at)),
            )
        };
        (moved(event.start, inwards), moved(event.end, -inwards))
    }

    /// Pairs entries with events that fit their brackets, on their thread. An event must also cover
    /// the work inside the entry, or a barrier within a parallel region could pass for the region.
    fn fill(
        &self,
        name: NameId,
        entries: impl Iterator<Item = EntryId>,
        events: &[EventId],
    ) -> Vec<(EntryId, EventId)> {
        let Subject { reading, process, truth, .. } = *self.subject;
        let tolerance = reading.tolerance(truth.layer(name));
        let mut by_thread: IndexMap<(Option<ThreadId>, bool), Vec<_>> = IndexMap::default();
        for id in entries {
            let lane = truth.lane_of(id);
            by_thread
                .entry((lane.thread, lane.encloses))
                .or_default()
                .push((truth.entries[id].bracket(), id));
        }
        let mut pairs = Vec::new();
        for ((thread, encloses), entries) in by_thread {
            let is_free = |id: &&EventId| {
                let event = &process.events[**id];
                let is_here = thread
                    .is_none_or(|thread| self.aligned.threads.track(thread) == Some(event.track));
                is_here && !event.open && event.start <= event.end && !self.found.contains_key(*id)
            };
            let spans = events
                .iter()
                .filter(is_free)
                .map(|&id| (self.span(id, if encloses { -1 } else { 1 }), id));
            let (entries, spans) = (by_end(entries), by_end(spans));
            if encloses {
                contain(&spans, &entries, tolerance, |event, entry| pairs.push((entry, event)));
            } else {
                contain(&entries, &spans, tolerance, |entry, event| pairs.push((entry, event)));
            }
        }
        pairs.retain(|&(entry, event)| {
            let (start, end) = self.span(event, -1);
            let work = self.work.as_ref().and_then(|work| work.get(&entry));
            work.is_none_or(|&(t0, t1)| start - tolerance <= t0 && t1 <= end + tolerance)
        });
        pairs
    }

    /// Exact copies of a substitute are taken too, so that they show as duplicates.
    fn accept(
        &mut self,
        name: NameId,
        ground: Ground,
        pairs: &[(EntryId, EventId)],
        events: &[EventId],
        missing: &mut Vec<EntryId>,
    ) {
        let key = |id: EventId| {
            let event = &self.subject.process.events[id];
            (event.start, event.end, event.label, event.track)
        };
        let (filled, chosen): (HashSet<EntryId>, HashSet<_>) =
            pairs.iter().map(|&(entry, event)| (entry, key(event))).unzip();
        missing.retain(|entry| !filled.contains(entry));
        self.found.extend(
            events.iter().filter(|&&id| chosen.contains(&key(id))).map(|&id| (id, (name, ground))),
        );
    }
}
