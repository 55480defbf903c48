//! What bounds an MPI call that the profiler hooks from outside. Its own bracket lies inside its
//! event, so the bounds are the brackets of the thread's calls before and after it.

use tracewitness_ledger::Layer;
use tracewitness_report::{Detail, Edge};
use tracewitness_trace::collections::{Column, IdVec, List, Scatter};
use tracewitness_trace::{Span, Time};

use crate::align::Shift;
use crate::truth::{EntryId, LaneId, ThreadId, Truth};

/// A neighbour, and the edge of its bracket that faces the entry.
type Neighbour = Option<(LaneId, Time)>;

pub(super) struct Neighbours<'a> {
    truth: &'a Truth,
    /// The one before each call and the one after it. Empty unless a call is hooked from outside.
    of: Column<EntryId, [Neighbour; 2]>,
}

impl<'a> Neighbours<'a> {
    pub(super) fn new(truth: &'a Truth) -> Self {
        let lanes = || truth.lanes.iter().filter(|(_, lane)| truth.layer(lane.name) == Layer::Mpi);
        if !lanes().any(|(_, lane)| lane.encloses) {
            return Self { truth, of: Column::default() };
        }
        let mut by_thread: IdVec<ThreadId, Vec<LaneId>> =
            truth.threads.ids().map(|_| Vec::new()).collect();
        for (id, thread) in lanes().filter_map(|(id, lane)| Some((id, lane.thread?))) {
            by_thread[thread].push(id);
        }
        let places = by_thread.iter().map(Vec::len).max().unwrap_or(0);
        let mut of = Scatter::new(truth.entries.len(), [None; 2], places);
        for lanes in by_thread {
            let calls =
                lanes.into_iter().flat_map(|lane| truth.in_lane(lane).zip(truth.entries_in(lane)));
            let mut calls: List<_> =
                calls.map(|(id, entry)| (id, entry.lane, entry.bracket())).collect();
            calls.sort_by_key(|&(.., (_, t1))| t1);
            for (place, (id, _, (t0, t1))) in calls.enumerated() {
                let ended_by =
                    |time: Time| calls.partition_point(calls.all(), place, |c| c.2.1 <= time);
                let before =
                    (0..ended_by(t0)).rev().map(|at| calls.get(at)).find(|call| call.0 != id);
                // A call that ends later and began earlier contains this one.
                let after =
                    (ended_by(t1)..).map_while(|at| calls.try_get(at)).find(|c| c.2.0 >= t1);
                of.put(id, [before.map(|c| (c.1, c.2.1)), after.map(|c| (c.1, c.2.0))]);
            }
        }
        Self { truth, of: of.finish() }
    }

    /// How an entry's event, on the ledger's clock, reaches into a neighbour's bracket.
    pub(super) fn intrusion(
        &self,
        entry: EntryId,
        (start, end): Span,
        tolerance: Time,
        shift: &Shift,
    ) -> Option<Detail> {
        let [before, after] = self.of.try_get(entry)?;
        let overlaps = [
            before.map(|(lane, t1)| (Edge::Start, lane, t1 - start)),
            after.map(|(lane, t0)| (Edge::End, lane, end - t0)),
        ];
        let allowed = tolerance.saturating_add(shift.doubt(start));
        let (edge, lane, by_ns) = overlaps.into_iter().flatten().find(|it| it.2 > allowed)?;
        let other = self.truth.name(self.truth.lanes[lane].name).1.into();
        Some(Detail::IntoNeighbour { edge, other, by_ns })
    }
}
