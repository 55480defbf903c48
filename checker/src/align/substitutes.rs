//! Events that fill the brackets of a name, though the trace calls them something else.

use bitcode::{Decode, Encode};
use tracewitness_ledger::Layer;
use tracewitness_report::Property;
use tracewitness_trace::collections::{IndexMap, List, Set, Sorted, Sparse};
use tracewitness_trace::{Event, EventId, LabelId, Span, Time, TrackId};

use super::Aligned;
use super::scope::Scope;
use super::spans::{by_end, contain};
use crate::names::{DIRECTIONS, has_standard_names};
use crate::subject::Subject;
use crate::truth::{Entry, EntryId, NameId};

/// How many of a layer's unwitnessed names are tried for a name that the trace lacks.
const MOST_GUESSES: usize = 64;

/// Why an event stands for a name that is not its own.
#[derive(Clone, Copy, PartialEq, Encode, Decode)]
pub(crate) enum Ground {
    /// The profiler's data says that such events do.
    Declared,
    /// It is a copy under another of the [`DIRECTIONS`].
    Direction(usize),
    /// The trace wholly lacks the name, and this one fills at least half of its brackets.
    Guessed,
}

pub(crate) type Substitutes = Sparse<EventId, (NameId, Ground)>;

type Entries = List<(EntryId, Entry)>;
type Events = List<(EventId, Event)>;

/// Looks for substitutes of the entries that have no partner.
pub(super) fn find(subject: &Subject<'_>, scope: &Scope, aligned: &Aligned) -> Substitutes {
    let truth = subject.truth;
    let (spare, work, found, filled) = Default::default();
    let mut search = Search { subject, scope, aligned, spare, work, found, filled };
    for name in truth.names.ids().filter(|&name| can_be_substituted(subject, scope, name)) {
        let missing: Entries =
            aligned.lacking((truth, scope), name).map(|it| (it.id, it.entry)).collect();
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
    spare: Option<IndexMap<LabelId, Events>>,
    /// For each entry without a partner, the span of the entries of its layer inside it.
    work: Option<Sparse<EntryId, Span>>,
    found: Substitutes,
    filled: Set<EntryId>,
}

impl Search<'_> {
    fn substitute(&mut self, name: NameId, mut missing: Entries) {
        let Subject { reading, truth, .. } = *self.subject;
        let ((layer, text), scope) = (truth.name(name), self.scope);
        let spare = self.spare.take().unwrap_or_else(|| self.spare_events());
        self.work = self.work.take().or_else(|| Some(self.work_inside()));
        let in_layer =
            |layer| spare.iter().filter(move |(label, _)| scope.layers[**label] == Some(layer));

        for rule in reading.rules.stand_ins.iter().filter(|rule| rule.layer == layer) {
            let is_covered = |(_, entry): &(EntryId, Entry)| {
                rule.covers(
                    (layer, text),
                    truth.arguments_of(entry).and_then(|it| it.get(Property::Bytes)),
                )
            };
            let labels = in_layer(rule.source_layer())
                .filter(|(label, _)| rule.trace.allow(reading.trace.name(**label)));
            let events: Events = labels.flat_map(|(_, events)| events).collect();
            let pairs = self.fill(name, missing.iter().filter(is_covered), &events);
            self.accept(name, Ground::Declared, &pairs, &events, &mut missing);
        }
        let mut unnamed = Vec::new();
        for (&label, events) in in_layer(layer) {
            match self.direction(label) {
                Some(direction) if DIRECTIONS[direction] == text => {}
                Some(direction) => {
                    let pairs = self.fill(name, missing.iter(), events);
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
            let fills = tried.map(|events| (self.fill(name, missing.iter(), events), events));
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

    fn spare_events(&self) -> IndexMap<LabelId, Events> {
        let (Subject { process, truth, .. }, Aligned { groups, matching, .. }) =
            (*self.subject, self.aligned);
        let is_spare = |label: LabelId| {
            self.scope.layers[label].is_some() && self.scope.unwitnessed.contains(&label)
        };
        let unwitnessed = process.events.enumerated().filter(|(_, event)| is_spare(event.label));
        let copies = groups.keys.iter().filter(|(_, key)| truth.layer(key.0) == Layer::Copy);
        let copies = copies.flat_map(|(group, _)| matching.left_over(groups, group));
        let mut spare: IndexMap<LabelId, Events> = IndexMap::default();
        for (id, event) in unwitnessed.chain(copies.map(|(_, seen, _)| (seen.id, seen.event))) {
            spare.entry(event.label).or_default().push((id, event));
        }
        spare
    }

    fn work_inside(&self) -> Sparse<EntryId, Span> {
        let (truth, mut work) = (self.subject.truth, Sparse::default());
        for (id, child) in truth.entries.enumerated() {
            let Some(parent) = truth.parent_in_layer(id) else { continue };
            if self.aligned.matching.partners.get(parent).is_none() {
                let (t0, t1) = work.get(parent).unwrap_or(child.bracket());
                work.insert(parent, (t0.min(child.t0), t1.max(child.t1)));
            }
        }
        work
    }

    /// The ledger's word for a label, if that is a copy in a known direction.
    fn direction(&self, label: LabelId) -> Option<usize> {
        let reading = self.subject.reading;
        let own = (
            self.scope.layers[label].filter(|&layer| layer == Layer::Copy)?,
            reading.trace.name(label),
        );
        let mut words = reading.rules.aliases(own).map(|(word, _)| word).chain([own.1.to_owned()]);
        words.find_map(|word| DIRECTIONS.into_iter().position(|direction| direction == word))
    }

    /// An event's span on the ledger's clock, moved inwards (1) or outwards (-1) by the doubt about it.
    fn span(&self, event: &Event, inwards: Time) -> Span {
        let shift = &self.aligned.shift;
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
        entries: impl Iterator<Item = (EntryId, Entry)>,
        events: &Events,
    ) -> List<(EntryId, Event)> {
        let Subject { reading, truth, .. } = *self.subject;
        let (tolerance, on_device) =
            (reading.tolerance(truth.layer(name)), truth.layer(name).is_on_device());
        let mut by_thread: IndexMap<_, List<_>> = IndexMap::default();
        for (id, entry) in entries {
            let lane = truth.lanes[entry.lane];
            by_thread.entry((lane.thread, lane.encloses)).or_default().push((entry.bracket(), id));
        }
        let mut by_track: IndexMap<Option<TrackId>, Events> = IndexMap::default();
        for (id, event) in events {
            if !event.open && event.start <= event.end && !self.found.contains(id) {
                by_track.entry((!on_device).then_some(event.track)).or_default().push((id, event));
            }
        }
        let mut pairs = List::default();
        for ((thread, encloses), entries) in by_thread {
            let track = thread.and_then(|thread| self.aligned.threads.track(thread));
            let Some(events) = by_track.get(&track) else { continue };
            let inwards = if encloses { -1 } else { 1 };
            let spans = events.enumerated().map(|(at, (id, e))| (self.span(&e, inwards), (id, at)));
            let (entries, spans) = (by_end(&entries), by_end(spans));
            let mut pair = |entry: EntryId, (_, at): (EventId, usize)| {
                let event = events.get(at).1;
                let (start, end) = self.span(&event, -1);
                let work = self.work.as_ref().and_then(|work| work.get(entry));
                let covers =
                    work.is_none_or(|w| start - tolerance <= w.0 && w.1 <= end + tolerance);
                pairs.extend(covers.then_some((entry, event)));
            };
            if encloses {
                contain(&spans, &entries, tolerance, |event, entry| pair(entry, event));
            } else {
                contain(&entries, &spans, tolerance, pair);
            }
        }
        pairs
    }

    /// Exact copies of a substitute are taken too, so that they show as duplicates.
    fn accept(
        &mut self,
        name: NameId,
        ground: Ground,
        pairs: &List<(EntryId, Event)>,
        events: &Events,
        missing: &mut Entries,
    ) {
        let key = |event: Event| (event.span(), event.label, event.track);
        let chosen = Sorted::new(pairs.iter().map(|(_, event)| (key(event), ())).collect());
        self.filled.add_all(pairs.iter().map(|pair| pair.0));
        missing.retain(|(entry, _)| !self.filled.contains(*entry));
        let chosen = events.iter().filter(|(_, event)| chosen.get(key(*event)).is_some());
        self.found.extend(chosen.map(|(id, _)| (id, (name, ground))));
    }
}
