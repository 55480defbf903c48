//! The links from kernels and copies to the calls that launched them.

use bitcode::{Decode, Encode};
use tracewitness_report::{Cause, Detail, Property};
use tracewitness_trace::collections::{HashSet, List, Set, Sorted};
use tracewitness_trace::{Event, LabelId, Process, Time, Work};

use super::{Flaws, Operation};
use crate::subject::{Loss, Reading};

/// How the names of the kernels begin that HIP itself runs within any call.
const RUNTIME_KERNELS: &str = "__amd_rocclr_";

/// Whether a call launches exactly one kernel of the program's.
fn launches_one(call: &str) -> bool {
    call.contains("Launch") && !call.contains("Graph") && !call.contains("Multi")
}

/// Whether a call is one of those runtimes', whose names say what they launch.
pub(crate) fn is_of_cuda_or_hip(call: &str) -> bool {
    let call = call.trim_start_matches('_');
    call.starts_with("cu") || call.starts_with("hip")
}

#[derive(Clone, Copy, Encode, Decode)]
struct Call {
    /// The outermost, where a runtime's call shares its id with the driver's calls inside it.
    event: Event,
    /// A call at another time has the same id.
    is_ambiguous: bool,
}

/// A process's calls of a device's runtime, by their correlation ids.
#[derive(Default)]
pub(crate) struct Links(Sorted<u64, Call>);

impl Links {
    pub(crate) fn new(reading: &Reading<'_>, process: &Process) -> Self {
        if process.work.pairs().is_empty() {
            return Self::default();
        }
        let known = process.runtime_calls.iter().filter(|call| call.1 != 0);
        let mut all: List<_> = known.map(|(event, id)| (id, process.events.get(event))).collect();
        all.sort_by_key(|call| call.0);
        let (mut all, mut calls) = (all.iter().peekable(), Sorted::default());
        while let Some((id, event)) = all.next() {
            let mut call =
                Call { event, is_ambiguous: event.start - event.end > reading.trace.rounding };
            while let Some((_, new)) = all.next_if(|other| other.0 == id) {
                let gap = new.start.max(call.event.start) - new.end.min(call.event.end);
                call.is_ambiguous |= gap > reading.trace.rounding;
                call.event = if new.start < call.event.start { new } else { call.event };
            }
            calls.pairs_mut().push((id, call));
        }
        Self(calls)
    }

    /// The call that launched a kernel or a copy.
    pub(crate) fn call(&self, work: &Work) -> Option<Event> {
        self.0.get(work.correlation?).filter(|call| !call.is_ambiguous).map(|call| call.event)
    }

    /// Whether a kernel or a copy is a node of a graph.
    pub(crate) fn is_of_graph(&self, reading: &Reading<'_>, work: &Work) -> bool {
        work.in_graph
            || self.call(work).is_some_and(|it| reading.trace.name(it.label).contains("Graph"))
    }

    pub(super) fn check(
        &self,
        reading: &Reading<'_>,
        process: &Process,
        operations: impl Iterator<Item = Operation>,
        flaws: &mut Flaws,
    ) {
        if process.runtime_calls.is_empty() {
            return;
        }
        let (trace, mut launched) = (reading.trace, Set::<usize>::default());
        let tolerance_ns = reading.profiler.device_limits().early + trace.rounding;
        let mut linked_kernels: HashSet<LabelId> = HashSet::default();
        let mut unlinked = List::default();
        for operation in operations {
            let (Operation { event, work, .. }, id) = (operation, operation.culprit());
            let Some(link) = work.correlation else { continue };
            let Some((place, Call { event: call, is_ambiguous })) = self.0.find(link) else {
                unlinked.push((link, id));
                continue;
            };
            let name = trace.name(call.label);
            let is_programs =
                operation.is_kernel() && !trace.name(event.label).starts_with(RUNTIME_KERNELS);
            linked_kernels.extend((is_programs && name.contains("Launch")).then_some(event.label));
            if is_ambiguous {
                let detail = Detail::SharedId { id: link };
                flaws.add(id, Property::Correlation, Cause::WrongLaunchCall, Some(detail));
            } else if is_programs && launches_one(name) && !launched.add(place) {
                let detail = Detail::OthersCall { call: name.into() };
                flaws.add(id, Property::Correlation, Cause::WrongLaunchCall, Some(detail));
            } else if call.start - event.start > tolerance_ns {
                let by_ns = call.start - event.start;
                let detail = Detail::BeforeCall { call: name.into(), by_ns, tolerance_ns };
                flaws.add(id, Property::Correlation, Cause::BeforeLaunch, Some(detail));
            }
        }
        if unlinked.is_empty() || !Loss::of(trace).is_nothing() || trace.overflowed {
            return;
        }
        let is_outside = self.outside_collection();
        for (link, id @ (_, event, _)) in &unlinked {
            // A profiler may trace only some of the ways to launch, but a kernel keeps to one.
            let is_owed = reading.profiler.device_limits().traces_every_launch
                || linked_kernels.contains(&event.label);
            let may_be_outside = trace.sessions.len() > 1 || is_outside(link, event.start);
            if link == 0 || is_owed && !may_be_outside {
                let detail = Detail::UnknownId { id: link };
                flaws.add(id, Property::Correlation, Cause::NoLaunchCall, Some(detail));
            }
        }
    }

    /// Gives the test of whether work may have been launched before collection began or as it
    /// ended. Ids count up.
    fn outside_collection(&self) -> impl Fn(u64, Time) -> bool {
        let calls = self.0.pairs().iter();
        let (first, last) =
            (calls.clone().next().map(|it| it.0), calls.clone().last().map(|it| it.0));
        let last_start = calls.map(|(_, call)| call.event.start).max();
        move |id, start| Some(id) < first || Some(id) > last && Some(start) > last_start
    }
}
