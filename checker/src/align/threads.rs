//! Which of the trace's threads is which of the ledger's.

use std::cmp::Reverse;

use tracewitness_trace::collections::{HashMap, IdVec};
use tracewitness_trace::{Time, Track, TrackId, time};

use super::scope::Scope;
use super::seen::{GroupId, Groups};
use crate::subject::Subject;
use crate::truth::{Lane, LaneId, ThreadId, Truth};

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
        let slack = slack + subject.reading.trace.rounding;
        for name in truth.names.ids() {
            let samples = Samples::new(groups, &groups.by_name[name], offset);
            for lane in scope.lanes(truth, name) {
                let Some(thread) = truth.lanes[lane].thread else { continue };
                samples.fitting(truth, lane, slack, |sample, gap| {
                    let score = scores.entry((thread, sample.track)).or_default();
                    *score = (score.0 + sample.weight, score.1.saturating_add(gap));
                });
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

/// An event that stands for `weight` of its group.
struct Sample {
    start: Time,
    end: Time,
    track: TrackId,
    weight: usize,
}

/// Those of all threads' events of one name, on the ledger's clock.
struct Samples {
    by_end: Vec<Sample>,
    longest: Time,
}

impl Samples {
    fn new(groups: &Groups, of_name: &[GroupId], offset: Time) -> Self {
        let mut by_end = Vec::new();
        for &group in of_name {
            let (Some(track), range) = (groups.keys[group].1, groups.range(group)) else {
                continue;
            };
            let weight = groups.size(group).div_ceil(SAMPLES);
            for index in (usize::from(range.start)..range.end.into()).step_by(weight) {
                let seen = groups.get(index.into());
                let [start, end] = [seen.start, seen.end].map(|at| time(at.saturating_add(offset)));
                by_end.push(Sample { start, end, track, weight });
            }
        }
        by_end.sort_by_key(|sample| sample.end);
        let longest = by_end.iter().map(|sample| sample.end - sample.start).fold(0, Time::max);
        Self { by_end, longest }
    }

    /// Visits those that fit a bracket of a lane, with how loosely they do. It leaps over the
    /// times in which the lane has none, or many short-lived threads would take long.
    fn fitting(
        &self,
        truth: &Truth,
        lane: LaneId,
        slack: Time,
        mut visit: impl FnMut(&Sample, Time),
    ) {
        let mut rest = &self.by_end[..];
        while let [sample @ Sample { start, end, .. }, later @ ..] = rest {
            // The earliest end that a further sample can have and still fit.
            let (gap, earliest) = if truth.lanes[lane].encloses {
                let inside = truth.ending_from(lane, start - slack).find(|e| e.t0 >= start - slack);
                let gap = inside.filter(|entry| entry.t1 <= end + slack).map(|e| e.t0 - start);
                let next =
                    truth.ending_from(lane, (end - slack).saturating_sub(self.longest)).next();
                (gap, next.map(|entry| entry.t1 - slack))
            } else {
                let next = || truth.ending_from(lane, end - slack).take(4);
                let around = next().find(|entry| entry.t0 <= start + slack);
                let gap = around.map(|e| (start - e.t0).abs().saturating_add((e.t1 - end).abs()));
                (gap, next().map(|entry| entry.t0 - slack).min())
            };
            gap.into_iter().for_each(|gap| visit(sample, gap));
            let Some(earliest) = earliest else { return };
            rest = &later[later.partition_point(|sample| sample.end < earliest)..];
        }
    }
}
