//! Bringing an output onto the ledger's clock and threads, and matching it there.

use super::drift::Drift;
use super::matching::{Fate, Matching};
use super::offset::{self, Fit, Pool};
use super::scope::Scope;
use super::seen::Groups;
use super::threads::ThreadMap;
use super::{Comparison, Span, Subject};
use crate::model::Time;
use crate::profiler::Clock;
use crate::report::words::duration;
use crate::report::{Finding, Kind};

/// Without the header's word on it, the boot clock is taken to be this far or more ahead of the
/// monotonic one only because the machine was suspended.
const SHORTEST_SUSPEND: Time = 100_000_000;
/// The most doubt about an offset that the pairing of threads allows for.
const MOST_THREAD_SLACK: Time = 20_000;

pub(super) struct Aligned {
    pub(super) groups: Groups,
    pub(super) matching: Matching,
    /// Durations may be off by the drift.
    pub(super) drifting: bool,
}

/// How the trace's clock relates to this ledger's.
enum Relation {
    /// The ledger's is ahead by an amount within these bounds.
    Known(Span),
    /// They are equal unless the machine has been suspended.
    EqualButForSuspends,
    Offset,
    Drifting,
}

fn relation(subject: &Subject<'_>) -> Relation {
    match (subject.reading.profiler.clock, subject.header.clock.as_str()) {
        (Clock::Boottime, "boottime") | (Clock::Monotonic, "monotonic") => Relation::Known((0, 0)),
        (Clock::Monotonic, "boottime") => match subject.header.monotonic_offset {
            Some([low, high]) => {
                Relation::Known((crate::model::time(low), crate::model::time(high)))
            }
            None => Relation::EqualButForSuspends,
        },
        (Clock::Boottime | Clock::Offset, "boottime" | "monotonic") => Relation::Offset,
        _ => Relation::Drifting,
    }
}

pub(super) fn align(subject: &Subject<'_>, scope: &Scope, result: &mut Comparison) -> Aligned {
    let mut aligner = Aligner { subject, scope, groups: Groups::new(subject, scope) };
    let relation = relation(subject);
    let threads = aligner.threads(&relation);
    let matching = match relation {
        Relation::Known(bounds) => aligner.on_known_clock(&threads, bounds, false, result),
        Relation::EqualButForSuspends => aligner.on_known_clock(&threads, (0, 0), true, result),
        Relation::Offset => aligner.on_fitted_clock(&threads, false, result),
        Relation::Drifting => aligner.on_fitted_clock(&threads, true, result),
    };
    Aligned { groups: aligner.groups, matching, drifting: matches!(relation, Relation::Drifting) }
}

struct Aligner<'a> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    groups: Groups,
}

impl Aligner<'_> {
    fn threads(&self, relation: &Relation) -> ThreadMap {
        ThreadMap::by_id(self.subject, &self.groups).unwrap_or_else(|| {
            let (low, high) = match relation {
                Relation::Known(bounds) => *bounds,
                _ => self.fit_without_threads().map_or((0, 0), |fit| (fit.low, fit.high)),
            };
            let slack = (high.saturating_sub(low) / 2).min(MOST_THREAD_SLACK);
            ThreadMap::by_fit(self.subject, self.scope, &self.groups, low.midpoint(high), slack)
        })
    }

    /// One share that never ends contains those of all threads, at almost any offset. So where
    /// shares and brackets disagree, the brackets decide.
    fn fit_without_threads(&self) -> Option<Fit> {
        let mut pools = self.pools(None);
        pools.sort_by_key(|pool| pool.flipped);
        let brackets = &pools[..pools.partition_point(|pool| !pool.flipped)];
        let all = offset::fit(&pools)?;
        let strict = (brackets.len() < pools.len()).then(|| offset::fit(brackets)).flatten();
        Some(strict.filter(|fit| fit.high < all.low || all.high < fit.low).unwrap_or(all))
    }

    /// One pool for each name and thread, or for each name while the threads are unknown.
    fn pools(&self, threads: Option<&ThreadMap>) -> Vec<Pool> {
        let truth = self.subject.truth;
        let mut pools = Vec::new();
        for (lanes, groups) in truth.lanes_by_name.iter().zip(&self.groups.by_name) {
            let lanes = lanes.iter().copied().filter(|&lane| self.scope.lanes[lane as usize]);
            let mut lanes: Vec<u32> = lanes.collect();
            let Some(threads) = threads else {
                pools.extend(self.pool(&lanes, groups));
                continue;
            };
            lanes.sort_by_key(|&lane| truth.lanes[lane].thread);
            for lanes in lanes.chunk_by(|&a, &b| truth.lanes[a].thread == truth.lanes[b].thread) {
                pools.extend(
                    self.pool(lanes, threads.group(truth.lanes[lanes[0]], &self.groups).as_slice()),
                );
            }
        }
        pools
    }

    fn pool(&self, lanes: &[u32], groups: &[u32]) -> Option<Pool> {
        let truth = self.subject.truth;
        let lane = truth.lanes[*lanes.first()?];
        let tolerance = self.subject.reading.profiler.tolerance(truth.name(lane.name).0);
        let widen = |(start, end): Span| (start - tolerance, end + tolerance);
        let brackets =
            lanes.iter().flat_map(|&lane| &truth.entries[truth.range(lane)]).map(|e| (e.t0, e.t1));
        let events = groups.iter().flat_map(|&group| &self.groups.seen[self.groups.range(group)]);
        let events = events.map(|seen| seen.span()).filter(|(start, end)| start <= end);
        let pool = if lane.encloses {
            Pool::new(events.map(widen).collect(), brackets.collect(), true)
        } else {
            Pool::new(brackets.map(widen).collect(), events.collect(), false)
        };
        (!pool.inner.is_empty() && !pool.outer.is_empty()).then_some(pool)
    }

    fn matching(&self, threads: &ThreadMap) -> Matching {
        Matching::new(self.subject, self.scope, &self.groups, threads)
    }

    fn on_fitted_clock(
        &mut self,
        threads: &ThreadMap,
        drifting: bool,
        result: &mut Comparison,
    ) -> Matching {
        let pools = self.pools(Some(threads));
        let fit = offset::fit(&pools);
        let followable: usize =
            pools.iter().filter(|pool| !pool.flipped).map(|pool| pool.inner.len()).sum();
        let support = fit.map_or(0, |fit| fit.support);
        let drift = (drifting && support < followable).then(|| Drift::follow(&pools)).flatten();
        drop(pools);
        match drift.filter(|drift| drift.support > support) {
            Some(drift) => self.groups.shift(|time| drift.at(time)),
            None => {
                self.groups.shift(|_| fit.map_or(0, Fit::middle));
                result.offset = fit.map(|fit| (fit.low, fit.high));
            }
        }
        self.matching(threads)
    }

    /// Nothing is fitted here, except to say in one finding that a whole clock is off.
    fn on_known_clock(
        &mut self,
        threads: &ThreadMap,
        (low, high): Span,
        may_have_slept: bool,
        result: &mut Comparison,
    ) -> Matching {
        let mut applied = 0;
        if (low, high) != (0, 0) {
            // The bounds are tens of nanoseconds apart. A profiler told to use the boot clock needs none.
            applied = match offset::fit(&self.pools(Some(threads))) {
                Some(fit) if fit.low <= high && low <= fit.high => {
                    fit.low.max(low).midpoint(fit.high.min(high))
                }
                Some(fit) if fit.low <= 0 && 0 <= fit.high => 0,
                _ => low.midpoint(high),
            };
            self.groups.shift(|_| applied);
        }
        let matching = self.matching(threads);
        let count = |fate: Fate| matching.fates.iter().filter(|&&other| other == fate).count();
        let (exact, displaced) = (count(Fate::Exact), count(Fate::Displaced));
        let fit = (displaced >= 2).then(|| offset::fit(&self.pools(Some(threads)))).flatten();
        let explains = |fit: &Fit| {
            10 * fit.support >= 10 * exact + 9 * displaced && (fit.low > 0 || fit.high < 0)
        };
        let Some(fit) = fit.filter(explains) else {
            let apart =
                |(trace, run): (Span, Span)| trace.1 + applied < run.0 || trace.0 + applied > run.1;
            let spans = (exact == 0)
                .then(|| self.subject.process.extent().zip(self.subject.truth.facts.span));
            result.from_another_time = spans.flatten().is_some_and(apart);
            return matching;
        };
        if !(may_have_slept && fit.low >= SHORTEST_SUSPEND) {
            let (amount, side) = (
                duration(fit.middle().saturating_abs()),
                if fit.low > 0 { "early" } else { "late" },
            );
            let rank = self.subject.header.rank;
            let message = format!(
                "rank {rank}: every event is about {amount} too {side}, so the trace is on another clock"
            );
            result.findings.push(Finding::error(Kind::Time, fit.support as u64, message));
        }
        self.groups.shift(|_| fit.middle());
        self.matching(threads)
    }
}
