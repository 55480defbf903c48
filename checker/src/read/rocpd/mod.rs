//! rocpd, the SQLite database of rocprofv3 and rocprof-sys.
//!
//! The tables change between schema versions and the views keep their main columns, so this reads
//! views and probes for columns.

mod events;

use self::events::VIEWS;
use super::device::launch_of_totals;
use super::number::argument_value;
use super::sqlite::{Database, attempt};
use tracewitness_trace::collections::{HashMap, List, Sorted, TextId};
use tracewitness_trace::{
    Argument, Capabilities, Counter, DamageKind, Gpu, Position, Process, Trace, time,
};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { events: true, arguments: true, many_ranks: true, ..Capabilities::NONE };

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
