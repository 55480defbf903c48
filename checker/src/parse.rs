//! One file through its parser and no further, which is what the fuzzer needs.

use std::path::Path;

use indicatif::ProgressBar;
use tracewitness_trace::Format;

use crate::convert::mpip;
use crate::read::sniff::{self, Content};
use crate::read::{COUNTERS, STATISTICS, Source};
use crate::truth::Truth;

/// Parses a file as what its name says, or else its content. Whether it could be parsed.
pub fn parse(path: &Path) -> bool {
    let progress = ProgressBar::hidden();
    let content = if sniff::named_like_a_ledger(path) {
        Ok(Content::Ledger)
    } else {
        sniff::format_by_name(path)
            .map_or_else(|| sniff::content(path), |it| Ok(Content::Trace(it)))
    };
    let (own, none) = (vec![path.to_owned()], Vec::new());
    let (format, files, companions) = match content {
        Ok(Content::Ledger) => return Truth::load(path, &progress).is_ok(),
        Ok(Content::Trace(format)) => (format, own, none),
        Ok(Content::Agents | Content::Unread(STATISTICS | COUNTERS)) => (Format::Csv, none, own),
        _ => {
            return tracewitness_ledger::text::read(path)
                .is_ok_and(|it| mpip::convert(&it).is_ok());
        }
    };
    Source { format, files, doubtful: Vec::new(), companions }.read(&progress).is_ok()
}
