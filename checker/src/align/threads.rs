//! Which of the trace's threads is which of the ledger's.

use std::cmp::Reverse;

use tracewitness_trace::collections::{HashMap, IdVec};
use tracewitness_trace::{Time, Track, TrackId, time};

use super::scope::Scope;
use super::seen::{GroupId, Groups, Seen};
use crate::subject::Subject;
use crate::truth::{Entry, Lane, ThreadId};

/// How many events of a group are tried against a lane.
const SAMPLES: usize = 64;

/// For each of the ledger's threads, the trace's.
pub(crate) struct ThreadMap(IdVec<ThreadId, Option<TrackId>>);

impl ThreadMap {
    /// Pairs threads by their ids. `None` if some that have witnessed events have no id.
    pub(super) fn by_id(subject: &Subject<'_>, groups: &Groups) -> Option<Self> {
        let all_named =
            groups.keys.values().filter_map(|key| key.1).all(|track| has_id(subject, track));
        all_named.then(|| Self::named(subject))
    }

    /// A forked child whose own thread is absent may have been given its parent's id.
    fn named(subject: &Subject<'_>) -> Self {
        let track = |tid: u64| subject.process.tracks.find(&Track::Thread(tid));
        let find = |&tid: &u64| {
            let inherited = || track(subject.parent.filter(|_| tid == subject.header.pid)?);
            track(tid).or_else(inherited).filter(|&track| has_id(subject, track))
        };
        Self(subject.truth.threads.values().map(find).collect())
    }

    /// Pairs the other threads one to one: first those where most events fit, and of those the
    /// tightest. The trace's times are the ledger's minus `offset`, give or take `slack`.
    pub(super) fn by_fit(
        subject: &Subject<'_>,
        scope: &Scope,
        groups: &Groups,
        offset: Time,
        slack: Time,
    ) -> Self {
        let truth = subject.truth;
        let mut scores: HashMap<(ThreadId, TrackId), (usize, Time)> = HashMap::default();
        for (group, &(name, track)) in groups.keys.iter() {
            let seen = &groups.seen[groups.range(group)].raw;
            let stride = seen.len().div_ceil(SAMPLES);
            let slack = slack + subject.reading.trace.rounding;
            for lane in scope.lanes(truth, name) {
                let Some(pair) = truth.lanes[lane].thread.zip(track) else { continue };
                let (entries, encloses) =
                    (&truth.entries[truth.range(lane)].raw, truth.lanes[lane].encloses);
                for gap in seen
                    .iter()
                    .step_by(stride)
                    .filter_map(|s| gap(entries, encloses, s, offset, slack))
                {
                    let score = scores.entry(pair).or_default();
                    *score = (score.0 + stride, score.1.saturating_add(gap));
                }
            }
        }
        let mut pairs: Vec<_> = scores.into_iter().collect();
        pairs.sort_by_key(|&(pair, (fitting, gaps))| (Reverse(fitting), gaps, pair));
        let mut map = Self::named(subject);
        let mut taken: IdVec<TrackId, bool> =
            subject.process.tracks.ids().map(|track| has_id(subject, track)).collect();
        for ((thread, track), _) in pairs {
            if map.0[thread].is_none() && !std::mem::replace(&mut taken[track], true) {
                map.0[thread] = Some(track);
            }
        }
        map
    }

    pub(crate) fn track(&self, thread: ThreadId) -> Option<TrackId> {
        self.0[thread]
    }

    /// The group that should hold a lane's events.
    pub(crate) fn group(&self, lane: Lane, groups: &Groups) -> Option<GroupId> {
        let track = match lane.thread {
            Some(thread) => Some(self.0[thread]?),
            None => None,
        };
        groups.keys.find(&(lane.name, track))
    }
}

/// Whether the kernel's id of a track can be trusted.
fn has_id(subject: &Subject<'_>, track: TrackId) -> bool {
    !subject.reading.profiler.anonymous_threads && subject.process.tracks[track].tid().is_some()
}

/// How loosely an event fits its bracket in a lane; `None` if it fits none.
fn gap(entries: &[Entry], encloses: bool, seen: &Seen, offset: Time, slack: Time) -> Option<Time> {
    let [start, end] = [seen.start, seen.end].map(|at| time(i128::from(at) + i128::from(offset)));
    if encloses {
        let entry = entries.get(entries.partition_point(|entry| entry.t0 < start - slack))?;
        return (entry.t1 <= end + slack).then_some(entry.t0 - start);
    }
    let later = &entries[entries.partition_point(|entry| entry.t1 < end - slack)..];
    let entry = later.iter().take(4).find(|entry| entry.t0 <= start + slack)?;
    Some((start - entry.t0).abs().saturating_add((entry.t1 - end).abs()))
}
