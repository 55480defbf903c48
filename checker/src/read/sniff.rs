//! Telling what a file is from its first bytes, and from its name when those say nothing.

use std::io::Read;
use std::path::Path;

use indicatif::ProgressBar;
use memchr::memmem;
use wildmatch::WildMatch;

use tracewitness_ledger::text::decoder;
use tracewitness_trace::{DamageKind, Format};

use super::csv_tables::{self, Table};
use super::input::{self, MAX_ITEM_BYTES, Window};
use super::{chrome, counts, csv, perfetto, sqlite, unread};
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

/// Words in a database's schema. The first that is there says whose it is.
const SCHEMAS: [(&str, Content); 7] = [
    ("rocpd_api_ops", Content::Unread("a database of rocmProfileData")),
    ("rocpd_", Content::Trace(Format::Rocpd)),
    ("StringIds", Content::Trace(Format::Nsys)),
    ("NVTX_EVENTS", Content::Trace(Format::Nsys)),
    ("META_DATA_EXPORT", Content::Trace(Format::Nsys)),
    ("StringTable", Content::Unread("a database of nvprof")),
    ("\"BeginNs\"", Content::Unread("a database of the old rocprof")),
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
    Ok(csv_tables::agents(input::text(path, &ProgressBar::hidden())?))
}

pub(crate) fn content(path: &Path) -> Result<Content, Error> {
    Ok(classify(path, &head(path)?))
}

fn classify(path: &Path, head: &[u8]) -> Content {
    if head.starts_with(b"SQLite format 3\0") {
        return database(path).unwrap_or(Content::Other);
    } else if let Some(what) = unread::by_beginning(head) {
        return Content::Unread(what);
    }
    Content::Trace(if head.get(2..7) == Some(b"OTF2\0") {
        Format::Otf2
    } else if head.starts_with(b"NVIDIA Tegra Profiler Report") {
        Format::NsysRep
    } else if head.starts_with(b"Ftrace!\0") {
        Format::UftraceData
    } else if head.starts_with(b"PERFILE2") {
        Format::PerfData
    } else if perfetto::starts(head) {
        Format::Perfetto
    } else {
        let mut text = Vec::new();
        let _ = decoder(head).read_to_end(&mut text);
        let text = text.trim_ascii_start();
        // PyTorch lists the devices before the events, and a big machine has many.
        let has_late_events = || {
            let input = input::text(path, &ProgressBar::hidden());
            input.is_ok_and(|input| chrome::has_events(Box::new(input.take(MAX_ITEM_BYTES as u64))))
        };
        match classify_text(text) {
            Content::Other
                if text.starts_with(b"{")
                    && head.len() as u64 == HEAD_BYTES
                    && has_late_events() =>
            {
                Format::Chrome
            }
            Content::Other => {
                return unread::by_heading_or_name(text, &plain_name(path))
                    .map_or(Content::Other, Content::Unread);
            }
            // `rocprofv3 --output-config` writes the head of a trace, with no records.
            Content::Trace(Format::Rocprofv3Json) if plain_name(path).ends_with("_config.json") => {
                return Content::Other;
            }
            content => return content,
        }
    })
}

/// Whose database this is. One too damaged to say is judged by its name.
fn database(path: &Path) -> Option<Content> {
    let by_schema = |text: &[u8]| {
        SCHEMAS
            .iter()
            .find(|(word, _)| memmem::find(text, word.as_bytes()).is_some())
            .map(|known| known.1)
    };
    if !input::is_gzip(&mut input::open(path).ok()?).ok()? {
        return by_schema(sqlite::schema(path)?.as_bytes());
    }
    // To open it, all of it would have to be unpacked. The schema is plain text in its first pages.
    let mut window = Window::new(input::bytes(path, &ProgressBar::hidden()).ok()?);
    while window.grow() {
        if let Some(content) = by_schema(window.rest()) {
            return Some(content);
        }
        // The end may be the start of a word.
        window.take(window.rest().len().saturating_sub(64));
    }
    None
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
    } else if counts::starts(text) {
        Format::Counts
    } else if csv::has_header(text) {
        Format::Csv
    } else if let Some(table) = Table::of(text) {
        return match table {
            Table::Agents => Content::Agents,
            Table::Statistics => Content::Unread(unread::STATISTICS),
            Table::Counters => Content::Unread(unread::COUNTERS),
        };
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
