//! Ranks in one file whose times are on different clocks.

use tracewitness_ledger::Header;
use tracewitness_report::timeline::{Axis, Bar, Mark, Row, Timeline};
use tracewitness_report::{Cause, Finding};
use tracewitness_trace::collections::IndexMap;
use tracewitness_trace::{Span, Time, time};

/// Offsets closer than this are one clock.
const TOLERANCE: Time = 10_000;

/// One rank of a file, with the offset that was fitted for it.
pub(crate) struct FittedRank<'a> {
    pub(crate) header: &'a Header,
    /// The bounds of its fitted offset.
    pub(crate) offset: Span,
    pub(crate) events: u64,
    /// Its run, on the ledger's clock.
    pub(crate) span: Span,
}

/// Equal for ledgers whose times can be compared.
pub(crate) fn clock_of(header: &Header) -> (&str, &str) {
    (&header.clock, header.clock_id.as_ref().unwrap_or(&header.host))
}

/// Ranks that share a clock must need the same offset. Only a gap that the brackets prove counts.
pub(crate) fn check(ranks: &[FittedRank<'_>], with_timeline: bool) -> Option<Finding> {
    let mut clocks: IndexMap<_, Vec<&FittedRank<'_>>> = IndexMap::default();
    ranks.iter().for_each(|rank| clocks.entry(clock_of(rank.header)).or_default().push(rank));
    let extremes = clocks.values().filter_map(|ranks| {
        let behind = *ranks.iter().max_by_key(|rank| rank.offset.0)?;
        let ahead = *ranks.iter().min_by_key(|rank| rank.offset.1)?;
        Some((behind.offset.0.saturating_sub(ahead.offset.1), behind, ahead, ranks))
    });
    let (gap, behind, ahead, ranks) =
        extremes.max_by_key(|extreme| extreme.0).filter(|e| e.0 > TOLERANCE)?;
    let cause = Cause::RanksOffset {
        behind: behind.header.rank,
        ahead: ahead.header.rank,
        gap_ns: gap,
        tolerance_ns: TOLERANCE,
        host: behind.header.host.clone(),
    };
    let finding = Finding::new(cause, ranks.iter().map(|rank| rank.events).sum());
    Some(Finding { timeline: with_timeline.then(|| picture(behind, ahead, gap).into()), ..finding })
}

/// The two runs as they were, and as the trace has them once the one that is ahead is in place.
fn picture(behind: &FittedRank<'_>, ahead: &FittedRank<'_>, gap: Time) -> Timeline {
    let (origin, gap) = (behind.span.0.min(ahead.span.0), time(gap));
    let row = |side: &str, rank: &FittedRank<'_>, shift: Time| {
        let span = (rank.span.0 - origin - shift, rank.span.1 - origin - shift);
        let mark = if shift == 0 { Mark::Right } else { Mark::Wrong };
        let bars = vec![Bar::new("the whole run", span, mark)];
        Row { label: format!("{side}, rank {}", rank.header.rank), bars }
    };
    let rows = vec![
        row("ledger", ahead, 0),
        row("ledger", behind, 0),
        row("trace", ahead, 0),
        row("trace", behind, gap),
    ];
    let window = (rows[3].bars[0].start.min(0), behind.span.1.max(ahead.span.1) - origin);
    Timeline { axis: Axis::Nanoseconds, window, rows, spread: Vec::new() }
}
