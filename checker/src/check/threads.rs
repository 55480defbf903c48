//! Which of the trace's threads is which of the ledger's.

use std::cmp::Reverse;

use super::Subject;
use super::scope::Scope;
use super::seen::{Groups, Seen};
use crate::collections::HashMap;
use crate::model::{Thread, Time};
use crate::truth::{Entry, NONE};

/// How many events of a group are tried against a lane.
const SAMPLES: usize = 64;

/// For each of the ledger's threads, the trace's, or [`NONE`].
pub(super) struct ThreadMap(Vec<u32>);

impl ThreadMap {
    /// Pairs threads by their ids. `None` if some that have witnessed events have no id.
    pub(super) fn by_id(subject: &Subject<'_>, groups: &Groups) -> Option<Self> {
        let threads = &subject.process.threads;
        let anonymous = |thread: u32| {
            subject.reading.profiler.anonymous_threads
                || matches!(threads[thread], Thread::Anonymous(_))
        };
        let all_named = !groups.keys.iter().any(|&(_, thread)| thread != NONE && anonymous(thread));
        all_named.then(|| Self::named(subject))
    }

    fn named(subject: &Subject<'_>) -> Self {
        let trusted = !subject.reading.profiler.anonymous_threads;
        let find = |&tid: &u64| subject.process.threads.find(&Thread::Id(tid)).filter(|_| trusted);
        Self(subject.truth.threads.iter().map(|tid| find(tid).unwrap_or(NONE)).collect())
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
        let mut scores: HashMap<(u32, u32), (usize, Time)> = HashMap::default();
        for (&(name, thread), group) in groups.keys.iter().zip(0..).filter(|(key, _)| key.1 != NONE)
        {
            let seen = &groups.seen[groups.range(group)];
            let stride = seen.len().div_ceil(SAMPLES);
            for &lane in truth.lanes_by_name[name as usize]
                .iter()
                .filter(|&&lane| scope.lanes[lane as usize])
            {
                let (entries, encloses) =
                    (&truth.entries[truth.range(lane)], truth.lanes[lane].encloses);
                let gaps = seen
                    .iter()
                    .step_by(stride)
                    .filter_map(|s| gap(entries, encloses, s, offset, slack));
                for gap in gaps {
                    let score = scores.entry((truth.lanes[lane].thread, thread)).or_default();
                    *score = (score.0 + stride, score.1.saturating_add(gap));
                }
            }
        }
        let mut pairs: Vec<_> = scores.into_iter().collect();
        pairs.sort_by_key(|&(pair, (fitting, gaps))| (Reverse(fitting), gaps, pair));
        let mut map = Self::named(subject);
        let trusted = !subject.reading.profiler.anonymous_threads;
        let mut taken: Vec<bool> = subject
            .process
            .threads
            .iter()
            .map(|thread| trusted && matches!(thread, Thread::Id(_)))
            .collect();
        for ((ledger, trace), _) in pairs {
            if map.0[ledger as usize] == NONE
                && !std::mem::replace(&mut taken[trace as usize], true)
            {
                map.0[ledger as usize] = trace;
            }
        }
        map
    }

    /// The group that should hold a lane's events.
    pub(super) fn group(&self, lane: crate::truth::Lane, groups: &Groups) -> Option<u32> {
        let thread = match self.0.get(lane.thread as usize) {
            Some(&NONE) => return None,
            thread => thread.copied().unwrap_or(NONE),
        };
        groups.keys.find(&(lane.name, thread))
    }
}

/// How loosely an event fits its bracket in a lane; `None` if it fits none.
fn gap(entries: &[Entry], encloses: bool, seen: &Seen, offset: Time, slack: Time) -> Option<Time> {
    let (start, end) =
        (i128::from(seen.start) + i128::from(offset), i128::from(seen.end) + i128::from(offset));
    let [start, end] = [start, end].map(crate::model::time);
    if encloses {
        let entry = entries.get(entries.partition_point(|entry| entry.t0 < start - slack))?;
        return (entry.t1 <= end + slack).then_some(entry.t0 - start);
    }
    let later = &entries[entries.partition_point(|entry| entry.t1 < end - slack)..];
    let entry = later.iter().take(4).find(|entry| entry.t0 <= start + slack)?;
    Some((start - entry.t0).abs().saturating_add((entry.t1 - end).abs()))
}
