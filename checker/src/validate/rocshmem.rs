//! What ROCm's rocSHMEM test asserts of rocprofv3's JSON and rocpd, on every rank.

use std::collections::BTreeSet;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use serde::Deserialize;
use serde_json::Value;
use tracewitness_ledger::Layer;

use crate::error::Error;
use crate::read::{Source, argument_value, input};
use tracewitness_report::{Cause, Finding};
use tracewitness_trace::{Argument, Format, Trace, Track};

const KINDS: [&str; 2] = ["ROCSHMEM_API", "ROCSHMEM_API_EXT"];
const OPERATIONS: [&str; 9] = [
    "putmem_on_stream",
    "quiet_on_stream",
    "getmem_on_stream",
    "putmem_signal_on_stream",
    "signal_wait_until_on_stream",
    "broadcastmem_on_stream",
    "alltoallmem_on_stream",
    "barrier_all_on_stream",
    "sync_all_on_stream",
];
/// rocSHMEM has these two after ROCm 10.0. A trace that lists them must have records of them.
const NEWER_OPERATIONS: [&str; 2] = ["signal_add_on_stream", "signal_set_on_stream"];
const OPERATION_COUNTS: [usize; 2] = [OPERATIONS.len(), OPERATIONS.len() + NEWER_OPERATIONS.len()];
const PUT: &str = OPERATIONS[0];
const PUT_ARGUMENTS: [&str; 5] = ["dest", "source", "nelems", "pe", "stream"];
const PUT_BYTES: i64 = 64;
const RECORD_KEYS: [&str; 9] = [
    "size",
    "kind",
    "operation",
    "correlation_id",
    "thread_id",
    "start_timestamp",
    "end_timestamp",
    "args",
    "retval",
];

/// One rank's file, which may not exist.
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    rank: Option<u32>,
    format: Format,
}

/// The given file and, if it lies in a directory `rank.N`, the same file of every other rank.
pub(crate) fn every_rank(path: &Path, format: Format) -> Result<Vec<Input>, Error> {
    path.metadata().map_err(Error::io(path))?;
    let rank_of =
        |dir: &Path| dir.file_name()?.to_str()?.strip_prefix("rank.")?.parse::<u32>().ok();
    let dir = crate::paths::real_dir(path);
    let Some((run, name)) = dir.parent().zip(path.file_name()).filter(|_| rank_of(&dir).is_some())
    else {
        return Ok(vec![Input { path: path.to_owned(), rank: None, format }]);
    };
    let dirs = run.read_dir().map_err(Error::io(run))?.flatten().map(|entry| entry.path());
    let input = |dir: PathBuf| {
        Some(Input {
            rank: Some(rank_of(&dir)?),
            path: crate::paths::for_display(&dir.join(name)),
            format,
        })
    };
    let mut inputs: Vec<Input> = dirs.filter_map(input).collect();
    inputs.sort_by_key(|input| input.rank);
    Ok(inputs)
}

impl Input {
    /// A file that is damaged is left to the general checks, which report it as malformed.
    pub(crate) fn check(&self) -> Result<Vec<Finding>, Error> {
        let finding = |cause| {
            Finding::new(cause, 1).at(self.rank, &self.path).about(Some(Layer::Shmem), None)
        };
        if !self.path.exists() {
            return Ok(vec![finding(Cause::FormatAbsent { format: self.format })]);
        }
        let source = Source {
            companions: Vec::new(),
            format: self.format,
            files: vec![self.path.clone()],
            doubtful: vec![self.path.clone()],
        };
        let trace = source.read(&ProgressBar::hidden())?;
        let mut faults = BTreeSet::new();
        if crate::subject::Loss::of(&trace).is_nothing() {
            calls(&trace, &mut faults);
            if self.format == Format::Rocprofv3Json {
                json_layout(&self.path, &mut faults)?;
            }
        }
        Ok(faults.into_iter().map(|failure| finding(Cause::RuleFailed { failure })).collect())
    }
}

/// What both formats must show.
fn calls(trace: &Trace, faults: &mut BTreeSet<String>) {
    let all = trace
        .processes
        .iter()
        .flat_map(|process| process.events.iter().map(move |event| (process, event)));
    let calls: Vec<_> =
        all.filter(|(_, event)| KINDS.contains(&trace.category(event.label))).collect();
    if calls.is_empty() {
        faults.insert("the trace holds no rocSHMEM record".into());
        return;
    }
    let named =
        |name: &'static str| calls.iter().filter(move |(_, event)| trace.name(event.label) == name);
    let listed = NEWER_OPERATIONS.into_iter().filter(|name| trace.texts.find(name).is_some());
    let absent: Vec<&str> =
        OPERATIONS.into_iter().chain(listed).filter(|name| named(name).next().is_none()).collect();
    if !absent.is_empty() {
        faults.insert(format!("there is no record of {}", absent.join(", ")));
    }
    for (process, event) in &calls {
        if !matches!(process.tracks[event.track], Track::Thread(1..=0x7fff_ffff)) {
            faults.insert("a rocSHMEM record has no positive thread id".into());
        }
        if event.start <= 0 || event.start >= event.end {
            faults.insert("a rocSHMEM record does not have 0 < start < end".into());
        }
    }
    if let Some((process, event)) = named(PUT).min_by_key(|(_, event)| event.start) {
        let find = |name: &str| {
            let is_named = |argument: &Argument| &trace.texts[argument.name] == name;
            process.arguments_of(event).iter().copied().find(is_named)
        };
        let absent: Vec<&str> =
            PUT_ARGUMENTS.into_iter().filter(|name| find(name).is_none()).collect();
        if !absent.is_empty() {
            faults.insert(format!("the first {PUT} lacks the arguments {}", absent.join(", ")));
        } else if find("nelems").and_then(|argument| argument.value) != Some(PUT_BYTES) {
            faults.insert(format!("the first {PUT} does not have nelems {PUT_BYTES}"));
        }
    }
}

#[derive(Deserialize)]
struct Root {
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: Vec<Process>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Process {
    strings: Strings,
    buffer_records: Records,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Strings {
    buffer_records: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Records {
    rocshmem_api: Vec<Value>,
}

/// The keys of the JSON's records, which the event model does not keep.
fn json_layout(path: &Path, faults: &mut BTreeSet<String>) -> Result<(), Error> {
    let root: Root =
        match serde_json::from_reader(BufReader::new(input::text(path, &ProgressBar::hidden())?)) {
            Ok(root) => root,
            Err(error) => {
                faults.insert(format!("the JSON does not have rocprofv3's layout: {error}"));
                return Ok(());
            }
        };
    for process in
        root.processes.iter().filter(|process| !process.buffer_records.rocshmem_api.is_empty())
    {
        let kinds = &process.strings.buffer_records;
        let listed = kinds
            .iter()
            .find(|kind| kind["kind"] == KINDS[0])
            .and_then(|kind| kind["operations"].as_array());
        if !listed.is_some_and(|operations| OPERATION_COUNTS.contains(&operations.len())) {
            faults.insert(format!(
                "the kind {} lists {} operations, not 9 or 11",
                KINDS[0],
                listed.map_or(0, Vec::len)
            ));
        }
        for record in &process.buffer_records.rocshmem_api {
            faults.extend(
                record_fault(record, kinds).map(|fault| format!("a rocSHMEM record {fault}")),
            );
        }
    }
    Ok(())
}

fn record_fault(record: &Value, kinds: &[Value]) -> Option<String> {
    if let Some(key) = RECORD_KEYS.into_iter().find(|key| record.get(key).is_none()) {
        return Some(format!("lacks the key {key}"));
    }
    let kind = record["kind"].as_u64().and_then(|kind| kinds.get(kind as usize));
    let is_triple =
        |argument: &Value| ["type", "name", "value"].iter().all(|key| argument.get(key).is_some());
    let size =
        record["size"].as_i64().or_else(|| argument_value(record["size"].as_str()?.as_bytes()));
    let fault = if size <= Some(0) {
        "has no positive size"
    } else if !kind.is_some_and(|kind| KINDS.iter().any(|known| kind["kind"] == *known)) {
        "is of another kind"
    } else if !record["args"]
        .as_array()
        .is_some_and(|list| !list.is_empty() && list.iter().all(is_triple))
    {
        "has no list of arguments with type, name and value"
    } else {
        return None;
    };
    Some(fault.to_owned())
}
