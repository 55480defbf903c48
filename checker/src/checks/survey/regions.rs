//! What bounds an OpenMP implicit task from outside. Its own bracket lies inside it, so the bounds
//! are its parallel region and the thread's other implicit tasks.

use tracewitness_report::{Detail, Edge};
use tracewitness_trace::collections::{List, Sorted};
use tracewitness_trace::{Span, TIME_LIMIT, Time};

use crate::align::{Aligned, Fate, Scope, Shift};
use crate::subject::Subject;
use crate::truth::{Entry, EntryId};

pub(super) struct Regions<'a> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    aligned: &'a Aligned,
    /// In order of start, each with its start, and by the latest end so far.
    all: Sorted<Time, (Time, EntryId)>,
}

impl<'a> Regions<'a> {
    pub(super) fn new(subject: &'a Subject<'a>, scope: &'a Scope, aligned: &'a Aligned) -> Self {
        let (truth, mut regions) =
            (subject.truth, Self { subject, scope, aligned, all: Sorted::default() });
        let tasks = truth
            .lanes
            .iter()
            .filter(|(_, lane)| truth.is_of_tasks(**lane))
            .flat_map(|(id, _)| truth.in_lane(id));
        let all = tasks.filter_map(|task| regions.on_own_thread(task));
        let mut all: List<_> = all.map(|id| (truth.entries.get(id).bracket(), id)).collect();
        all.sort_by_key(|&((t0, _), _)| t0);
        let mut latest = Time::MIN;
        for ((t0, t1), region) in &all {
            latest = latest.max(t1);
            regions.all.pairs_mut().push((latest, (t0, region)));
        }
        regions
    }

    /// The region that a task's own thread started.
    fn on_own_thread(&self, task: EntryId) -> Option<EntryId> {
        let truth = self.subject.truth;
        truth.parent_in_layer(task).filter(|&parent| !truth.lane_of(parent).encloses)
    }

    /// The earliest region that a worker's task can belong to.
    fn around(&self, task: &Entry) -> Option<EntryId> {
        let (_, (t0, region)) =
            self.all.pairs().try_get(self.all.count_while(|end| end < task.t1))?;
        (t0 <= task.t0).then_some(region)
    }

    /// The trace's own event needs no clock. The bracket serves only where the clock is known.
    fn bounds(&self, region: EntryId) -> Option<Span> {
        let is_exact = self.aligned.matching.fates.get(region) == Fate::Exact;
        match self.aligned.seen(region).filter(|seen| !seen.event.open && is_exact) {
            Some(seen) if self.scope.marks.contains(&seen.event.label) => {
                Some((seen.start, TIME_LIMIT))
            }
            Some(seen) => Some(seen.span()),
            None => matches!(self.aligned.shift, Shift::Known(_))
                .then(|| self.subject.truth.entries.get(region).bracket()),
        }
    }

    /// A worker's task may end late, as runtimes report that only when the next region begins.
    pub(super) fn escape(
        &self,
        (id, task): (EntryId, &Entry),
        (start, end): Span,
        tolerance_ns: Time,
    ) -> Option<Detail> {
        let own = self.on_own_thread(id);
        let (from, to) = self.bounds(own.or_else(|| self.around(task))?)?;
        if start < from - tolerance_ns {
            Some(Detail::OutsideRegion { edge: Edge::Start, by_ns: from - start, tolerance_ns })
        } else if own.is_some() && end != TIME_LIMIT && end > to + tolerance_ns {
            Some(Detail::OutsideRegion { edge: Edge::End, by_ns: end - to, tolerance_ns })
        } else {
            None
        }
    }

    /// One event cannot cover two of a thread's tasks, unless the neighbour's own event is lost.
    pub(super) fn overreach(
        &self,
        task: EntryId,
        (start, end): Span,
        tolerance: Time,
    ) -> Option<Detail> {
        let entries = &self.subject.truth.entries;
        let (own, index) = (entries.get(task), usize::from(task));
        let neighbour = |index: Option<usize>| {
            let id = EntryId::from(index?);
            let is_found = || self.aligned.matching.partners.get(id).is_some();
            entries.try_get(id).filter(|entry| entry.lane == own.lane && is_found())
        };
        let before = neighbour(index.checked_sub(1)).filter(|before| before.t1 <= own.t0);
        let after = neighbour(Some(index + 1)).filter(|after| own.t1 <= after.t0);
        // The neighbour's near edge would be too fine a test for a fitted clock.
        if after.is_some_and(|after| end > after.t1 + tolerance) {
            Some(Detail::CoversNeighbour { edge: Edge::End })
        } else if before.is_some_and(|before| start < before.t0 - tolerance) {
            Some(Detail::CoversNeighbour { edge: Edge::Start })
        } else {
            None
        }
    }
}
