//! The kinds of file that are known to be safe once they are cleaned. All others are left out.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Serialize;
use tracewitness_checker::Input;
use tracewitness_trace::Format;
use wildmatch::WildMatch;

use super::beside;
use crate::stored::layout::{
    COMMANDS, JOB_EXIT, JOB_SCRIPT, JOB_STARTED, JUNIT, LOG, PAGE, RECORD, RUN, VERDICT,
};

/// What `launch` writes besides its JSON files. Outside a run, such a name could be anybody's.
const OF_LAUNCH: [&str; 7] =
    [COMMANDS, JOB_SCRIPT, JOB_STARTED, JOB_EXIT, JUNIT, "rules.*.json", "profiler.toml"];
/// Profilers' files that the checker does not read: a name, and a word that comes early in each.
const OF_PROFILERS: [(&str, &str); 11] = [
    ("*_config.json", "\"rocprofiler-sdk-tool\""),
    ("*metadata*.json", "\"rocprofiler-systems\""),
    ("*metadata*.json", "\"omnitrace\""),
    ("*functions*.json", "\"rocprofiler-systems\""),
    ("*functions*.json", "\"omnitrace\""),
    ("*.mpiP", "@ mpiP"),
    ("instrumented.txt", "StartAddress"),
    ("*_stats.csv", "\"Name\""),
    ("*_trace.csv", "\"Kind\""),
    ("*_counter_collection.csv", "\"Correlation_Id\""),
    ("*_agent_info.csv", "\"Node_Id\""),
];
const EARLY_BYTES: u64 = 256;

/// How a file is cleaned. In all of them the values of variables are masked afterwards.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// No part of it is meant for an environment.
    Plain,
    Ledger,
    /// Text in which JSON members may hold an environment.
    Text,
    /// One of `launch`'s JSON files, which say what a job's variables were.
    Stored,
    Log,
    Rocpd,
    Nsys,
    /// It is made again from cleaned files: a page, or a database's journal or write-ahead log.
    Derived,
}

/// Why a file is not in the bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Omission {
    Damaged,
    Opaque,
    Arguments,
    Unknown,
    Link,
}

impl Omission {
    pub(super) fn text(self) -> &'static str {
        match self {
            Self::Damaged => "too damaged to be cleaned",
            Self::Opaque => "in a profiler's own format, which cannot be cleaned",
            Self::Arguments => "the program's arguments cannot be masked in it",
            Self::Unknown => "not known to be safe",
            Self::Link => "a link that leads to no evidence",
        }
    }
}

pub(super) fn is_stored_by_launch(file: &Path) -> bool {
    [RUN, RECORD, VERDICT].iter().any(|name| file.ends_with(name))
}

impl Kind {
    pub(super) fn of(file: &Path, in_a_run: bool) -> Result<Self, Omission> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_called = |pattern: &str| WildMatch::new(pattern).matches(&name);
        let mut start = Vec::new();
        File::open(file)
            .and_then(|file| file.take(EARLY_BYTES).read_to_end(&mut start))
            .map_err(|_| Omission::Damaged)?;
        let start = String::from_utf8_lossy(&start);
        let database = ["-journal", "-wal", "-shm"].iter().find_map(|end| name.strip_suffix(end));
        if database.is_some_and(|name| file.with_file_name(name).is_file()) {
            return Ok(Self::Derived);
        }
        Ok(match Input::of(file) {
            _ if start.is_empty() => Self::Plain,
            _ if name == LOG => Self::Log,
            Some(Input::Ledger) => Self::Ledger,
            Some(Input::Agents) => Self::Plain,
            Some(Input::Trace(format)) => Self::of_trace(format)?,
            None if in_a_run && name == PAGE => Self::Derived,
            None if in_a_run && is_stored_by_launch(file) => Self::Stored,
            None if in_a_run && OF_LAUNCH.into_iter().any(is_called) => Self::Plain,
            None if is_in_otf2_archive(file) => Self::Plain,
            None if OF_PROFILERS.iter().any(|own| is_called(own.0) && start.contains(own.1)) => {
                Self::Text
            }
            None if start.starts_with("SQLite format 3") && name.ends_with("_results.db") => {
                return Err(Omission::Damaged);
            }
            None => return Err(Omission::Unknown),
        })
    }

    /// There is no default, so that a new format has to be looked at.
    fn of_trace(format: Format) -> Result<Self, Omission> {
        use Format::*;
        match format {
            Rocpd => Ok(Self::Rocpd),
            Nsys => Ok(Self::Nsys),
            Rocprofv3Json | Chrome | TimemoryJson | PerfJson => Ok(Self::Text),
            Otf2 | Perfetto | Csv | TimemoryText | Counts => Ok(Self::Plain),
            PerfData | NsysRep | UftraceData => Err(Omission::Opaque),
        }
    }
}

/// `NAME.otf2` has `NAME.def` beside it, and its locations' files in `NAME/`.
fn is_in_otf2_archive(file: &Path) -> bool {
    let is_located = || file.parent().is_some_and(|dir| beside(dir, ".otf2").is_file());
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("def") => file.with_extension("otf2").is_file() || is_located(),
        Some("evt") => is_located(),
        _ => false,
    }
}
