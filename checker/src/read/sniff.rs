//! Telling what a file is from its first bytes, and from its name when those say nothing.

use std::io::Read;
use std::path::Path;

use indicatif::ProgressBar;
use memchr::memmem;
use wildmatch::WildMatch;

use tracewitness_ledger::text::decoder;
use tracewitness_trace::{DamageKind, Format};

use super::{agents, csv, input, perfetto, sqlite};
use crate::error::Error;

const HEAD_BYTES: u64 = 16 << 10;

/// The names that profilers give their files, without any `.gz`.
const NAMES: [(&str, Format); 13] = [
    ("*_results.json", Format::Rocprofv3Json),
    ("*_results.db", Format::Rocpd),
    ("rocpd*.db", Format::Rocpd),
    ("*_trace.csv", Format::Csv),
    ("*trace.json", Format::Chrome),
    ("*.otf2", Format::Otf2),
    ("*.pftrace", Format::Perfetto),
    ("*perfetto-trace*.proto", Format::Perfetto),
    ("merged.proto", Format::Perfetto),
    ("wall_clock*.json", Format::TimemoryJson),
    ("wall_clock*.txt", Format::TimemoryText),
    ("*.sqlite", Format::Nsys),
    ("*.nsys-rep", Format::NsysRep),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Ledger,
    Trace(Format),
    /// rocprofv3's list of processors, which holds no events.
    Agents,
    /// One of the checker's own, whatever its name.
    Report,
    /// A profiler's file that is known and not read, and what to call it.
    #[expect(dead_code)]
    Unread(&'static str),
    Other,
}

/// The first bytes. A stream that fails gives what it had: its reader will meet the fault again.
fn head(path: &Path) -> Result<Vec<u8>, Error> {
    let mut head = Vec::new();
    let _ = input::bytes(path, &ProgressBar::hidden())?.take(HEAD_BYTES).read_to_end(&mut head);
    Ok(head)
}

/// The kind and name of each processor in a file that is [`Content::Agents`].
pub(crate) fn agents(path: &Path) -> Result<Vec<(String, String)>, Error> {
    let mut text = Vec::new();
    let mut input = input::text(path, &ProgressBar::hidden())?.take(input::MAX_ITEM_BYTES as u64);
    input.read_to_end(&mut text).map_err(Error::io(path))?;
    Ok(agents::listed(text.trim_ascii_start()).unwrap_or_default())
}

pub(crate) fn content(path: &Path) -> Result<Content, Error> {
    Ok(classify(path, &head(path)?))
}

fn classify(path: &Path, head: &[u8]) -> Content {
    let format = if head.starts_with(b"SQLite format 3\0") {
        sqlite::flavour(path)
    } else if head.get(2..7) == Some(b"OTF2\0") {
        Some(Format::Otf2)
    } else if head.starts_with(b"NVIDIA Tegra Profiler Report") {
        Some(Format::NsysRep)
    } else if head.starts_with(b"Ftrace!\0") {
        Some(Format::UftraceData)
    } else if head.starts_with(b"PERFILE2") {
        Some(Format::PerfData)
    } else if perfetto::starts(head) {
        Some(Format::Perfetto)
    } else {
        let mut text = Vec::new();
        let _ = decoder(head).read_to_end(&mut text);
        return classify_text(text.trim_ascii_start());
    };
    format.map_or(Content::Other, Content::Trace)
}

fn classify_text(text: &[u8]) -> Content {
    // A key, not a word in some string: followed by a colon, and not inside escaped quotes.
    let value_of = |text: &[u8], key: &str| {
        let key = format!("\"{key}\"");
        memmem::find_iter(text, &key).find_map(|at| {
            let rest = text[at + key.len()..].trim_ascii_start().strip_prefix(b":")?;
            rest.trim_ascii_start().first().copied()
        })
    };
    let first_line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let object = text.starts_with(b"{");
    let opening = &text[..text.len().min(64)];
    if text.starts_with(b"{\"report\":") || text.starts_with(b"{\"summary\":") {
        return Content::Report;
    }
    Content::Trace(if object && value_of(opening, "rocprofiler-sdk-tool").is_some() {
        Format::Rocprofv3Json
    } else if object && value_of(opening, "linux-perf-json-version").is_some() {
        Format::PerfJson
    } else if object && value_of(opening, "timemory") == Some(b'{') {
        Format::TimemoryJson
    } else if object && value_of(first_line, "ledger").is_some_and(|byte| byte.is_ascii_digit()) {
        return Content::Ledger;
    } else if object && value_of(text, "rocprofiler-sdk-tool") == Some(b'[') {
        Format::Rocprofv3Json
    } else if object && value_of(text, "traceEvents").is_some()
        || text.starts_with(b"[") && value_of(text, "ph").is_some()
    {
        Format::Chrome
    } else if text.starts_with(b"|--") && memmem::find(text, b" LABEL ").is_some() {
        Format::TimemoryText
    } else if csv::has_header(text) {
        Format::Csv
    } else if agents::listed(text).is_some() {
        return Content::Agents;
    } else {
        return Content::Other;
    })
}

/// The file's name without any `.gz`.
pub(crate) fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(".gz").unwrap_or(&name).to_owned()
}

pub(crate) fn format_by_name(path: &Path) -> Option<Format> {
    let name = plain_name(path);
    NAMES.iter().find(|(pattern, _)| WildMatch::new(pattern).matches(&name)).map(|named| named.1)
}

pub(crate) fn named_like_a_ledger(path: &Path) -> bool {
    tracewitness_ledger::is_file_name(plain_name(path))
}

/// Why the file cannot be in this format, if its first bytes show that.
pub(crate) fn is_not(path: &Path, format: Format) -> Result<Option<DamageKind>, Error> {
    if format.conversion().is_some() {
        return Ok(None);
    }
    let head = head(path)?;
    let database = matches!(format, Format::Rocpd | Format::Nsys);
    if database && head.starts_with(b"SQLite format 3\0") {
        return Ok(None);
    }
    Ok(Some(match classify(path, &head) {
        Content::Trace(found) if found == format => return Ok(None),
        Content::Trace(found) => DamageKind::WrongFormat { expected: format, found: Some(found) },
        _ if head.is_empty() => DamageKind::EmptyFile,
        _ if head.iter().all(|&byte| byte == 0) => DamageKind::Zeros,
        _ if format == Format::Csv => csv::no_header(),
        _ => DamageKind::WrongFormat { expected: format, found: None },
    }))
}
