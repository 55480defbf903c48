//! rocpd, the SQLite database of rocprofv3 and rocprof-sys.
//!
//! The tables change between schema versions and the views keep their main columns, so this reads
//! views and probes for columns.

use serde::Deserialize;

use super::number::argument_value;
use super::rocprofv3_json::takes_message;
use super::sqlite::{Cells, Database, attempt};
use crate::collections::HashMap;
use crate::model::{Argument, Harm, Process, Thread, Trace, time};

/// A view of events.
struct View {
    name: &'static str,
    /// The view's inner joins silently drop rows of this table that refer to nothing.
    table: &'static str,
    /// The columns of start, end, thread or stream, and one more that depends on the view.
    columns: [&'static str; 4],
    on_device: bool,
}

const VIEWS: [View; 4] = [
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
];

pub(super) fn read(database: &Database, trace: &mut Trace) {
    if database.columns("regions").is_ok_and(|columns| columns.is_empty()) {
        trace.damaged(Harm::Unknown, "the database has no `regions` view", "its schema");
    }
    let mut reader = Reader::default();
    attempt(trace, "the view processes", |trace| reader.processes(database, trace));
    attempt(trace, "the view region_args", |trace| reader.arguments(database, trace));
    for view in &VIEWS {
        attempt(trace, &format!("the view {}", view.name), |trace| {
            reader.events(database, view, trace)
        });
    }
}

#[derive(Default)]
struct Reader {
    /// Node and pid to the process's index.
    processes: HashMap<(Option<i64>, Option<u64>), usize>,
    /// By the region's guid and id: a merged database repeats ids.
    arguments: HashMap<(u32, Option<i64>), Vec<Argument>>,
}

impl Reader {
    fn process(&mut self, node: Option<i64>, pid: Option<u64>, trace: &mut Trace) -> usize {
        *self.processes.entry((node, pid)).or_insert_with(|| {
            let same =
                trace.processes.iter().position(|process| node.is_none() && process.pid == pid);
            same.unwrap_or_else(|| {
                trace.processes.push(Process { pid, ..Process::default() });
                trace.processes.len() - 1
            })
        })
    }

    fn processes(&mut self, database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
        database.each_row("processes", &["nid", "pid", "hostname", "init", "fini"], |row| {
            let index = self.process(row.integer(0), row.id(1), trace);
            let lifetime = row.integer(3).map(time).zip(row.integer(4).map(time));
            trace.processes[index].host = row.text(2);
            trace.processes[index].lifetime =
                lifetime.filter(|(start, end)| 0 < *start && start < end);
        })
    }

    fn arguments(&mut self, database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
        // The view would walk every region to find that there is no argument.
        if database.count("rocpd_arg") == Ok(0) {
            return Ok(());
        }
        database.each_row("region_args", &["guid", "id", "name", "value"], |row| {
            let region = (trace.texts.add(row.bytes(0).unwrap_or_default()), row.integer(1));
            let name = trace.texts.add(row.bytes(2).unwrap_or_default());
            let value = row.integer(3).or_else(|| argument_value(row.bytes(3)?));
            self.arguments.entry(region).or_default().push(Argument { name, value });
        })
    }

    fn events(
        &mut self,
        database: &Database,
        view: &View,
        trace: &mut Trace,
    ) -> rusqlite::Result<()> {
        let mut columns = [&view.columns[..], &["category", "name", "nid", "pid"]].concat();
        let with_arguments = view.name == "regions" && !self.arguments.is_empty();
        if with_arguments {
            columns.extend(["guid", "id"]);
        }
        let mut rows = 0;
        database.each_row(view.name, &columns, |row| {
            rows += 1;
            let Some((process, event)) = self.event(row, view, trace) else {
                let what = "a row lacks its name or its times, or has invalid extdata";
                return trace.damaged(Harm::OneEvent, what, format!("row {rows} of {}", view.name));
            };
            if with_arguments {
                let region = (trace.texts.add(row.bytes(8).unwrap_or_default()), row.integer(9));
                trace.processes[process]
                    .attach(event, self.arguments.get(&region).map_or(&[], |a| a));
            }
        })?;
        // Periodic samples, such as a GPU's temperature, rightly have no thread to join with.
        let comparable = view.name != "samples" && !database.columns(view.table)?.is_empty();
        let stored = if comparable { database.count(view.table)? } else { 0 };
        for _ in rows..stored {
            let what = "a row refers to a thread, name or event that is not there";
            trace.damaged(Harm::OneEvent, what, format!("the table {}", view.table));
        }
        Ok(())
    }

    fn event(&mut self, row: Cells<'_>, view: &View, trace: &mut Trace) -> Option<(usize, usize)> {
        let (start, end) = (time(row.integer(0)?), time(row.integer(1)?));
        let (category, name) = (row.bytes(4).unwrap_or_default(), row.bytes(5));
        let label = if category.starts_with(b"MARKER_CORE") {
            let extdata = row.bytes(3).unwrap_or(b"{}");
            match message(extdata)? {
                Some(message) => trace.label(category, message),
                // An empty message leaves no key. A mark's own name is its category.
                None if name? == category || str::from_utf8(name?).is_ok_and(takes_message) => {
                    trace.label(category, "")
                }
                None => trace.label(category, name?),
            }
        } else {
            trace.label(category, name?)
        };
        let thread = match row.id(2) {
            Some(tid) if !view.on_device => Thread::Id(tid),
            stream => Thread::Anonymous(stream.unwrap_or(0)),
        };
        let index = self.process(row.integer(6), row.id(7), trace);
        let event = trace.processes[index].push(label, thread, start, end);
        if let Some(size) = row.integer(3).filter(|_| view.on_device) {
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
