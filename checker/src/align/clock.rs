//! Bringing an output onto the ledger's clock and threads, and matching it there.

use tracewitness_profile::Clock;
use tracewitness_trace::collections::List;
use tracewitness_trace::{Span, Time, time};

use super::drift::{self, Drift};
use super::matching::{Fate, Matching};
use super::offset::{self, Containment, Fit};
use super::scope::{Demand, Scope};
use super::seen::{GroupId, Groups};
use super::threads::ThreadMap;
use crate::subject::Subject;
use crate::truth::LaneId;

/// Without the header's word on it, the boot clock is taken to be this far or more ahead of the
/// monotonic one only because the machine was suspended.
const SHORTEST_SUSPEND: Time = 100_000_000;
/// The most doubt about an offset that the pairing of threads allows for.
const MOST_THREAD_SLACK: Time = 20_000;

/// What was done to the trace's times.
pub(crate) enum Shift {
    /// The clocks are known to differ by this.
    Known(Time),
    /// They should not differ, but this offset explains nearly every event.
    Unexpected(Fit),
    /// The trace has its own zero. `None` if no event fits a bracket at any offset.
    Fitted(Option<Fit>),
    Drifting(Drift),
}

impl Shift {
    /// What is added to a time of the trace.
    pub(crate) fn at(&self, time: Time) -> Time {
        match self {
            Self::Known(offset) => *offset,
            Self::Unexpected(fit) => fit.middle(),
            Self::Fitted(fit) => fit.map_or(0, Fit::middle),
            Self::Drifting(drift) => drift.at(time),
        }
    }

    /// How far that can be from the truth.
    pub(crate) fn doubt(&self, time: Time) -> Time {
        match self {
            Self::Known(_) | Self::Fitted(None) => 0,
            Self::Unexpected(fit) | Self::Fitted(Some(fit)) => {
                tracewitness_trace::time(fit.high.abs_diff(fit.low) / 2)
            }
            Self::Drifting(drift) => drift.doubt(time),
        }
    }
}

/// How the trace's clock relates to this ledger's.
enum Relation {
    /// The ledger's is ahead by an amount within these bounds.
    Known(Span),
    /// They are equal unless the machine has been suspended, which the header does not say.
    EqualButForSuspends,
    Offset,
    Drifting,
}

impl Relation {
    fn of(subject: &Subject<'_>) -> Self {
        match (subject.reading.profiler.clock, subject.header.clock.as_str()) {
            (Clock::Boottime, "boottime") | (Clock::Monotonic, "monotonic") => Self::Known((0, 0)),
            (Clock::Monotonic, "boottime") => match subject.header.monotonic_offset {
                Some([low, high]) => Self::Known((time(low), time(high))),
                None => Self::EqualButForSuspends,
            },
            (Clock::Boottime | Clock::Offset, "boottime" | "monotonic") => Self::Offset,
            _ => Self::Drifting,
        }
    }
}

/// Whether the trace's times can be read on the ledger's clock without fitting anything.
pub(super) fn is_shared(subject: &Subject<'_>) -> bool {
    matches!(Relation::of(subject), Relation::Known((0, 0)))
}

/// By how much the trace's clock can misjudge a length of time.
#[derive(Clone, Copy)]
pub(crate) struct RateError {
    drifts: bool,
}

impl RateError {
    #[inline]
    pub(crate) fn of(self, length: Time) -> Time {
        if self.drifts { drift::slack(length) } else { 0 }
    }
}

pub(crate) fn rate_error(subject: &Subject<'_>) -> RateError {
    RateError { drifts: matches!(Relation::of(subject), Relation::Drifting) }
}

/// Shifts the groups onto the ledger's clock.
pub(super) fn align(
    subject: &Subject<'_>,
    scope: &Scope,
    groups: &mut Groups,
) -> (ThreadMap, Shift, Matching) {
    let mut aligner = Aligner { subject, scope, groups };
    let relation = Relation::of(subject);
    let threads = aligner.threads(&relation);
    let (shift, matching) = match relation {
        Relation::Known(bounds) => aligner.on_known_clock(&threads, bounds, false),
        Relation::EqualButForSuspends => aligner.on_known_clock(&threads, (0, 0), true),
        Relation::Offset => aligner.on_fitted_clock(&threads, false),
        Relation::Drifting => aligner.on_fitted_clock(&threads, true),
    };
    (threads, shift, matching)
}

struct Aligner<'a> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    groups: &'a mut Groups,
}

impl Aligner<'_> {
    fn threads(&self, relation: &Relation) -> ThreadMap {
        ThreadMap::by_id(self.subject, self.groups).unwrap_or_else(|| {
            let (low, high) = match relation {
                Relation::Known(bounds) => *bounds,
                _ => self.fit_without_threads().map_or((0, 0), |fit| (fit.low, fit.high)),
            };
            let slack = (high.saturating_sub(low) / 2).min(MOST_THREAD_SLACK);
            ThreadMap::by_fit(self.subject, self.scope, self.groups, low.midpoint(high), slack)
        })
    }

    /// An OpenMP implicit task that was left open fits any clock offset. So the offset from
    /// ordinary calls is preferred when the two disagree.
    fn fit_without_threads(&self) -> Option<Fit> {
        let mut sets = self.containments(None);
        sets.sort_by_key(|set| set.trace_is_outer);
        let ordinary = &sets[..sets.partition_point(|set| !set.trace_is_outer)];
        let all = offset::fit(&sets)?;
        let strict = (ordinary.len() < sets.len()).then(|| offset::fit(ordinary)).flatten();
        Some(strict.filter(|fit| fit.high < all.low || all.high < fit.low).unwrap_or(all))
    }

    /// What belongs together: by name and thread, or by name while the threads are unknown.
    fn parts(&self, threads: Option<&ThreadMap>) -> Vec<(Vec<LaneId>, Vec<GroupId>)> {
        let truth = self.subject.truth;
        let mut parts = Vec::new();
        for name in truth.names.ids() {
            let mut lanes = self.scope.lanes(truth, name);
            let Some(threads) = threads else {
                parts.push((lanes, self.groups.by_name[name].clone()));
                continue;
            };
            lanes.sort_by_key(|&lane| truth.lanes[lane].thread);
            for lanes in lanes.chunk_by(|&a, &b| truth.lanes[a].thread == truth.lanes[b].thread) {
                let group = threads.group(truth.lanes[lanes[0]], self.groups);
                parts.extend(group.map(|group| (lanes.to_vec(), vec![group])));
            }
        }
        parts
    }

    fn containments(&self, threads: Option<&ThreadMap>) -> Vec<Containment> {
        let parts = self.parts(threads);
        parts.iter().filter_map(|(lanes, groups)| self.containment(lanes, groups)).collect()
    }

    /// The usual case, in which only one containment at a time takes memory.
    fn fit_if_whole(&self, threads: &ThreadMap) -> Option<Fit> {
        let parts = self.parts(Some(threads));
        let is_whole = parts.iter().all(|(lanes, groups)| {
            let entries = lanes.iter().map(|&lane| self.subject.truth.in_lane(lane).len());
            entries.sum::<usize>() == self.groups.size(groups[0])
        });
        let fits = parts.iter().filter_map(|(lanes, groups)| {
            let copied = || self.containment(lanes, groups).map(|set| set.in_order());
            self.fit_in_place(lanes, groups[0]).map(Some).or_else(copied)
        });
        is_whole.then(|| offset::common(fits))?
    }

    /// The same as [`Containment::in_order`], without copies. `None` unless the starts on both sides
    /// are in the order of the ends, which only recursion upsets.
    fn fit_in_place(&self, lanes: &[LaneId], group: GroupId) -> Option<Fit> {
        let truth = self.subject.truth;
        let &[lane] = lanes else { return None };
        (truth.summary.is_whole() && !truth.lanes[lane].encloses).then_some(())?;
        let tolerance = self.subject.reading.tolerance(truth.layer(truth.lanes[lane].name));
        let (mut events, first) =
            (self.groups.cursor(), usize::from(self.groups.range(group).start));
        let (mut fit, mut latest, mut is_in_order) = (Fit::ANY, (Time::MIN, Time::MIN), true);
        truth.entries.visit_range(
            truth.range(lane),
            #[inline(always)]
            |_, entry| {
                let (start, end) = events.get((first + fit.support).into()).span();
                is_in_order &= latest.0 <= entry.t0 && latest.1 <= start && start <= end;
                latest = (entry.t0, start);
                let (low, high) = (entry.t0 - tolerance - start, entry.t1 + tolerance - end);
                fit = fit.and(Fit { low, high, support: 1 });
            },
        );
        is_in_order.then_some(fit)
    }

    fn fit(&self, threads: &ThreadMap) -> Option<Fit> {
        self.fit_if_whole(threads).or_else(|| offset::fit(&self.containments(Some(threads))))
    }

    fn containment(&self, lanes: &[LaneId], groups: &[GroupId]) -> Option<Containment> {
        let truth = self.subject.truth;
        let lane = truth.lanes[*lanes.first()?];
        let tolerance = self.subject.reading.tolerance(truth.layer(lane.name));
        let widen = |(start, end): Span| (start - tolerance, end + tolerance);
        let brackets = lanes.iter().flat_map(|&lane| truth.entries_in(lane)).map(|e| e.bracket());
        let events = groups.iter().flat_map(|&group| self.groups.members(group));
        let events = events.map(|(_, seen)| seen.span()).filter(|(start, end)| start <= end);
        let mut events: List<Span> = events.collect();
        // Events from after a ledger's end fit its brackets by chance, and may outnumber the right ones.
        // Of a name that is recorded only sometimes, the count does not tell which those are.
        if !truth.summary.is_whole() {
            let is_countable = self.scope.demands[lanes[0]] == Demand::All;
            let count = lanes.iter().map(|&lane| truth.in_lane(lane).len()).sum();
            events.sort_by_key(|&(_, end)| end);
            events = events.iter().take(if is_countable { count } else { 0 }).collect();
        }
        let set = if lane.encloses {
            Containment::new(events.iter().map(widen).collect(), brackets.collect(), true)
        } else {
            Containment::new(brackets.map(widen).collect(), events, false)
        };
        (!set.inner.is_empty() && !set.outer.is_empty()).then_some(set)
    }

    fn matching(&self, threads: &ThreadMap) -> Matching {
        Matching::new(self.subject, self.scope, self.groups, threads)
    }

    fn fitted_shift(&self, threads: &ThreadMap, drifting: bool) -> Shift {
        if let Some(fit) = self.fit_if_whole(threads) {
            return Shift::Fitted(Some(fit));
        }
        let sets = self.containments(Some(threads));
        let fit = offset::fit(&sets);
        let followable: usize =
            sets.iter().filter(|set| !set.trace_is_outer).map(|set| set.inner.len()).sum();
        let support = fit.map_or(0, |fit| fit.support);
        let drift = (drifting && support < followable).then(|| Drift::follow(&sets)).flatten();
        drift.filter(|drift| drift.support > support).map_or(Shift::Fitted(fit), Shift::Drifting)
    }

    fn on_fitted_clock(&mut self, threads: &ThreadMap, drifting: bool) -> (Shift, Matching) {
        let shift = self.fitted_shift(threads, drifting);
        match &shift {
            Shift::Drifting(drift) => self.groups.shift_each(|time| drift.at(time)),
            constant => self.groups.shift(constant.at(0)),
        }
        (shift, self.matching(threads))
    }

    /// Nothing is fitted here, except to say in one finding that a whole clock is off.
    fn on_known_clock(
        &mut self,
        threads: &ThreadMap,
        (low, high): Span,
        may_have_slept: bool,
    ) -> (Shift, Matching) {
        let mut applied = 0;
        if (low, high) != (0, 0) {
            // The bounds are tens of nanoseconds apart. A profiler told to use the boot clock needs none.
            applied = match self.fit(threads) {
                Some(fit) if fit.low <= high && low <= fit.high => {
                    fit.low.max(low).midpoint(fit.high.min(high))
                }
                Some(fit) if fit.low <= 0 && 0 <= fit.high => 0,
                _ => low.midpoint(high),
            };
            self.groups.shift(applied);
        }
        let matching = self.matching(threads);
        let (exact, displaced) = (matching.count(Fate::Exact), matching.count(Fate::Displaced));
        let fit = (displaced >= 2).then(|| self.fit(threads)).flatten();
        let explains = |fit: &Fit| {
            10 * fit.support >= 10 * exact + 9 * displaced && (fit.low > 0 || fit.high < 0)
        };
        let Some(fit) = fit.filter(explains) else { return (Shift::Known(applied), matching) };
        drop(matching);
        self.groups.shift(fit.middle());
        let total = Fit {
            low: fit.low.saturating_add(applied),
            high: fit.high.saturating_add(applied),
            ..fit
        };
        let has_slept = may_have_slept && fit.low >= SHORTEST_SUSPEND;
        let shift = if has_slept { Shift::Known(total.middle()) } else { Shift::Unexpected(total) };
        (shift, self.matching(threads))
    }
}
