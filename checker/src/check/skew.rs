//! Ranks in one file whose times are on different clocks.

use tracewitness_ledger::Header;

use super::Span;
use crate::collections::IndexMap;
use crate::model::Time;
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
}

/// Equal for ledgers whose times can be compared.
pub(crate) fn clock_of(header: &Header) -> (&str, &str) {
    (&header.clock, header.clock_id.as_ref().unwrap_or(&header.host))
}

/// Ranks that share a clock must need the same offset. Only a gap that the brackets prove counts.
pub(crate) fn check(parts: &[Part<'_>]) -> Option<Finding> {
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
    Some(Finding::error(Kind::ClockSkew, parts.iter().map(|part| part.events).sum(), message))
}
