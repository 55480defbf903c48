//! Collecting faulty events into findings: one for each cause, with the first few as examples.

use tracewitness_ledger::Layer;

use super::Subject;
use super::align::Aligned;
use super::excerpt::{self, Culprit};
use crate::collections::{HashMap, IndexMap};
use crate::report::timeline::Timeline;
use crate::report::words::{self, counted, duration, ordinal, some_of};
use crate::report::{Finding, Kind};
use crate::truth::NONE;

const EXAMPLES: usize = 3;
/// Further names with the same cause share one finding.
const NAMES_PER_CAUSE: usize = 10;
/// Wrong times or surplus events in this many names have one cause: a clock, a unit, a second writer.
const WIDESPREAD: usize = 3;
/// A timeline marks this many of a finding's events, and shows all in this many parts of the run.
const CULPRITS: usize = 200;
const RUN_PARTS: usize = 100;
/// Each timeline takes a pass over the events, and a page has no room for more.
const MOST_TIMELINES: usize = 16;

/// What is wrong with an event.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Cause {
    pub(super) kind: Kind,
    /// It follows "3 of 30 MPI_Send".
    pub(super) phrase: &'static str,
    /// One fault explains all names at once.
    pub(super) joint: bool,
}

impl Cause {
    pub(super) const fn per_name(kind: Kind, phrase: &'static str) -> Self {
        Self { kind, phrase, joint: false }
    }

    pub(super) const fn joint(kind: Kind, phrase: &'static str) -> Self {
        Self { kind, phrase, joint: true }
    }
}

#[derive(Clone)]
struct Bucket {
    count: u64,
    /// The name and the thread id that all its events share, if they do.
    name: Option<u32>,
    tid: Option<u64>,
    /// Each with what is wrong with it.
    examples: Vec<(Culprit, String)>,
    /// For a timeline.
    culprits: Vec<Culprit>,
    spread: Vec<u64>,
}

impl Bucket {
    fn absorb(&mut self, other: &Self) {
        (self.count, self.name) = (self.count + other.count, None);
        self.tid = self.tid.filter(|_| self.tid == other.tid);
        self.examples.extend(other.examples.first().cloned());
        self.examples.truncate(EXAMPLES);
        self.culprits.extend(&other.culprits);
        self.spread.iter_mut().zip(&other.spread).for_each(|(own, other)| *own += other);
    }
}

pub(super) struct Tally<'a> {
    subject: &'a Subject<'a>,
    aligned: &'a Aligned,
    buckets: IndexMap<(Cause, Layer, u32), Bucket>,
    names: HashMap<(Cause, Layer), usize>,
    /// The latest cause and name with their bucket's index: faults come lane by lane.
    latest: Option<((Cause, u32), usize)>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(subject: &'a Subject<'a>, aligned: &'a Aligned) -> Self {
        Self {
            subject,
            aligned,
            buckets: IndexMap::default(),
            names: HashMap::default(),
            latest: None,
        }
    }

    /// Counts a fault of an event that the ledger has.
    pub(super) fn entry(&mut self, cause: Cause, entry: usize, detail: impl FnOnce() -> String) {
        let truth = self.subject.truth;
        let lane = truth.lane_of(entry);
        let tid = (lane.thread != NONE).then(|| truth.threads[lane.thread]);
        self.add(cause, (lane.name, tid), Culprit::Entry(entry), detail);
    }

    /// Counts an event that only the trace has.
    pub(super) fn stranger(
        &mut self,
        cause: Cause,
        seen: usize,
        tid: Option<u64>,
        detail: impl FnOnce() -> String,
    ) {
        self.add(cause, (self.name_of_seen(seen), tid), Culprit::Seen(seen), detail);
    }

    fn name_of_seen(&self, seen: usize) -> u32 {
        self.aligned.groups.keys[self.aligned.groups.seen[seen].group].0
    }

    /// The index of the bucket for a cause and a name, which is made if it is new.
    fn bucket(&mut self, cause: Cause, name: u32, tid: Option<u64>) -> usize {
        let layer = self.subject.truth.name(name).0;
        let mut key = (cause, layer, if cause.joint { NONE } else { name });
        if !self.buckets.contains_key(&key) {
            let names = self.names.entry((cause, layer)).or_default();
            *names += 1;
            key.2 = if *names > NAMES_PER_CAUSE { NONE } else { key.2 };
        }
        let empty = || {
            let (examples, culprits, spread) = Default::default();
            Bucket { count: 0, name: Some(name), tid, examples, culprits, spread }
        };
        let entry = self.buckets.entry(key);
        let index = entry.index();
        entry.or_insert_with(empty);
        index
    }

    fn add(
        &mut self,
        cause: Cause,
        (name, tid): (u32, Option<u64>),
        culprit: Culprit,
        detail: impl FnOnce() -> String,
    ) {
        let index = match self.latest {
            Some((key, index)) if key == (cause, name) => index,
            _ => self.bucket(cause, name, tid),
        };
        self.latest = Some(((cause, name), index));
        let bucket = &mut self.buckets[index];
        bucket.count += 1;
        bucket.name = bucket.name.filter(|&shared| shared == name);
        bucket.tid = bucket.tid.filter(|&shared| Some(shared) == tid);
        if bucket.examples.len() < EXAMPLES {
            bucket.examples.push((culprit, detail()));
        }
        if let Some((from, to)) =
            self.subject.truth.facts.span.filter(|_| self.subject.with_timelines)
        {
            let time = match culprit {
                Culprit::Entry(entry) => self.subject.truth.entries[entry].t0,
                Culprit::Seen(index) => self.aligned.groups.seen[index].start,
            };
            let part = (time - from) as f64 / (to - from) as f64 * RUN_PARTS as f64;
            bucket.spread.resize(RUN_PARTS, 0);
            bucket.spread[(part as usize).min(RUN_PARTS - 1)] += 1;
            bucket.culprits.extend((bucket.culprits.len() < CULPRITS).then_some(culprit));
        }
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = Finding> {
        let mut merged: IndexMap<_, Bucket> = IndexMap::default();
        for (&(cause, layer, name), bucket) in &self.buckets {
            let widespread = matches!(cause.kind, Kind::Time | Kind::Surplus | Kind::Malformed)
                && self.names[&(cause, layer)] >= WIDESPREAD;
            let first_of_many =
                || Bucket { examples: bucket.examples[..1].to_vec(), ..bucket.clone() };
            merged
                .entry((cause, layer, if widespread { NONE } else { name }))
                .and_modify(|known| known.absorb(bucket))
                .or_insert_with(|| if widespread { first_of_many() } else { bucket.clone() });
        }
        merged.into_iter().enumerate().map(|(index, ((cause, layer, _), bucket))| {
            let timeline = (index < MOST_TIMELINES && !bucket.culprits.is_empty()).then(|| {
                let around = excerpt::around(self.subject, self.aligned, &bucket.culprits);
                Timeline { spread: bucket.spread.clone(), ..around }
            });
            Finding { timeline, ..self.finding(cause, layer, &bucket) }
        })
    }

    fn finding(&self, cause: Cause, layer: Layer, bucket: &Bucket) -> Finding {
        let truth = self.subject.truth;
        let lanes = bucket.name.map_or(&[][..], |name| &truth.lanes_by_name[name as usize]);
        let several =
            lanes.iter().any(|&lane| truth.lanes[lane].thread != truth.lanes[lanes[0]].thread);
        let place = match bucket.tid {
            _ if several => format!(", {}", counted(lanes.len(), "thread")),
            Some(tid) => format!(", thread {tid}"),
            None => String::new(),
        };
        let name = bucket.name.map(|name| truth.name(name).1);
        let (total, what) = match name {
            Some(name) => {
                (lanes.iter().map(|&lane| truth.range(lane).len() as u64).sum(), words::name(name))
            }
            None => (truth.facts.events_in(layer), format!("{layer} events")),
        };
        let Cause { kind, phrase, .. } = cause;
        let claim = match bucket.examples[0].0 {
            Culprit::Entry(_) => format!("{} of {total} {what} {phrase}", bucket.count),
            Culprit::Seen(_) => {
                format!("{} {what} beyond the ledger's {total} {phrase}", bucket.count)
            }
        };
        let example = |(culprit, detail): &(Culprit, String)| match *culprit {
            Culprit::Entry(entry) => {
                self.locate(entry, name.is_none(), several || bucket.tid.is_none(), detail)
            }
            Culprit::Seen(_) if name.is_some() => detail.clone(),
            Culprit::Seen(seen) => {
                format!("{}, {detail}", words::name(truth.name(self.name_of_seen(seen)).1))
            }
        };
        let examples =
            some_of(&bucket.examples.iter().map(example).collect::<Vec<_>>(), bucket.count, "; ");
        let message =
            format!("rank {}{place}: {}: {examples}", self.subject.header.rank, claim.trim_end());
        Finding::error(kind, bucket.count, message).about(Some(layer), name)
    }

    /// As in "the 17th, 2.1 ms into the run".
    fn locate(&self, entry: usize, with_name: bool, with_thread: bool, detail: &str) -> String {
        let truth = self.subject.truth;
        let (lane, bracket) = (truth.lane_of(entry), truth.entries[entry]);
        let mut text = format!("the {}", ordinal(entry - truth.range(bracket.lane).start + 1));
        if with_name {
            text += &format!(" {}", words::name(truth.name(lane.name).1));
        }
        if with_thread && lane.thread != NONE {
            text += &format!(" of thread {}", truth.threads[lane.thread]);
        }
        let separator = if detail.is_empty() { "" } else { ", " };
        format!("{text}, {}{separator}{detail}", self.when(bracket.t0))
    }

    pub(super) fn when(&self, time: i64) -> String {
        match time - self.subject.truth.facts.span.map_or(0, |span| span.0) {
            since @ 0.. => format!("{} into the run", duration(since)),
            since => format!("{} before the run", duration(-since)),
        }
    }
}
