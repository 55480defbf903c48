//! The SQLite export of Nsight Systems. A table exists only if it has rows.

mod device;
mod messages;
mod session;

use self::messages::{Call, Messages, Row};
pub(crate) use self::session::identity;
use crate::read::sqlite::{Cells, Database, attempt};
use tracewitness_trace::collections::{HashMap, List, Recent, Sorted, TextId, Texts};
use tracewitness_trace::{
    Argument, Capabilities, DamageKind, EventId, LabelId, Position, Time, Trace, Track, time,
};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { events: true, arguments: true, many_ranks: true, ..Capabilities::NONE };

const NVTX: &str = "NVTX_EVENTS";
const P2P: &str = "MPI_P2P_EVENTS";
const TASKS: &str = "OPENMP_EVENT_KIND_TASK";
const EXPLICIT_TASK: i64 = 4;
const CUPTI: &str = "CUPTI_ACTIVITY_KIND_";
const COPIES: &str = "CUPTI_ACTIVITY_KIND_MEMCPY";

// Values of `eventType`.
const NVTX_MARK: i64 = 34;
const NVTX_PUSH_POP: i64 = 59;
const NVTX_START_END: i64 = 60;
const NVTX_DOMAIN: i64 = 75;

/// Columns that hold arguments, with the names that they get.
const ARGUMENTS: [(&str, &str); 6] = [
    ("commHandle", "comm"),
    ("remoteRank", "peer"),
    ("rootRank", "root"),
    ("tag", "tag"),
    ("size|bytes", "bytes"),
    ("recvSize", "received"),
];

/// Names of `copyKind`, from CUPTI.
const COPY_KINDS: [&str; 14] = [
    "UNKNOWN", "HTOD", "DTOH", "HTOA", "ATOH", "ATOA", "ATOD", "DTOA", "DTOD", "HTOH", "PTOP",
    "UVM_HTOD", "UVM_DTOH", "UVM_DTOD",
];

/// From this kind on, a copy is a migration of managed memory, which no call launches.
const FIRST_MIGRATION: u64 = 11;

/// A global id packs the pid into bits 24 to 47 and the thread id below.
fn split(global: u64) -> (u64, u64) {
    (global >> 24 & 0xff_ffff, global & 0xff_ffff)
}

fn holds_events(table: &str) -> bool {
    let cupti = ["KERNEL", "CONCURRENT_KERNEL", "MEMCPY", "RUNTIME", "DRIVER"];
    table.starts_with("MPI_") && table.ends_with("_EVENTS")
        || table.starts_with("OPENMP_EVENT_KIND_")
        || table.strip_prefix(CUPTI).is_some_and(|kind| cupti.contains(&kind))
}

/// Whether a table has rows with times, and is neither read nor the profiler's account of itself.
fn holds_other_records(database: &Database, table: &str) -> bool {
    let is_timed = |columns: Vec<String>| columns.iter().any(|c| c == "start" || c == "timestamp");
    !holds_events(table)
        && ![NVTX, "MPI_COMMUNICATORS", "DIAGNOSTIC_EVENT", device::MEMORY].contains(&table)
        && !table.ends_with("_OVERHEAD")
        && !table.starts_with("TARGET_INFO")
        && database.columns(table).is_ok_and(is_timed)
        && database.has_rows(table)
}

pub(super) fn read(database: &Database, trace: &mut Trace) {
    let mut reader = Reader::default();
    let tables = database.tables().unwrap_or_default();
    if !tables.iter().any(|table| table == "StringIds") {
        trace.damaged(DamageKind::absent("the table StringIds"), Position::Whole);
    }
    attempt(trace, "the table StringIds", |trace| {
        database.each_row("StringIds", &["id", "value"], |row| {
            let name = row.bytes(1).map(|text| Name::new(text, &mut trace.texts));
            reader.strings.extend(row.integer(0).zip(name));
        })
    });
    attempt(trace, "its session", |trace| session::begin(database, trace));
    attempt(trace, "its MPI ranks", |trace| identities(database, trace));
    reader.messages.has_other_communicators =
        database.count("MPI_COMMUNICATORS") != database.count("MPI_RANKS");
    attempt(trace, "its version and options", |trace| session::read(database, trace));
    attempt(trace, TASKS, |_| reader.interruptions(database));
    for table in tables.iter().filter(|table| holds_events(table)) {
        attempt(trace, &format!("the table {table}"), |trace| {
            reader.events(database, table, trace)
        });
    }
    attempt(trace, "the table NVTX_EVENTS", |trace| reader.nvtx(database, trace));
    attempt(trace, "its GPUs", |trace| device::gpus(database, trace));
    attempt(trace, "its allocations", |trace| device::allocations(database, trace));
    for table in tables.iter().filter(|table| holds_other_records(database, table)) {
        trace.not_read(&format!("table {table}"));
    }
    // An export without events says only here whose it is.
    if trace.processes.is_empty() {
        attempt(trace, "the table PROFILER_OVERHEAD", |trace| {
            database.each_row("PROFILER_OVERHEAD", &["globalTid"], |row| {
                row.id(0).into_iter().for_each(|global| _ = trace.process(Some(split(global).0)));
            })
        });
    }
    // A message may have its other end between two sessions.
    if trace.sessions.len() > 1 {
        trace.processes.iter_mut().for_each(|process| process.messages = None);
    }
    if let Some(host) = attempt(trace, "its host name", |_| session::host(database)) {
        trace.processes.iter_mut().for_each(|process| process.host.clone_from(&host));
    }
}

fn identities(database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
    database.each_row("MPI_RANKS", &["globalTid", "rank"], |row| {
        let process = trace.process(row.id(0).map(|global| split(global).0));
        process.rank = row.integer(1).and_then(|rank| rank.try_into().ok());
        process.messages = Some(List::default());
    })?;
    database.each_row("MPI_COMMUNICATORS", &["rank", "commHandle", "parentHandle"], |row| {
        let ranked = trace.processes.iter_mut().filter(|p| p.rank.map(i64::from) == row.integer(0));
        for process in ranked.filter(|_| row.integer(2).unwrap_or(0) == 0) {
            process.world = process.world.or(row.integer(1));
        }
    })
}

/// A string, with what it means as the name of an event.
#[derive(Clone, Copy)]
struct Name {
    text: TextId,
    call: Option<Call>,
    /// A call on several requests or in both directions has a row for each.
    is_compound: bool,
}

impl Name {
    fn new(text: &[u8], texts: &mut Texts) -> Self {
        let many = ["MPI_Waitall", "MPI_Waitsome", "MPI_Testall", "MPI_Testsome", "MPI_Startall"];
        let text = texts.add(text);
        let call = Call::named(&texts[text]);
        Self { text, call, is_compound: call == Some(Call::Both) || many.contains(&&texts[text]) }
    }
}

/// A table of events.
struct Table {
    category: TextId,
    has_messages: bool,
    has_copies: bool,
    is_cupti: bool,
}

#[derive(Default)]
struct Reader {
    strings: HashMap<i64, Name>,
    messages: Messages,
    /// Those that have had a row, by thread, start and name.
    compound_calls: Recent<(u64, Time, TextId), ()>,
    /// The threads and times at which OpenMP's explicit tasks start. What a task interrupts has a
    /// row for each piece.
    interruptions: Sorted<(Time, u64), ()>,
    /// Events that will go on in a later row, by thread, label and task.
    interrupted: HashMap<(u64, LabelId, Option<i64>), EventId>,
}

impl Reader {
    fn string(&self, id: Option<i64>) -> Option<&Name> {
        self.strings.get(&id?)
    }

    fn interruptions(&mut self, database: &Database) -> rusqlite::Result<()> {
        let mut starts = List::default();
        let read = database.each_row(TASKS, &["globalTid", "start", "kind"], |row| {
            let start = row.integer(1).map(time).zip(row.id(0));
            starts.extend(start.filter(|_| row.integer(2) == Some(EXPLICIT_TASK)).map(|s| (s, ())));
        });
        self.interruptions = Sorted::new(starts);
        read
    }

    fn events(
        &mut self,
        database: &Database,
        table: &str,
        trace: &mut Trace,
    ) -> rusqlite::Result<()> {
        let name = "textId|nameId|demangledName|shortName|copyKind";
        let mut columns = vec!["start", "end", "globalTid|globalPid", name, "streamId"];
        columns.extend(ARGUMENTS.map(|argument| argument.0));
        columns.extend(["taskId", "deviceId"]);
        let own = Table {
            category: trace.texts.add(table),
            has_messages: table == P2P,
            has_copies: table == COPIES,
            is_cupti: table.starts_with(CUPTI),
        };
        if own.is_cupti {
            columns.extend(device::COLUMNS);
        }
        let in_pieces = table.starts_with("OPENMP") && !self.interruptions.pairs().is_empty();
        let order = if in_pieces { " ORDER BY start" } else { "" };
        let mut arguments =
            ARGUMENTS.map(|(_, name)| Argument { name: trace.texts.add(name), value: None });
        let (names, mut rows) = (arguments.map(|argument| argument.name), 0);
        database.each_row_of(table, order, &columns, |row| {
            rows += 1;
            let mut count = 0;
            for (&name, column) in names.iter().zip(5..) {
                // A message has a place for each of its arguments. Other rows have just those they need.
                let value = row.integer(column);
                arguments[count] = Argument { name, value };
                count += usize::from(own.has_messages || value.is_some());
            }
            if self.event(row, &own, &arguments[..count], trace).is_none() {
                let kind = DamageKind::incomplete("a row", "its name, its thread or its start");
                trace.damaged(kind, Position::Row(rows).within(table));
            }
        })
    }

    #[inline(always)]
    fn event(
        &mut self,
        row: Cells<'_>,
        table: &Table,
        arguments: &[Argument],
        trace: &mut Trace,
    ) -> Option<()> {
        let (start, global) = (time(row.integer(0)?), row.id(2)?);
        let Name { text, call, is_compound } = if table.has_copies {
            let kind = COPY_KINDS.get(row.id(3)? as usize).unwrap_or(&COPY_KINDS[0]);
            Name::new(format!("CUDA_MEMCPY_KIND_{kind}").as_bytes(), &mut trace.texts)
        } else {
            *self.string(row.integer(3))?
        };
        let repeated =
            is_compound && self.compound_calls.insert((global, start, text), ()).is_some();
        let (label, (pid, tid)) = (trace.label_of(table.category, text), split(global));
        let process = trace.process(Some(pid));
        if table.has_messages {
            let [comm, peer, tag] = [0, 1, 3].map(|place| arguments[place].value);
            self.messages.add(process, call, &Row { thread: global, start, comm, peer, tag });
        }
        if !repeated {
            let track =
                row.id(4).map_or(Track::Thread(tid), |id| Track::Stream { device: row.id(12), id });
            let (given_end, task) = (row.integer(1), (global, label, row.integer(11)));
            let end = given_end.map_or(start, time);
            let resumed = task.2.and_then(|_| self.interrupted.remove(&task));
            let event = resumed.unwrap_or_else(|| process.push(label, track, start, end));
            let stored = process.events.get_mut(event);
            (stored.end, stored.open) = (end, given_end.is_none());
            if task.2.is_some() && self.interruptions.get((end, global)).is_some() {
                self.interrupted.insert(task, event);
            }
            process.attach(event, if call == Some(Call::Both) { &[] } else { arguments });
            if table.is_cupti {
                let is_migration = table.has_copies && row.id(3) >= Some(FIRST_MIGRATION);
                device::note(row, 13, event, is_migration, process);
            }
        }
        Some(())
    }

    /// OpenSHMEM calls, and MPI calls that are not in MPI's own tables, are ranges in a domain of
    /// that name. A range's category is its domain, or the table for the default domain.
    fn nvtx(&self, database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
        let columns = [
            "start",
            "end",
            "globalTid",
            "eventType",
            "domainId",
            "text",
            "textId",
            "endGlobalTid",
        ];
        let name = |row: Cells<'_>, trace: &mut Trace| {
            row.bytes(5)
                .map(|text| trace.texts.add(text))
                .or_else(|| Some(self.string(row.integer(6))?.text))
        };
        // Finding them takes a pass over the table, so it waits until a range is in one.
        let mut domains = None;
        let read_domains = |trace: &mut Trace| -> rusqlite::Result<_> {
            let (mut domains, clause) =
                (HashMap::default(), format!(" WHERE eventType = {NVTX_DOMAIN}"));
            database.each_row_of(NVTX, &clause, &columns, |row| {
                let domain = (row.id(2).map(|global| split(global).0), row.integer(4));
                domains.extend(name(row, trace).map(|name| (domain, name)));
            })?;
            Ok(domains)
        };
        let (default, empty, mut rows) = (trace.texts.add(NVTX), trace.texts.add(""), 0);
        database.each_row(NVTX, &columns, |row| {
            rows += 1;
            let kind = row.integer(3);
            let is_range = matches!(kind, Some(NVTX_PUSH_POP | NVTX_START_END));
            if !is_range && kind != Some(NVTX_MARK) {
                return;
            }
            let (Some(start), Some((pid, tid))) = (row.integer(0).map(time), row.id(2).map(split))
            else {
                let kind = DamageKind::incomplete("a row", "its thread or its start");
                return trace.damaged(kind, Position::Row(rows).within(NVTX));
            };
            if row.id(7).is_some_and(|end| split(end) != (pid, tid)) {
                match kind {
                    Some(NVTX_PUSH_POP) => trace
                        .damaged(DamageKind::EndOnOtherThread, Position::Row(rows).within(NVTX)),
                    _ => trace.not_read("record of the threads on which ranges end"),
                }
            }
            let category = row.integer(4).filter(|&domain| domain != 0).and_then(|domain| {
                let known = domains.get_or_insert_with(|| read_domains(trace)).as_ref().ok()?;
                known.get(&(Some(pid), Some(domain))).copied()
            });
            let category = category.unwrap_or(default);
            let name = name(row, trace).unwrap_or(empty);
            let unaccounted =
                &trace.texts[category] == "MPI" && Call::named(&trace.texts[name]).is_some();
            let label = trace.label_of(category, name);
            let process = trace.process(Some(pid));
            let end = row.integer(1);
            let event = process.push(label, Track::Thread(tid), start, end.map_or(start, time));
            process.events.get_mut(event).open = is_range && end.is_none();
            if unaccounted {
                process.messages = None;
            }
        })?;
        domains.transpose().map(drop)
    }
}
