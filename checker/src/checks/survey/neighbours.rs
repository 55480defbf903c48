//! What bounds an MPI call that the profiler hooks from outside. Its own bracket lies inside its
//! event, so the bounds are the brackets of the thread's calls before and after it.

use tracewitness_ledger::Layer;
use tracewitness_report::{Detail, Edge};
use tracewitness_trace::collections::{IdVec, id_vec};
use tracewitness_trace::{Span, Time};

use crate::align::Shift;
use crate::truth::{EntryId, ThreadId, Truth};

pub(super) struct Neighbours<'a> {
    truth: &'a Truth,
    /// Each thread's calls in order of `t1`, if any call is hooked from outside.
    calls: IdVec<ThreadId, Vec<EntryId>>,
}

impl<'a> Neighbours<'a> {
    pub(super) fn new(truth: &'a Truth) -> Self {
        let lanes = || truth.lanes.iter().filter(|(_, lane)| truth.layer(lane.name) == Layer::Mpi);
        let mut calls: IdVec<ThreadId, Vec<EntryId>> = id_vec![Vec::new(); truth.threads.count()];
        if lanes().any(|(_, lane)| lane.encloses) {
            for (id, thread) in lanes().filter_map(|(id, lane)| Some((id, lane.thread?))) {
                calls[thread].extend(truth.in_lane(id));
            }
            calls.iter_mut().for_each(|calls| calls.sort_by_key(|&id| truth.entries[id].t1));
        }
        Self { truth, calls }
    }

    /// How an entry's event, on the ledger's clock, reaches into a neighbour's bracket.
    pub(super) fn intrusion(
        &self,
        entry: EntryId,
        (start, end): Span,
        tolerance: Time,
        shift: &Shift,
    ) -> Option<Detail> {
        let (entries, own) = (&self.truth.entries, self.truth.entries[entry]);
        let calls = &self.calls[self.truth.lane_of(entry).thread?];
        let ended_by = |time: Time| calls.partition_point(|&id| entries[id].t1 <= time);
        let before = calls[..ended_by(own.t0)].iter().rev().find(|&&id| id != entry);
        // A call that ends later and began earlier contains this one.
        let after = calls[ended_by(own.t1)..].iter().find(|&&id| entries[id].t0 >= own.t1);
        let overlaps = [
            before.map(|&id| (Edge::Start, id, entries[id].t1 - start)),
            after.map(|&id| (Edge::End, id, end - entries[id].t0)),
        ];
        let allowed = tolerance.saturating_add(shift.doubt(start));
        let (edge, other, by_ns) = overlaps.into_iter().flatten().find(|it| it.2 > allowed)?;
        Some(Detail::IntoNeighbour { edge, other: self.truth.name_of(other).into(), by_ns })
    }
}
