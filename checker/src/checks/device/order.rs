//! A stream runs its work in the order of the launches, one at a time.

use tracewitness_report::{Cause, Detail, Property};
use tracewitness_trace::collections::IndexMap;
use tracewitness_trace::{Event, Process};

use super::{Flaws, Links, Operation, Standing, is_of_cuda_or_hip};
use crate::subject::Reading;

/// Words in the names of calls whose work may run beside the earlier work of its stream: graphs,
/// launches with attributes or flags, and batches of copies.
const CONCURRENT: [&str; 4] = ["Graph", "LaunchKernelEx", "hipExt", "Batch"];

/// Whether an operation is known to wait for all that was enqueued before it.
fn waits(reading: &Reading<'_>, operation: &Operation<'_>, call: Option<&Event>) -> bool {
    let call = call.map(|call| reading.trace.name(call.label));
    let is_plain = call.is_some_and(is_of_cuda_or_hip);
    let may_overlap = call.is_some_and(|call| CONCURRENT.iter().any(|word| call.contains(word)));
    !may_overlap && (is_plain || operation.standing == Standing::OnItsStream)
}

pub(super) fn check(
    reading: &Reading<'_>,
    process: &Process,
    links: &Links,
    operations: &[Operation<'_>],
    flaws: &mut Flaws,
) {
    let mut streams: IndexMap<u64, Vec<(&Operation<'_>, Option<&Event>)>> = IndexMap::default();
    for operation in operations.iter().filter(|operation| flaws.of(operation.id).is_none()) {
        let call = links.call(process, operation.id);
        let is_of_graph = operation.work.in_graph
            || call.is_some_and(|call| reading.trace.name(call.label).contains("Graph"));
        let is_stream = |&id: &u64| match operation.standing {
            Standing::OnItsStream => true,
            Standing::Unknown => id != 0,
            Standing::Astray | Standing::Reported => false,
        };
        if let Some(stream) = operation.work.stream.filter(is_stream).filter(|_| !is_of_graph) {
            streams.entry(stream).or_default().push((operation, call));
        }
    }
    let tolerance_ns = reading.profiler.device_limits().overlap + reading.trace.rounding;
    for stream in streams.values_mut() {
        stream.sort_by_key(|(operation, _)| (operation.event.start, operation.event.end));
        // Of the earlier ones, that which ends last.
        let mut running = stream[0].0;
        for pair in stream.windows(2) {
            let [(earlier, earlier_call), (own, call)] = *pair else { continue };
            running = if earlier.event.end >= running.event.end { earlier } else { running };
            let other = |other: &Operation<'_>| reading.trace.name(other.event.label).to_owned();
            let by_ns = running.event.end.min(own.event.end) - own.event.start;
            let is_same_call =
                own.work.correlation.is_some() && own.work.correlation == running.work.correlation;
            let was_launched_first =
                call.zip(earlier_call).is_some_and(|(own, earlier)| own.end < earlier.start);
            if by_ns > tolerance_ns && !is_same_call && waits(reading, own, call) {
                let detail = Detail::Overlaps { other: other(running), by_ns, tolerance_ns };
                flaws.add(own.id, Property::Stream, Cause::OverlapOnStream, Some(detail));
            } else if was_launched_first
                && own.event.start - earlier.event.start > tolerance_ns
                && waits(reading, earlier, earlier_call)
            {
                let detail = Detail::Overtakes { other: other(own) };
                flaws.add(earlier.id, Property::Stream, Cause::OutOfOrder, Some(detail));
            }
        }
    }
}
