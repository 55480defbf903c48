//! Which of the trace's streams is which of the ledger's, and so which event is which kernel.
//!
//! Kernels that were in flight together have brackets that say nothing about that, so the matching
//! pairs them in any order. Their places on their streams tell them apart.

use pathfinding::prelude::{Matrix, kuhn_munkres};
use tracewitness_ledger::Layer;
use tracewitness_report::{Cause, Detail, Reason};
use tracewitness_trace::collections::{HashMap, HashSet, IndexMap};
use tracewitness_trace::{EventId, Time};

use crate::align::spans::{by_end, contain};
use crate::align::{Aligned, Fate, Scope, SeenId};
use crate::checks::device::Links;
use crate::subject::Subject;
use crate::truth::{EntryId, NameId};

/// Each of the ledger's streams is held against each of the trace's.
const MOST_STREAMS: usize = 128;

type Pair = (EntryId, SeenId);

/// One stream's work, name by name, each in the stream's order.
type Stream<Id> = IndexMap<NameId, Vec<Id>>;

fn size<Id>(stream: &Stream<Id>) -> usize {
    stream.values().map(Vec::len).sum()
}

#[derive(Default)]
pub(crate) struct Streams {
    /// The entries whose stream is faulty.
    pub(crate) faults: HashMap<EntryId, (Cause, Option<Detail>)>,
    /// The entries whose place on a stream says which event they are, or which of those that were
    /// enqueued at once.
    pub(crate) placed: HashMap<EntryId, SeenId>,
    /// The entries of streams that have no known order, each with one of its stream's events.
    pub(crate) unplaced: HashMap<EntryId, SeenId>,
    /// The entries whose stream and order are right, and their events.
    pub(crate) verified: HashSet<EntryId>,
    pub(crate) on_their_streams: HashSet<EventId>,
    /// Why no stream was verified.
    pub(crate) gap: Option<Reason>,
}

impl Streams {
    pub(crate) fn new(
        subject: &Subject<'_>,
        scope: &Scope,
        aligned: &Aligned,
        links: &Links,
    ) -> Self {
        let survey = Survey { subject, aligned };
        let skipped = |gap| Self { gap: Some(gap), ..Self::default() };
        let (plain, in_graphs) = match survey.pairs(scope, links) {
            Ok(pairs) => pairs,
            Err(gap) => return skipped(gap),
        };
        let mut streams = survey.compare(&plain).unwrap_or_else(skipped);
        survey.place_graphs(&in_graphs, &mut streams);
        streams
    }
}

struct Survey<'a> {
    subject: &'a Subject<'a>,
    aligned: &'a Aligned,
}

impl Survey<'_> {
    /// The kernels and copies with their partners. Those of graphs come apart, because a runtime
    /// spreads them over streams as it likes.
    fn pairs(&self, scope: &Scope, links: &Links) -> Result<(Vec<Pair>, Vec<Pair>), Reason> {
        let Subject { truth, process, reading, .. } = *self.subject;
        let Aligned { groups, matching, .. } = self.aligned;
        let is_of_graph = |event: EventId| {
            let call = links.call(process, event).map(|call| reading.trace.name(call.label));
            process.work_of(event).is_some_and(|work| work.in_graph)
                || call.is_some_and(|call| call.contains("Graph"))
        };
        let is_work = |&name: &NameId| matches!(truth.layer(name), Layer::Kernel | Layer::Copy);
        let mut pairs = Vec::new();
        for name in truth.names.ids().filter(is_work) {
            for id in truth.named(name).filter(|&id| matching.fates[id] != Fate::OutOfScope) {
                let seen = matching.partners[id].filter(|_| matching.fates[id] == Fate::Exact);
                let seen = seen.ok_or(Reason::OrderUnknown)?;
                pairs.push((id, seen));
            }
            if self.aligned.has_surplus(self.subject, scope, name) {
                return Err(Reason::OrderUnknown);
            }
        }
        Ok(pairs.into_iter().partition(|&(_, seen)| !is_of_graph(groups.seen[seen].event)))
    }

    /// The graphs that one thread launches on one stream run one after the other.
    fn place_graphs(&self, pairs: &[Pair], streams: &mut Streams) {
        let truth = self.subject.truth;
        let source = |pair: &Pair| truth.launch_of(pair.0).map(|own| (own.stream, own.thread));
        let name = |pair: &Pair| truth.lane_of(pair.0).name;
        for pairs in pairs.chunk_by(|a, b| name(a) == name(b)) {
            let first = source(&pairs[0]).filter(|(stream, _)| stream.is_some());
            if first.is_some() && pairs.iter().all(|pair| source(pair) == first) {
                let (mut entries, mut events): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
                entries.sort_by_key(|&id| truth.entries[id].t0);
                events.sort_by_key(|&id| self.aligned.groups.seen[id].start);
                streams.placed.extend(entries.into_iter().zip(events));
            }
        }
    }

    fn compare(&self, pairs: &[Pair]) -> Result<Streams, Reason> {
        let Subject { truth, process, .. } = *self.subject;
        let event = |seen: SeenId| self.aligned.groups.seen[seen].event;
        let stated = |&(id, seen): &Pair| {
            Some((truth.launch_of(id)?.stream?, process.work_of(event(seen))?.stream?))
        };
        // Without the program's streams on both sides, threads and queues may stand for them.
        let likely = |&(id, seen): &Pair| {
            let launch = truth.launch_of(id).filter(|_| self.is_kernel(id))?;
            let track = usize::from(process.events[event(seen)].track);
            Some((launch.stream.or(launch.thread)?, track as u64))
        };
        let are_stated = pairs.iter().any(|pair| stated(pair).is_some());
        let (mut enqueued, mut ran) =
            <(IndexMap<u64, Stream<_>>, IndexMap<u64, Stream<_>>)>::default();
        for pair @ &(id, seen) in pairs {
            let Some((own, other)) = (if are_stated { stated(pair) } else { likely(pair) }) else {
                continue;
            };
            let name = truth.lane_of(id).name;
            enqueued.entry(own).or_default().entry(name).or_default().push(id);
            ran.entry(other).or_default().entry(name).or_default().push(seen);
        }
        for entries in enqueued.values_mut().flat_map(Stream::values_mut) {
            entries.sort_by_key(|&id| truth.entries[id].t0);
        }
        for events in ran.values_mut().flat_map(Stream::values_mut) {
            events.sort_by_key(|&id| self.aligned.groups.seen[id].start);
        }
        if enqueued.is_empty() {
            return Ok(Streams::default());
        }
        // Each device has a null stream; and a runtime may give a stream's id to a later one.
        let nulls = ran.get(&0).into_iter().flat_map(Stream::values).flatten();
        let devices: HashSet<u64> =
            nulls.filter_map(|&seen| process.work_of(event(seen))?.device).collect();
        let may_be_reused = ran.len() < enqueued.len() && ran.len() >= self.most_in_use(&enqueued);
        if are_stated && (may_be_reused || devices.len() > 1)
            || !are_stated && ran.len() != enqueued.len()
        {
            return Err(Reason::StreamsDiffer);
        }
        if enqueued.len() > MOST_STREAMS {
            return Err(Reason::TooManyStreams);
        }
        // Work that the largest of the trace's streams do not hold is astray in any case.
        let mut ran: Vec<Stream<SeenId>> = ran.into_values().collect();
        ran.sort_by_cached_key(|stream| std::cmp::Reverse(size(stream)));
        ran.resize(ran.len().clamp(enqueued.len(), MOST_STREAMS), Stream::default());
        let scores = Matrix::from_fn(enqueued.len(), ran.len(), |(own, other)| {
            self.score(&enqueued[own], &ran[other])
        });
        let mut streams = Streams::default();
        for (own, other) in enqueued.values().zip(kuhn_munkres(&scores).1) {
            let astray = self.astray(own, &ran[other]);
            if astray.is_empty() {
                self.place(own, &ran[other], are_stated, &mut streams);
            } else if are_stated || size(own) == size(&ran[other]) {
                streams
                    .faults
                    .extend(astray.into_iter().map(|id| (id, (Cause::OtherStream, None))));
            } else {
                return Err(Reason::StreamsDiffer);
            }
        }
        // Work that has strayed into a stream also upsets the order there.
        if streams.faults.values().any(|(cause, _)| *cause == Cause::OtherStream) {
            streams.faults.retain(|_, (cause, _)| *cause == Cause::OtherStream);
        }
        if !streams.faults.is_empty() {
            (streams.placed, streams.unplaced) = Default::default();
        }
        streams.gap = (!are_stated).then_some(Reason::OnlyStreamOrder);
        Ok(streams)
    }

    fn is_kernel(&self, entry: EntryId) -> bool {
        self.subject.truth.layer(self.subject.truth.lane_of(entry).name) == Layer::Kernel
    }

    /// The most streams that are in use at once. One whose work was all enqueued together, as an
    /// OpenMP region's is, may have had its stream for only a part of its bracket.
    fn most_in_use(&self, streams: &IndexMap<u64, Stream<EntryId>>) -> usize {
        let mut edges: Vec<(Time, isize)> = Vec::new();
        for stream in streams.values() {
            let entries = || stream.values().flatten().map(|&id| &self.subject.truth.entries[id]);
            let first = entries().map(|entry| entry.t0).min().unwrap_or_default();
            if entries().any(|entry| entry.t0 > first) {
                edges.extend([(first, 1), (entries().fold(first, |end, e| end.max(e.t1)), -1)]);
            }
        }
        edges.sort_unstable();
        let in_use = edges.iter().scan(0, |count, (_, step)| {
            *count += step;
            Some(*count)
        });
        in_use.max().unwrap_or(0) as usize
    }

    /// The entries of a stream for which the other stream has no event in their brackets.
    fn astray(&self, own: &Stream<EntryId>, other: &Stream<SeenId>) -> Vec<EntryId> {
        let (truth, seen) = (self.subject.truth, &self.aligned.groups.seen);
        let mut astray = Vec::new();
        for (name, entries) in own {
            let brackets = by_end(entries.iter().map(|&id| (truth.entries[id].bracket(), id)));
            let events = other.get(name).into_iter().flatten().map(|&id| (seen[id].span(), id));
            let (tolerance, mut found) =
                (self.subject.reading.tolerance(Layer::Kernel), HashSet::default());
            contain(&brackets, &by_end(events), tolerance, |id, _| found.extend([id]));
            astray.extend(entries.iter().filter(|id| !found.contains(*id)));
        }
        astray
    }

    /// Each entry with the event that has its place among those of its name, in the ledger's order.
    fn in_order(&self, own: &Stream<EntryId>, other: &Stream<SeenId>) -> Vec<Pair> {
        let pairs = own.iter().flat_map(|(name, entries)| {
            entries.iter().copied().zip(other.get(name).into_iter().flatten().copied())
        });
        let mut pairs: Vec<Pair> = pairs.collect();
        let start = |seen: SeenId| self.aligned.groups.seen[seen].start;
        pairs.sort_by_key(|&(id, seen)| (self.subject.truth.entries[id].t0, start(seen)));
        pairs
    }

    /// How well two streams fit: first by their kernels, then by their copies, then in detail.
    fn score(&self, own: &Stream<EntryId>, other: &Stream<SeenId>) -> i128 {
        const KERNEL: i128 = 1 << 80;
        const COPY: i128 = 1 << 40;
        let Subject { truth, process, reading, .. } = *self.subject;
        let weight = |&id: &EntryId| if self.is_kernel(id) { KERNEL } else { COPY };
        let pairs = self.in_order(own, other);
        let agreement = |&(id, seen): &Pair| {
            let (launch, event) = (truth.launch_of(id)?, self.aligned.groups.seen[seen].event);
            let (work, event) = (process.work_of(event)?, &process.events[event]);
            let agrees = [
                launch.device.map(u64::from) == work.device,
                work.launch.is_some_and(|actual| launch.other_shape(actual).is_none()),
                launch.length.is_some_and(|l| reading.misfit(event.end - event.start, l).is_none()),
            ];
            Some(agrees.into_iter().filter(|&agrees| agrees).count())
        };
        let details = pairs.iter().filter_map(agreement).sum::<usize>() as i128;
        details
            - self.inversions(&pairs).count() as i128
            - self.astray(own, other).iter().map(weight).sum::<i128>()
    }

    /// Neighbours on a stream of which the later ran first.
    fn inversions(&self, pairs: &[Pair]) -> impl Iterator<Item = [EntryId; 2]> {
        let reading = self.subject.reading;
        let tolerance = reading.profiler.device_limits().overlap + reading.trace.rounding;
        let start = |seen: SeenId| self.aligned.groups.seen[seen].start;
        let inverted = move |two: &&[Pair]| start(two[0].1) - start(two[1].1) > tolerance;
        pairs.windows(2).filter(inverted).map(|two| [two[0].0, two[1].0])
    }

    /// Takes in two streams that have the same work.
    fn place(
        &self,
        own: &Stream<EntryId>,
        other: &Stream<SeenId>,
        are_stated: bool,
        streams: &mut Streams,
    ) {
        let (truth, pairs) = (self.subject.truth, self.in_order(own, other));
        let thread = |id: EntryId| truth.launch_of(id).and_then(|launch| launch.thread);
        // Threads that share a stream may enqueue in another order than they read the clock.
        let has_order = pairs.iter().all(|&(id, _)| thread(id) == thread(pairs[0].0));
        let known = streams.faults.len();
        for [first, second] in self.inversions(&pairs).take_while(|_| has_order) {
            for (id, other) in [(first, second), (second, first)] {
                let detail = Detail::ReplacedOnStream { other: truth.name_of(other).into() };
                streams.faults.insert(id, (Cause::OutOfOrder, Some(detail)));
            }
        }
        if streams.faults.len() > known {
            return;
        }
        if are_stated {
            let events = pairs.iter().map(|&(_, seen)| self.aligned.groups.seen[seen].event);
            streams.on_their_streams.extend(events);
            streams.verified.extend(pairs.iter().map(|pair| pair.0));
        }
        if has_order { &mut streams.placed } else { &mut streams.unplaced }.extend(pairs);
    }
}
