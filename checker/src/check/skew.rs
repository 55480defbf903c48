//! Ranks in one file whose times are on different clocks.

use tracewitness_ledger::Header;

use super::Span;
use crate::collections::IndexMap;
use crate::model::{Time, time};
use crate::report::timeline::{Axis, Bar, Mark, Row, Timeline};
use crate::report::words::duration;
use crate::report::{Finding, Kind};

/// Offsets closer than this are one clock.
const TOLERANCE: Time = 10_000;

/// One rank's part of a file.
pub(crate) struct Part<'a> {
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
pub(crate) fn check(parts: &[Part<'_>], with_timeline: bool) -> Option<Finding> {
    let mut clocks: IndexMap<_, Vec<&Part<'_>>> = IndexMap::default();
    parts.iter().for_each(|part| clocks.entry(clock_of(part.header)).or_default().push(part));
    let extremes = clocks.values().filter_map(|parts| {
        let behind = *parts.iter().max_by_key(|part| part.offset.0)?;
        let ahead = *parts.iter().min_by_key(|part| part.offset.1)?;
        Some((behind.offset.0.saturating_sub(ahead.offset.1), behind, ahead, parts))
    });
    let (gap, behind, ahead, parts) =
        extremes.max_by_key(|extreme| extreme.0).filter(|e| e.0 > TOLERANCE)?;
    let message = format!(
        "the clock of rank {} is {} behind that of rank {} in one trace, though both ran on {}",
        behind.header.rank,
        duration(gap),
        ahead.header.rank,
        behind.header.host,
    );
    let finding = Finding::error(Kind::ClockSkew, parts.iter().map(|p| p.events).sum(), message);
    Some(Finding { timeline: with_timeline.then(|| picture(behind, ahead, gap)), ..finding })
}

/// The two runs as they were, and as the trace has them once the one that is ahead is in place.
fn picture(behind: &Part<'_>, ahead: &Part<'_>, gap: Time) -> Timeline {
    let (origin, gap) = (behind.span.0.min(ahead.span.0), time(gap));
    let row = |side: &str, part: &Part<'_>, shift: Time| {
        let span = (part.span.0 - origin - shift, part.span.1 - origin - shift);
        let mark = if shift == 0 { Mark::Right } else { Mark::Wrong };
        let bars = vec![Bar::new("the whole run", span, mark)];
        Row { label: format!("{side}, rank {}", part.header.rank), bars }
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
