//! rocpd, the SQLite database of rocprofv3 and rocprof-sys.
//!
//! The tables change between schema versions and the views keep their main columns, so this reads
//! views and probes for columns.

use std::panic::resume_unwind;

use serde::Deserialize;

use super::device::{is_of_runtime_calls, launch, launch_of_totals};
use super::number::argument_value;
use super::rocprofv3_json::takes_message;
use super::sqlite::{Cells, Database, attempt};
use tracewitness_trace::collections::{HashMap, List, Sorted, TextId};
use tracewitness_trace::{
    Argument, Capabilities, Counter, DamageKind, EventId, Gpu, Position, Process, Trace, Track,
    Work, time,
};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { events: true, arguments: true, many_ranks: true, ..Capabilities::NONE };

/// Fewer rows than this do not pay for a thread and a connection.
const ROWS_PER_THREAD: i64 = 20_000;

/// A view of events.
struct View {
    name: &'static str,
    /// The view's inner joins silently drop rows of this table that refer to nothing.
    table: &'static str,
    /// The columns of start, end, thread or stream, and one more that depends on the view.
    columns: [&'static str; 4],
    on_device: bool,
}

/// What else the views of kernels and copies have.
const WORK: [&str; 9] = [
    "stack_id",
    "stream_id",
    "agent_abs_index",
    "grid_x",
    "grid_y",
    "grid_z",
    "workgroup_x",
    "workgroup_y",
    "workgroup_z",
];
const ALLOCATIONS: &str = "memory_allocations";
/// Where the columns that every view has end.
const MORE: usize = 8;

const VIEWS: [View; 5] = [
    View {
        name: "regions",
        table: "rocpd_region",
        columns: ["start", "end", "tid", "extdata"],
        on_device: false,
    },
    View {
        name: "samples",
        table: "rocpd_sample",
        columns: ["timestamp", "timestamp", "tid", "extdata"],
        on_device: false,
    },
    View {
        name: "kernels",
        table: "rocpd_kernel_dispatch",
        columns: ["start", "end", "stream_id|queue_id", "bytes"],
        on_device: true,
    },
    View {
        name: "memory_copies",
        table: "rocpd_memory_copy",
        columns: ["start", "end", "stream_id|queue_id", "size"],
        on_device: true,
    },
    View {
        name: ALLOCATIONS,
        table: "rocpd_memory_allocate",
        columns: ["start", "end", "stream_id|queue_id", "size"],
        on_device: true,
    },
];

pub(super) fn read(database: &Database, trace: &mut Trace) {
    if database.columns("regions").is_ok_and(|columns| columns.is_empty()) {
        trace.damaged(DamageKind::absent("the view `regions`"), Position::Whole);
    }
    let (mut processes, mut arguments) = (Processes::default(), List::default());
    attempt(trace, "the view processes", |trace| processes.read(database, trace));
    attempt(trace, "the view region_args", |trace| read_arguments(database, &mut arguments, trace));
    let arguments = Arguments::new(arguments);
    for view in &VIEWS {
        attempt(trace, &format!("the view {}", view.name), |trace| {
            view.read(database, &arguments, (&mut processes, trace))
        });
    }
    attempt(trace, "its agents", |trace| read_gpus(database, trace));
    attempt(trace, "the view counters_collection", |trace| read_counters(database, trace));
    for table in database.tables().unwrap_or_default() {
        let is_read = table == "rocpd_pmc_event" && !trace.counters.is_empty();
        if holds_other_records(&table) && !is_read && database.has_rows(&table) {
            trace.not_read(&format!("table {table}"));
        }
    }
}

fn read_gpus(database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
    database.each_row("rocpd_info_agent", &["type", "absolute_index", "extdata"], |row| {
        if let Some(id) = row.id(1).filter(|_| row.bytes(0) == Some(b"GPU")) {
            let more = row.bytes(2).and_then(|text| serde_json::from_slice(text).ok());
            let wave_size =
                more.and_then(|more: serde_json::Value| more["wave_front_size"].as_u64());
            trace.devices.gpus.push(Gpu { ids: vec![id], wave_size });
        }
    })
}

fn read_counters(database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
    if !database.has_rows("rocpd_kernel_dispatch") || !database.has_rows("rocpd_pmc_event") {
        return Ok(());
    }
    let columns =
        ["counter_name", "value", "kernel_name", "agent_abs_index", "grid_size", "workgroup_size"];
    database.each_row("counters_collection", &columns, |row| {
        let (Some(name), Some(value)) = (row.bytes(0), row.real(1)) else { return };
        let [name, kernel] = [name, row.bytes(2).unwrap_or_default()].map(|t| trace.texts.add(t));
        let launch = launch_of_totals(row.id(4), row.id(5));
        trace.counters.push(Counter { name, value, kernel, device: row.id(3), launch });
    })
}

/// Each table has a view without the suffix of digits, which stands for it here.
fn holds_other_records(table: &str) -> bool {
    const DESCRIPTIONS: [&str; 9] = [
        "info_",
        "metadata",
        "string",
        "track",
        "event",
        "arg",
        "timestamp",
        "call_stack",
        "line_info",
    ];
    table.strip_prefix("rocpd_").is_some_and(|kind| {
        !kind.contains(|c: char| c.is_ascii_digit())
            && !DESCRIPTIONS.iter().any(|start| kind.starts_with(start))
            && VIEWS.iter().all(|view| view.table != table)
    })
}

/// The processes of a trace, by node and pid.
#[derive(Default)]
struct Processes {
    indices: HashMap<ProcessKey, usize>,
    last: Option<(ProcessKey, usize)>,
}

type ProcessKey = (Option<i64>, Option<u64>);

impl Processes {
    #[inline]
    fn index(&mut self, key @ (node, pid): ProcessKey, trace: &mut Trace) -> usize {
        if let Some((_, index)) = self.last.filter(|last| last.0 == key) {
            return index;
        }
        let index = *self.indices.entry(key).or_insert_with(|| {
            if node.is_none() {
                return trace.process_index(pid);
            }
            trace.processes.push(Process::new(pid));
            trace.processes.len() - 1
        });
        self.last.insert((key, index)).1
    }

    fn read(&mut self, database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
        database.each_row("processes", &["nid", "pid", "hostname", "init", "fini"], |row| {
            let index = self.index((row.integer(0), row.id(1)), trace);
            let lifetime = row.integer(3).map(time).zip(row.integer(4).map(time));
            trace.processes[index].host = row.text(2);
            trace.processes[index].lifetime =
                lifetime.filter(|(start, end)| 0 < *start && start < end);
        })
    }

    fn absorb(&mut self, (theirs, fork): (Self, Trace), trace: &mut Trace) {
        let mut keys: Vec<_> = theirs.indices.into_iter().collect();
        // Of two keys for one process, the one that names its node is kept.
        keys.sort_by_key(|&(key, index)| (index, key.0.is_none()));
        keys.dedup_by_key(|key| key.1);
        let targets: Vec<usize> = keys.into_iter().map(|(key, _)| self.index(key, trace)).collect();
        trace.join(fork, &targets);
    }
}

/// By the region's guid and id: a merged database repeats ids.
type Region = (TextId, Option<i64>);
type Arguments = Sorted<Region, Argument>;

fn read_arguments(
    database: &Database,
    arguments: &mut List<(Region, Argument)>,
    trace: &mut Trace,
) -> rusqlite::Result<()> {
    // The view would walk every region to find that there is no argument.
    if database.count("rocpd_arg") == Ok(0) {
        return Ok(());
    }
    database.each_row("region_args", &["guid", "id", "name", "value"], |row| {
        let region = (trace.texts.add(row.bytes(0).unwrap_or_default()), row.integer(1));
        let name = trace.texts.add(row.bytes(2).unwrap_or_default());
        let value = row.integer(3).or_else(|| argument_value(row.bytes(3)?));
        arguments.push((region, Argument { name, value }));
    })
}

impl View {
    fn read(
        &self,
        database: &Database,
        arguments: &Arguments,
        (processes, trace): (&mut Processes, &mut Trace),
    ) -> rusqlite::Result<()> {
        // Periodic samples, such as a GPU's temperature, rightly have no thread to join with.
        let comparable = self.name != "samples" && !database.columns(self.table)?.is_empty();
        let stored = if comparable { database.count(self.table) } else { Ok(0) };
        let clauses = self.clauses(database, *stored.as_ref().unwrap_or(&0));
        let rows = std::thread::scope(|scope| {
            let mut others = Vec::new();
            for clause in &clauses[1..] {
                let (database, mut own) = (database.again()?, (Processes::default(), trace.fork()));
                others.push(scope.spawn(move || {
                    (self.rows(&database, clause, arguments, (&mut own.0, &mut own.1)), own)
                }));
            }
            let mut total = self.rows(database, &clauses[0], arguments, (processes, trace));
            for other in others {
                let (rows, own) = other.join().unwrap_or_else(|panic| resume_unwind(panic));
                processes.absorb(own, trace);
                total = total.and_then(|total| Ok(total + rows?));
            }
            total
        })?;
        for _ in rows..stored? {
            let at = Position::part(format!("the table {}", self.table));
            trace.damaged(DamageKind::dangling("a thread, name or event"), at);
        }
        Ok(())
    }

    /// Clauses that divide the rows among threads. The joins of a view take most of a read's time.
    fn clauses(&self, database: &Database, stored: i64) -> Vec<String> {
        let threads = (stored / ROWS_PER_THREAD).min(rayon::current_num_threads() as i64);
        let has_id = || database.columns(self.name).is_ok_and(|all| all.iter().any(|c| c == "id"));
        if threads < 2 || !has_id() {
            return vec![String::new()];
        }
        // Ids count up from 1. If they do not, the parts are just uneven.
        let edge = |part: i64| part * (stored / threads);
        let clause = |part: i64| match part {
            0 => format!(" WHERE id < {}", edge(1)),
            _ if part == threads - 1 => format!(" WHERE id >= {}", edge(part)),
            _ => format!(" WHERE id >= {} AND id < {}", edge(part), edge(part + 1)),
        };
        (0..threads).map(clause).collect()
    }

    /// Adds the rows that a clause selects, and gives their number.
    fn rows(
        &self,
        database: &Database,
        clause: &str,
        arguments: &Arguments,
        (processes, trace): (&mut Processes, &mut Trace),
    ) -> rusqlite::Result<i64> {
        let mut columns = [&self.columns[..], &["category", "name|type", "nid", "pid"]].concat();
        let with_arguments = self.name == "regions" && !arguments.pairs().is_empty();
        let with_work = self.on_device && self.name != ALLOCATIONS;
        let with_calls = self.name == "regions"
            && ["rocpd_kernel_dispatch", "rocpd_memory_copy"].iter().any(|t| database.has_rows(t));
        if with_work {
            columns.extend(WORK);
        } else if with_arguments || with_calls {
            columns.extend(["stack_id", "guid", "id"]);
        }
        let mut rows = 0;
        database.each_row_of(self.name, clause, &columns, |row| {
            rows += 1;
            let Some((process, event)) = self.event(row, processes, trace) else {
                let kind = DamageKind::incomplete("a row", "its name, its times or valid extdata");
                let at = Position::Row(rows as u64).within(format!("{}{clause}", self.name));
                return trace.damaged(kind, at);
            };
            if with_work {
                let [correlation, stream, device, sizes @ ..] =
                    std::array::from_fn::<_, { WORK.len() }, _>(|column| row.id(MORE + column));
                let work =
                    Work { correlation, stream, device, launch: launch(sizes), in_graph: false };
                trace.processes[process].add_work(event, work);
            } else if with_calls && row.bytes(4).is_some_and(is_of_runtime_calls) {
                trace.processes[process].runtime_calls.extend(row.id(MORE).map(|id| (event, id)));
            }
            if with_arguments {
                let guid = trace.texts.add(row.bytes(MORE + 1).unwrap_or_default());
                let region = (guid, row.integer(MORE + 2));
                trace.processes[process].attach(event, &Vec::from_iter(arguments.values(region)));
            }
        })?;
        Ok(rows)
    }

    fn event(
        &self,
        row: Cells<'_>,
        processes: &mut Processes,
        trace: &mut Trace,
    ) -> Option<(usize, EventId)> {
        let (start, end) = (time(row.integer(0)?), time(row.integer(1)?));
        let (category, name) = (row.bytes(4).unwrap_or_default(), || row.bytes(5));
        let label = if category.starts_with(b"MARKER_CORE") {
            let extdata = row.bytes(3).unwrap_or(b"{}");
            match message(extdata)? {
                Some(message) => trace.label(category, message),
                // An empty message leaves no key. A mark's own name is its category.
                None if name()? == category || str::from_utf8(name()?).is_ok_and(takes_message) => {
                    trace.label(category, "")
                }
                None => trace.label(category, name()?),
            }
        } else {
            trace.label(category, name()?)
        };
        let track = match row.id(2) {
            id if self.on_device => Track::Stream { device: None, id: id.unwrap_or(0) },
            tid => tid.map_or(Track::Numbered(0), Track::Thread),
        };
        let index = processes.index((row.integer(6), row.id(7)), trace);
        let event = trace.process_at(index).push(label, track, start, end);
        if let Some(size) = self.on_device.then(|| row.integer(3)).flatten() {
            let bytes = Argument { name: trace.texts.add("bytes"), value: Some(size) };
            trace.processes[index].attach(event, &[bytes]);
        }
        Some((index, event))
    }
}

/// A marker's message in its `extdata`; the outer `None` if that is not JSON.
#[inline]
fn message(extdata: &[u8]) -> Option<Option<std::borrow::Cow<'_, [u8]>>> {
    #[derive(Deserialize)]
    struct Extdata {
        message: Option<String>,
    }

    let plain = extdata.strip_prefix(b"{\"message\":\"").and_then(|rest| rest.strip_suffix(b"\"}"));
    if let Some(plain) =
        plain.filter(|text| !text.iter().any(|&byte| byte == b'"' || byte == b'\\'))
    {
        return Some(Some(plain.into()));
    }
    let extdata: Extdata = serde_json::from_str(&String::from_utf8_lossy(extdata)).ok()?;
    Some(extdata.message.map(|message| message.into_bytes().into()))
}
