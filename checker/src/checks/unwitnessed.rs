//! What can be wrong with an event of which no ledger knows.

use tracewitness_profile::Clock;
use tracewitness_report::{Cause, Finding};
use tracewitness_trace::Event;

use crate::subject::Reading;

/// Events that end before they start.
pub(crate) fn backwards(
    reading: &Reading<'_>,
    events: impl Iterator<Item = Event>,
) -> Option<Finding> {
    let cause =
        |first, event: &Event| Cause::EndsBeforeStart { first, by_ns: event.start - event.end };
    finding(reading, events.filter(|event| event.end < event.start), cause)
}

/// Events at or before the zero of a clock that counts from the machine's boot.
pub(crate) fn before_boot(
    reading: &Reading<'_>,
    events: impl Iterator<Item = Event>,
) -> Option<Finding> {
    let since_boot = matches!(reading.profiler.clock, Clock::Boottime | Clock::Monotonic);
    let faulty = events.filter(|event| since_boot && event.start <= 0 && event.start <= event.end);
    finding(reading, faulty, |first, event| Cause::BeforeBoot { first, at_ns: event.start })
}

/// Regions that never end.
pub(crate) fn left_open(
    reading: &Reading<'_>,
    events: impl Iterator<Item = Event>,
) -> Option<Finding> {
    finding(reading, events.filter(|event| event.open), |first, _| Cause::LeftOpen { first })
}

/// One finding for all the faulty events. `cause` gets the first, and its name.
fn finding(
    reading: &Reading<'_>,
    mut faulty: impl Iterator<Item = Event>,
    cause: impl Fn(String, &Event) -> Cause,
) -> Option<Finding> {
    let first = faulty.next()?;
    let (count, alike) = faulty
        .fold((1, true), |(count, alike), event| (count + 1, alike && event.label == first.label));
    let name = reading.trace.name(first.label);
    let finding = Finding::new(cause(name.to_owned(), &first), count);
    Some(finding.about(reading.layers[first.label].filter(|_| alike), alike.then_some(name)))
}
