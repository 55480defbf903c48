//! Which of the trace's streams is which of the ledger's, and so which event is which kernel.
//!
//! Kernels that were in flight together have brackets that say nothing about that, so the matching
//! pairs them in any order. Their places on their streams tell them apart.

use bitcode::{Decode, Encode};
use pathfinding::prelude::{Matrix, kuhn_munkres};
use tracewitness_ledger::Layer;
use tracewitness_report::Reason;
use tracewitness_trace::collections::{HashSet, IdVec, IndexMap, Item, List, Set, Sorted, Sparse};
use tracewitness_trace::{self as model, EventId, Span, Time, TrackId};

use crate::align::spans::{by_end, contain};
use crate::align::{Aligned, Fate, Matched, SeenId};
use crate::checks::device::Links;
use crate::subject::Subject;
use crate::truth::{EntryId, Launch, NameId};

/// Each of the ledger's streams is held against each of the trace's.
const MOST_STREAMS: usize = 128;

/// A kernel or a copy in the ledger.
#[derive(Clone, Copy, Encode, Decode)]
struct Enqueued {
    id: EntryId,
    bracket: Span,
    launch: Launch,
}

/// One in the trace.
#[derive(Clone, Copy, Encode, Decode)]
struct Ran {
    id: SeenId,
    event: EventId,
    /// On the ledger's clock.
    span: Span,
    lasted: Time,
    track: TrackId,
    stream: Option<u64>,
    device: Option<u64>,
    shape: Option<model::Launch>,
    /// The trace says anything of it beyond its name and times.
    is_described: bool,
}

/// An entry, with the event that has its place on a stream.
#[derive(Clone, Copy, Encode, Decode)]
struct Pair {
    entry: EntryId,
    seen: SeenId,
    event: EventId,
    t0: Time,
    start: Time,
    thread: Option<u64>,
}

/// One stream's work, name by name, each in the stream's order.
type Stream<T> = IndexMap<NameId, List<T>>;

fn size<T: Item>(stream: &Stream<T>) -> usize {
    stream.values().map(List::len).sum()
}

/// What is wrong with an entry's stream.
#[derive(Clone, Copy, PartialEq, Encode, Decode)]
pub(crate) enum StreamFault {
    Astray,
    /// This other entry's event ran in its place.
    ReplacedBy(EntryId),
}

#[derive(Default)]
pub(crate) struct Streams {
    pub(crate) faults: Sparse<EntryId, StreamFault>,
    /// The entries whose place on a stream says which event they are, or which of those that were
    /// enqueued at once.
    pub(crate) placed: Sparse<EntryId, SeenId>,
    /// The entries of streams that have no known order, each with one of its stream's events.
    pub(crate) unplaced: Sparse<EntryId, SeenId>,
    /// The entries whose stream and order are right, and their events.
    pub(crate) verified: Set<EntryId>,
    pub(crate) on_their_streams: Set<EventId>,
    /// Why no stream was verified.
    pub(crate) gap: Option<Reason>,
}

impl Streams {
    pub(crate) fn new(
        subject: &Subject<'_>,
        aligned: &Aligned,
        has_surplus: &IdVec<NameId, bool>,
        links: &Links,
    ) -> Self {
        let (truth, survey) = (subject.truth, Survey { subject, aligned });
        let skipped = |gap| Self { gap: Some(gap), ..Self::default() };
        let is_work = |&name: &NameId| matches!(truth.layer(name), Layer::Kernel | Layer::Copy);
        let names = truth.names.ids().filter(is_work);
        let is_in_doubt = |name: NameId| {
            let inexact = [Fate::Missing, Fate::OtherThread, Fate::Displaced];
            has_surplus[name]
                || aligned.matching.count_among(&truth.lanes_by_name[name], &inexact) > 0
        };
        if names.clone().any(is_in_doubt) {
            return skipped(Reason::OrderUnknown);
        }
        // A runtime spreads the work of graphs over streams as it likes.
        let (mut plain, mut in_graphs) = (List::default(), Stream::default());
        for name in names {
            for matched in aligned.with_fate(truth, name, &[Fate::Exact]) {
                let Some((own, other, is_of_graph)) = survey.describe(&matched, links) else {
                    continue;
                };
                if is_of_graph {
                    in_graphs.entry(name).or_default().push((own, other));
                } else {
                    plain.push((name, own, other));
                }
            }
        }
        let mut streams = survey.compare(&plain).unwrap_or_else(skipped);
        in_graphs.values().for_each(|pairs| streams.place_graphs(pairs));
        streams
    }

    /// The graphs that one thread launches on one stream run one after the other.
    fn place_graphs(&mut self, pairs: &List<(Enqueued, Ran)>) {
        let source = |(own, _): (Enqueued, Ran)| (own.launch.stream, own.launch.thread);
        let first = source(pairs.get(0));
        if first.0.is_some() && pairs.iter().all(|pair| source(pair) == first) {
            let mut entries: List<_> =
                pairs.iter().map(|(own, _)| (own.bracket.0, own.id)).collect();
            let mut events: List<_> = pairs.iter().map(|(_, ran)| (ran.span.0, ran.id)).collect();
            entries.sort_by_key(|entry| entry.0);
            events.sort_by_key(|event| event.0);
            self.placed
                .extend(entries.iter().zip(&events).map(|(entry, event)| (entry.1, event.1)));
        }
    }
}

struct Survey<'a> {
    subject: &'a Subject<'a>,
    aligned: &'a Aligned,
}

impl Survey<'_> {
    /// Both sides of a pair, and whether it is of a graph.
    fn describe(&self, matched: &Matched, links: &Links) -> Option<(Enqueued, Ran, bool)> {
        let Subject { truth, process, reading, .. } = *self.subject;
        let (id, bracket) = (matched.partner?, matched.entry.bracket());
        let own = Enqueued { id: matched.id, bracket, launch: truth.launch_of(&matched.entry)? };
        let seen = self.aligned.groups.get(id);
        let given = process.work.get(seen.id);
        let work = given.unwrap_or_default();
        let other = Ran {
            id,
            event: seen.id,
            span: seen.span(),
            lasted: seen.event.end - seen.event.start,
            track: seen.event.track,
            stream: work.stream,
            device: work.device,
            shape: work.launch,
            is_described: given.is_some(),
        };
        Some((own, other, links.is_of_graph(reading, &work)))
    }

    fn compare(&self, pairs: &List<(NameId, Enqueued, Ran)>) -> Result<Streams, Reason> {
        let stated = |own: &Enqueued, other: &Ran| own.launch.stream.zip(other.stream);
        let are_stated = pairs.iter().any(|(_, own, other)| stated(&own, &other).is_some());
        let (mut enqueued, mut ran) =
            <(IndexMap<u64, Stream<Enqueued>>, IndexMap<u64, Stream<Ran>>)>::default();
        for (name, own, other) in pairs {
            // Without the program's streams on both sides, threads and queues may stand for them.
            let likely = || {
                let stream =
                    own.launch.stream.or(own.launch.thread).filter(|_| self.is_kernel(name));
                stream.zip(Some(usize::from(other.track) as u64))
            };
            let Some(ids) = (if are_stated { stated(&own, &other) } else { likely() }) else {
                continue;
            };
            enqueued.entry(ids.0).or_default().entry(name).or_default().push(own);
            ran.entry(ids.1).or_default().entry(name).or_default().push(other);
        }
        for entries in enqueued.values_mut().flat_map(Stream::values_mut) {
            entries.sort_by_key(|own| own.bracket.0);
            entries.forget();
        }
        for events in ran.values_mut().flat_map(Stream::values_mut) {
            events.sort_by_key(|other| other.span.0);
            events.forget();
        }
        if enqueued.is_empty() {
            return Ok(Streams::default());
        }
        // Each device has a null stream; and a runtime may give a stream's id to a later one.
        let nulls = ran.get(&0).into_iter().flat_map(Stream::values).flatten();
        let devices: HashSet<u64> = nulls.filter_map(|other| other.device).collect();
        let may_be_reused = ran.len() < enqueued.len() && ran.len() >= most_in_use(&enqueued);
        if are_stated && (may_be_reused || devices.len() > 1)
            || !are_stated && ran.len() != enqueued.len()
        {
            return Err(Reason::StreamsDiffer);
        }
        if enqueued.len() > MOST_STREAMS {
            return Err(Reason::TooManyStreams);
        }
        // Work that the largest of the trace's streams do not hold is astray in any case.
        let mut ran: Vec<Stream<Ran>> = ran.into_values().collect();
        ran.sort_by_cached_key(|stream| std::cmp::Reverse(size(stream)));
        ran.resize_with(ran.len().clamp(enqueued.len(), MOST_STREAMS), Stream::default);
        let scores = Matrix::from_fn(enqueued.len(), ran.len(), |(own, other)| {
            if ran.len() == 1 { 0 } else { self.score(&enqueued[own], &ran[other]) }
        });
        let (mut streams, mut astray) = (Streams::default(), Sparse::default());
        for (own, other) in enqueued.values().zip(kuhn_munkres(&scores).1) {
            let (other, mut is_whole) = (&ran[other], true);
            for (name, entries) in own {
                let found = Sorted::new(self.in_brackets(entries, other.get(name)));
                for entry in entries.iter().filter(|entry| found.get(entry.id).is_none()) {
                    astray.insert(entry.id, StreamFault::Astray);
                    is_whole = false;
                }
            }
            if is_whole {
                self.place(own, other, are_stated, &mut streams);
            } else if !are_stated && size(own) != size(other) {
                return Err(Reason::StreamsDiffer);
            }
        }
        // Work that has strayed into a stream also upsets the order there.
        if !astray.is_empty() {
            streams.faults = astray;
        }
        if !streams.faults.is_empty() {
            (streams.placed, streams.unplaced) = Default::default();
        }
        streams.gap = (!are_stated).then_some(Reason::OnlyStreamOrder);
        Ok(streams)
    }

    fn is_kernel(&self, name: NameId) -> bool {
        self.subject.truth.layer(name) == Layer::Kernel
    }

    /// The entries for which the other stream has an event in their brackets.
    fn in_brackets(
        &self,
        entries: &List<Enqueued>,
        events: Option<&List<Ran>>,
    ) -> List<(EntryId, ())> {
        let (Some(events), mut found) = (events, List::default()) else { return List::default() };
        let brackets = by_end(entries.iter().map(|own| (own.bracket, own.id)));
        let events = by_end(events.iter().map(|other| (other.span, other.id)));
        let tolerance = self.subject.reading.tolerance(Layer::Kernel);
        contain(&brackets, &events, tolerance, |id, _| _ = found.push((id, ())));
        found
    }

    /// How well two streams fit: first by their kernels, then by their copies, then in detail.
    fn score(&self, own: &Stream<Enqueued>, other: &Stream<Ran>) -> i128 {
        const KERNEL: i128 = 1 << 80;
        const COPY: i128 = 1 << 40;
        let agreement = |(Enqueued { launch, .. }, ran): (Enqueued, Ran)| {
            let agrees = [
                launch.device.map(u64::from) == ran.device,
                ran.shape.is_some_and(|actual| launch.other_shape(actual).is_none()),
                launch.length.is_some_and(|l| self.subject.reading.misfit(ran.lasted, l).is_none()),
            ];
            agrees.into_iter().filter(|&agrees| agrees && ran.is_described).count() as i128
        };
        let astray = |(name, entries): (&NameId, &List<Enqueued>)| {
            let count = entries.len() - self.in_brackets(entries, other.get(name)).len();
            count as i128 * if self.is_kernel(*name) { KERNEL } else { COPY }
        };
        by_place(own, other).map(agreement).sum::<i128>()
            - self.inversions(&in_order(own, other)).count() as i128
            - own.iter().map(astray).sum::<i128>()
    }

    /// Neighbours on a stream of which the later ran first.
    fn inversions<'p>(
        &self,
        pairs: &'p List<Pair>,
    ) -> impl Iterator<Item = [EntryId; 2]> + use<'p> {
        let reading = self.subject.reading;
        let tolerance = reading.profiler.device_limits().overlap + reading.trace.rounding;
        let neighbours = pairs.iter().zip(pairs.iter().skip(1));
        neighbours
            .filter(move |(a, b)| a.start - b.start > tolerance)
            .map(|(a, b)| [a.entry, b.entry])
    }

    /// Takes in two streams that have the same work.
    fn place(
        &self,
        own: &Stream<Enqueued>,
        other: &Stream<Ran>,
        are_stated: bool,
        streams: &mut Streams,
    ) {
        let mut pairs = in_order(own, other);
        // Threads that share a stream may enqueue in another order than they read the clock.
        let first = pairs.get(0).thread;
        let (has_order, mut is_sound) = (pairs.iter().all(|pair| pair.thread == first), true);
        for [first, second] in self.inversions(&pairs).take_while(|_| has_order) {
            streams.faults.insert(first, StreamFault::ReplacedBy(second));
            streams.faults.insert(second, StreamFault::ReplacedBy(first));
            is_sound = false;
        }
        if !is_sound {
            return;
        }
        streams
            .on_their_streams
            .add_all(pairs.iter().map(|it| it.event).take_while(|_| are_stated));
        pairs.sort_by_key(|pair| pair.entry);
        streams.verified.add_all(pairs.iter().map(|it| it.entry).take_while(|_| are_stated));
        let places = pairs.iter().map(|pair| (pair.entry, pair.seen));
        if has_order { &mut streams.placed } else { &mut streams.unplaced }.extend(places);
    }
}

/// Each entry with the event that has its place among those of its name.
fn by_place<'a>(
    own: &'a Stream<Enqueued>,
    other: &'a Stream<Ran>,
) -> impl Iterator<Item = (Enqueued, Ran)> + 'a {
    own.iter()
        .flat_map(|(name, entries)| other.get(name).into_iter().flatten().zip(entries))
        .map(|(ran, own)| (own, ran))
}

/// The same in the ledger's order.
fn in_order(own: &Stream<Enqueued>, other: &Stream<Ran>) -> List<Pair> {
    let pair = |(own, ran): (Enqueued, Ran)| Pair {
        entry: own.id,
        seen: ran.id,
        event: ran.event,
        t0: own.bracket.0,
        start: ran.span.0,
        thread: own.launch.thread,
    };
    let mut pairs: List<Pair> = by_place(own, other).map(pair).collect();
    pairs.sort_by_key(|pair| (pair.t0, pair.start));
    pairs
}

/// The most streams that are in use at once. One whose work was all enqueued together, as an
/// OpenMP region's is, may have had its stream for only a part of its bracket.
fn most_in_use(streams: &IndexMap<u64, Stream<Enqueued>>) -> usize {
    let mut edges: Vec<(Time, isize)> = Vec::new();
    for stream in streams.values() {
        let brackets = || stream.values().flatten().map(|own| own.bracket);
        let first = brackets().map(|(t0, _)| t0).min().unwrap_or_default();
        if brackets().any(|(t0, _)| t0 > first) {
            edges.extend([(first, 1), (brackets().fold(first, |end, (_, t1)| end.max(t1)), -1)]);
        }
    }
    edges.sort_unstable();
    let in_use = edges.iter().scan(0, |count, (_, step)| {
        *count += step;
        Some(*count)
    });
    in_use.max().unwrap_or(0) as usize
}
