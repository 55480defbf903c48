//! What can be wrong with an event of which the ledger knows nothing.

use super::Subject;
use super::scope::Scope;
use crate::report::words::{self, counted, duration};
use crate::report::{Finding, Kind};
use crate::truth::NONE;

/// Events that end before they start.
pub(super) fn backwards(subject: &Subject<'_>, scope: &Scope) -> Option<Finding> {
    let events = subject.process.events.iter();
    let mut faulty = events.filter(|e| e.end < e.start && scope.names[e.label as usize] == NONE);
    let first = faulty.next()?;
    let (count, name) = (1 + faulty.count() as u64, subject.reading.trace.words(first.label).1);
    let message = format!(
        "rank {}: {} with an impossible time; the first, {}, ends {} before it starts",
        subject.header.rank,
        counted(count, "unwitnessed event"),
        words::name(name),
        duration(first.start - first.end),
    );
    Some(Finding::error(Kind::Time, count, message).about(None, (count == 1).then_some(name)))
}

/// Regions that never end.
pub(super) fn left_open(subject: &Subject<'_>, scope: &Scope) -> Option<Finding> {
    let open = subject
        .process
        .events
        .iter()
        .filter(|event| event.open && scope.names[event.label as usize] == NONE);
    let mut open = open.filter(|_| subject.excusable < u64::MAX);
    let name = subject.reading.trace.words(open.next()?.label).1;
    let count = 1 + open.count() as u64;
    let (rank, regions, first) =
        (subject.header.rank, counted(count, "unwitnessed region"), words::name(name));
    let message = format!("rank {rank}: {regions} left open; the first is {first}");
    Some(
        Finding::warning(Kind::Malformed, count, message).about(None, (count == 1).then_some(name)),
    )
}
