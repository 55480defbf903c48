//! A stream runs its work in the order of the launches, one at a time.

use bitcode::{Decode, Encode};
use tracewitness_report::{Cause, Detail, Property};
use tracewitness_trace::collections::{IndexSet, List};
use tracewitness_trace::{Event, Span};

use super::{Culprit, Flaws, Links, Operation, Standing, is_of_cuda_or_hip};
use crate::subject::Reading;

/// Words in the names of calls whose work may run beside the earlier work of its stream: launches
/// with attributes or flags, and batches of copies.
const CONCURRENT: [&str; 3] = ["LaunchKernelEx", "hipExt", "Batch"];

/// An operation on a stream.
#[derive(Clone, Copy, Encode, Decode)]
struct Queued {
    /// Streams are numbered as they appear.
    stream: usize,
    culprit: Culprit,
    correlation: Option<u64>,
    call: Option<Span>,
    /// It is known to wait for all that was enqueued before it.
    waits: bool,
}

impl Queued {
    fn event(&self) -> &Event {
        &self.culprit.1
    }
}

fn waits(reading: &Reading<'_>, operation: &Operation, call: Option<Event>) -> bool {
    let call = call.map(|call| reading.trace.name(call.label));
    let is_plain = call.is_some_and(is_of_cuda_or_hip);
    let may_overlap = call.is_some_and(|call| CONCURRENT.iter().any(|word| call.contains(word)));
    !may_overlap && (is_plain || operation.standing == Standing::OnItsStream)
}

pub(super) fn check(
    reading: &Reading<'_>,
    links: &Links,
    operations: impl Iterator<Item = Operation>,
    flaws: &mut Flaws,
) {
    let (mut streams, mut queued) = (IndexSet::default(), List::default());
    for operation in operations.filter(|operation| flaws.of(operation.id).is_none()) {
        let is_stream = |&id: &u64| match operation.standing {
            Standing::OnItsStream => true,
            Standing::Unknown => id != 0,
            Standing::Astray | Standing::Reported => false,
        };
        let work = &operation.work;
        if let Some(stream) =
            work.stream.filter(|id| is_stream(id) && !links.is_of_graph(reading, work))
        {
            let call = links.call(work);
            queued.push(Queued {
                stream: streams.insert_full(stream).0,
                culprit: operation.culprit(),
                correlation: work.correlation,
                call: call.map(|call| call.span()),
                waits: waits(reading, &operation, call),
            });
        }
    }
    queued.sort_by_key(|it| (it.stream, it.event().span()));
    let tolerance_ns = reading.profiler.device_limits().overlap + reading.trace.rounding;
    let name = |other: &Queued| reading.trace.name(other.event().label).to_owned();
    // Of the stream's earlier ones, that which ends last.
    let mut running = None::<Queued>;
    for (earlier, own) in queued.iter().zip(queued.iter().skip(1)) {
        if earlier.stream != own.stream {
            running = None;
            continue;
        }
        running.take_if(|running| earlier.event().end >= running.event().end);
        let running = running.get_or_insert(earlier);
        let by_ns = running.event().end.min(own.event().end) - own.event().start;
        let is_same_call = own.correlation.is_some() && own.correlation == running.correlation;
        let was_launched_first = own.call.zip(earlier.call).is_some_and(|(own, it)| own.1 < it.0);
        if by_ns > tolerance_ns && !is_same_call && own.waits {
            let detail = Detail::Overlaps { other: name(running), by_ns, tolerance_ns };
            flaws.add(own.culprit, Property::Stream, Cause::OverlapOnStream, Some(detail));
        } else if was_launched_first
            && own.event().start - earlier.event().start > tolerance_ns
            && earlier.waits
        {
            let detail = Detail::Overtakes { other: name(&own) };
            flaws.add(earlier.culprit, Property::Stream, Cause::OutOfOrder, Some(detail));
        }
    }
}
