//! The links from kernels and copies to the calls that launched them.

use tracewitness_report::{Cause, Detail, Property};
use tracewitness_trace::collections::{HashMap, HashSet};
use tracewitness_trace::{Event, EventId, LabelId, Process, Time};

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

#[derive(Clone, Copy)]
struct Call {
    /// The outermost, where a runtime's call shares its id with the driver's calls inside it.
    event: EventId,
    /// A call at another time has the same id.
    is_ambiguous: bool,
}

/// A process's calls of a device's runtime, by their correlation ids.
#[derive(Default)]
pub(crate) struct Links(HashMap<u64, Call>);

impl Links {
    pub(crate) fn new(reading: &Reading<'_>, process: &Process) -> Self {
        let mut calls: HashMap<u64, Call> = HashMap::default();
        let known = process.runtime_calls.iter().filter(|call| call.1 != 0);
        for &(event, id) in known.take_while(|_| !process.work.is_empty()) {
            let call = calls.entry(id).or_insert(Call { event, is_ambiguous: false });
            let (old, new) = (&process.events[call.event], &process.events[event]);
            let gap = new.start.max(old.start) - new.end.min(old.end);
            call.is_ambiguous |= gap > reading.trace.rounding;
            if new.start < old.start {
                call.event = event;
            }
        }
        Self(calls)
    }

    /// The call that launched a kernel or a copy.
    pub(crate) fn call<'a>(&self, process: &'a Process, event: EventId) -> Option<&'a Event> {
        let call = self.0.get(&process.work_of(event)?.correlation?)?;
        (!call.is_ambiguous).then(|| &process.events[call.event])
    }

    pub(super) fn check(
        &self,
        reading: &Reading<'_>,
        process: &Process,
        operations: &[Operation<'_>],
        flaws: &mut Flaws,
    ) {
        if process.runtime_calls.is_empty() {
            return;
        }
        let (trace, mut launched) = (reading.trace, HashSet::default());
        let tolerance_ns = reading.profiler.device_limits().early + trace.rounding;
        let mut linked_kernels: HashSet<LabelId> = HashSet::default();
        let mut unlinked = Vec::new();
        for operation in operations {
            let Operation { id, event, work, .. } = *operation;
            let Some(link) = work.correlation else { continue };
            let Some(call) = self.0.get(&link) else {
                unlinked.push((link, operation));
                continue;
            };
            let (call, is_ambiguous) = (&process.events[call.event], call.is_ambiguous);
            let name = trace.name(call.label);
            let is_programs =
                operation.is_kernel && !trace.name(event.label).starts_with(RUNTIME_KERNELS);
            linked_kernels.extend((is_programs && name.contains("Launch")).then_some(event.label));
            if is_ambiguous {
                let detail = Detail::SharedId { id: link };
                flaws.add(id, Property::Correlation, Cause::WrongLaunchCall, Some(detail));
            } else if is_programs && launches_one(name) && !launched.insert(link) {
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
        let is_outside = self.outside_collection(process);
        for (link, Operation { id, event, .. }) in unlinked {
            // A profiler may trace only some of the ways to launch, but a kernel keeps to one.
            let is_owed = reading.profiler.device_limits().traces_every_launch
                || linked_kernels.contains(&event.label);
            let may_be_outside = trace.sessions.len() > 1 || is_outside(link, event.start);
            if link == 0 || is_owed && !may_be_outside {
                let detail = Detail::UnknownId { id: link };
                flaws.add(*id, Property::Correlation, Cause::NoLaunchCall, Some(detail));
            }
        }
    }

    /// Gives the test of whether work may have been launched before collection began or as it
    /// ended. Ids count up.
    fn outside_collection(&self, process: &Process) -> impl Fn(u64, Time) -> bool {
        let (first, last) = (self.0.keys().min().copied(), self.0.keys().max().copied());
        let last_start = self.0.values().map(|call| process.events[call.event].start).max();
        move |id, start| Some(id) < first || Some(id) > last && Some(start) > last_start
    }
}
