//! The views of events.

use std::panic::resume_unwind;

use serde::Deserialize;
use tracewitness_trace::collections::{Recent, TextId};
use tracewitness_trace::{Argument, DamageKind, EventId, Position, Trace, Track, Work, time};

use super::{Arguments, Processes};
use crate::read::device::{is_of_runtime_calls, launch};
use crate::read::rocprofv3_json::takes_message;
use crate::read::sqlite::{Cells, Database};

/// Fewer rows than this do not pay for a thread and a connection.
const ROWS_PER_THREAD: i64 = 20_000;

/// A view of events.
pub(super) struct View {
    pub(super) name: &'static str,
    /// The view's inner joins silently drop rows of this table that refer to nothing.
    pub(super) table: &'static str,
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
/// The joins of `regions` take most of a read's time, and give the same few answers again and
/// again. This has the ids in place of those answers, in the same columns.
const REGION_IDS: &str = "
    SELECT R.start, R.end, R.tid, E.extdata, E.category_id, R.name_id, R.nid, R.pid,
            R.id AS id, E.stack_id, R.guid
    FROM rocpd_region R JOIN rocpd_event E ON E.id = R.event_id AND E.guid = R.guid";
/// What the view makes of one row's ids.
const REGION: &str = "SELECT 0, 0, tid, 0, category, name, nid, pid FROM regions WHERE id = ?";
/// Where the columns that every view has end.
const MORE: usize = 8;

pub(super) const VIEWS: [View; 5] = [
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
    View::of_device("kernels", "rocpd_kernel_dispatch", "bytes"),
    View::of_device("memory_copies", "rocpd_memory_copy", "size"),
    View::of_device(ALLOCATIONS, "rocpd_memory_allocate", "size"),
];

impl View {
    /// `size` is its column for the number of bytes.
    const fn of_device(name: &'static str, table: &'static str, size: &'static str) -> Self {
        Self { name, table, columns: ["start", "end", "stream_id|queue_id", size], on_device: true }
    }

    pub(super) fn read(
        &self,
        database: &Database,
        arguments: &Arguments,
        (processes, trace): (&mut Processes, &mut Trace),
    ) -> rusqlite::Result<()> {
        // Periodic samples, such as a GPU's temperature, rightly have no thread to join with.
        let comparable = self.name != "samples" && !database.columns(self.table)?.is_empty();
        let id = |end| {
            let query = format!("SELECT {end}(id) FROM {}", self.table);
            database.connection.query_row(&query, [], |row| row.get::<_, i64>(0)).ok()
        };
        let ids = comparable.then(|| id("min").zip(id("max"))).flatten();
        let (first, possible) = ids
            .map_or((0, 0), |(first, last)| (first, last.saturating_sub(first).saturating_add(1)));
        let (clauses, by_ids) =
            (self.clauses(database, first, possible), self.can_go_by_ids(database));
        let rows = std::thread::scope(|scope| {
            let mut others = Vec::new();
            for clause in &clauses[1..] {
                let (database, mut own) = (database.again()?, (Processes::default(), trace.fork()));
                others.push(scope.spawn(move || {
                    (
                        self.rows(&database, (clause, by_ids), arguments, (&mut own.0, &mut own.1)),
                        own,
                    )
                }));
            }
            let mut total =
                self.rows(database, (&clauses[0], by_ids), arguments, (processes, trace));
            for other in others {
                let (rows, own) = other.join().unwrap_or_else(|panic| resume_unwind(panic));
                processes.absorb(own, trace);
                total = total.and_then(|total| Ok(total + rows?));
            }
            total
        })?;
        // Counting would read a large table again. If each id has given a row, none was left out.
        let has_all = by_ids && rows >= ROWS_PER_THREAD && rows == possible;
        let stored = if comparable && !has_all { database.count(self.table)? } else { 0 };
        for _ in rows..stored {
            let at = Position::part(format!("the table {}", self.table));
            trace.damaged(DamageKind::dangling("a thread, name or event"), at);
        }
        Ok(())
    }

    /// Clauses that divide so many `ids`, from the `first` on, among threads.
    fn clauses(&self, database: &Database, first: i64, ids: i64) -> Vec<String> {
        let threads = (ids / ROWS_PER_THREAD).min(rayon::current_num_threads() as i64);
        let has_id = || database.columns(self.name).is_ok_and(|all| all.iter().any(|c| c == "id"));
        if threads < 2 || !has_id() {
            return vec![String::new()];
        }
        // If many ids have no row, the parts are just uneven.
        let edge = |part: i64| first + part * (ids / threads);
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
        (clause, by_ids): (&str, bool),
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
            columns.extend(["id", "stack_id", "guid"]);
        }
        let mut rows = 0;
        let mut add = |row: Cells<'_>, origin: Origin, trace: &mut Trace| {
            rows += 1;
            let Some(event) = self.event(row, origin, trace) else {
                let kind = DamageKind::incomplete("a row", "its name, its times or valid extdata");
                let at = Position::Row(rows as u64).within(format!("{}{clause}", self.name));
                return trace.damaged(kind, at);
            };
            let process = &mut trace.processes[origin.process];
            if with_work {
                let [correlation, stream, device, sizes @ ..] =
                    std::array::from_fn::<_, { WORK.len() }, _>(|column| row.id(MORE + column));
                let work =
                    Work { correlation, stream, device, launch: launch(sizes), in_graph: false };
                process.add_work(event, work);
            } else if with_calls && origin.is_runtime_call {
                process.runtime_calls.extend(row.id(MORE + 1).map(|id| (event, id)));
            }
            if with_arguments {
                let guid = trace.texts.add(row.bytes(MORE + 2).unwrap_or_default());
                let region = (guid, row.integer(MORE));
                process.attach(event, &Vec::from_iter(arguments.values(region)));
            }
        };
        if !by_ids {
            database.each_row_of(self.name, clause, &columns, |row| {
                add(row, self.origin(row, processes, trace), trace);
            })?;
            return Ok(rows);
        }
        let mut ids =
            vec!["start", "end", "tid", "extdata", "category_id", "name_id", "nid", "pid", "id"];
        ids.extend(["stack_id", "guid"].iter().filter(|_| columns.len() > MORE));
        let (mut view, mut origins) = (database.connection.prepare(REGION)?, Recent::default());
        database.try_each_row(&format!("SELECT * FROM ({REGION_IDS}){clause}"), &ids, |row| {
            let id = |column| row.integer(column);
            let ids = || Some((id(2)?, id(4)?, id(5)?, id(6)?, id(7)?));
            let mut origin = ids().and_then(|ids| origins.get(&ids).copied());
            if let (None, Some(id)) = (origin, id(MORE))
                && let Some(found) = view.query([id])?.next()?
            {
                let cells = Vec::from_iter((0..).map_while(|column| found.get_ref(column).ok()));
                origin = Some(self.origin(Cells(&cells), processes, trace));
                ids().zip(origin).into_iter().for_each(|(ids, it)| _ = origins.insert(ids, it));
            }
            origin.into_iter().for_each(|origin| add(row, origin, trace));
            Ok(())
        })?;
        Ok(rows)
    }

    /// Whether [`REGION_IDS`] fits the schema, and agrees with the view. A merged database repeats ids.
    fn can_go_by_ids(&self, database: &Database) -> bool {
        let is_own_table = |table: &&String| {
            table
                .strip_prefix("rocpd_region_")
                .is_some_and(|suffix| suffix.contains(char::is_numeric))
        };
        let agreement = format!(
            "SELECT min((V.start, V.end, V.extdata, V.stack_id) IS (I.start, I.end, I.extdata, I.stack_id))
             FROM ({REGION_IDS} LIMIT 16) I CROSS JOIN regions V ON V.id = I.id"
        );
        self.name == "regions"
            && database.tables().is_ok_and(|all| all.iter().filter(is_own_table).count() == 1)
            && database.connection.prepare(REGION).is_ok()
            && database.connection.query_row(&agreement, [], |row| row.get(0)) == Ok(true)
    }

    fn origin(&self, row: Cells<'_>, processes: &mut Processes, trace: &mut Trace) -> Origin {
        let (category, name) = (row.bytes(4).unwrap_or_default(), row.bytes(5));
        let is_marker = category.starts_with(b"MARKER_CORE");
        // An empty message leaves no key. A mark's own name is its category.
        let is_blank = |name: &[u8]| {
            is_marker && (name == category || str::from_utf8(name).is_ok_and(takes_message))
        };
        Origin {
            category: trace.texts.add(category),
            name: name.map(|name| trace.texts.add(if is_blank(name) { b"" } else { name })),
            track: match row.id(2) {
                id if self.on_device => Track::Stream { device: None, id: id.unwrap_or(0) },
                tid => tid.map_or(Track::Numbered(0), Track::Thread),
            },
            process: processes.index((row.integer(6), row.id(7)), trace),
            is_marker,
            is_runtime_call: is_of_runtime_calls(category),
        }
    }

    #[inline]
    fn event(&self, row: Cells<'_>, origin: Origin, trace: &mut Trace) -> Option<EventId> {
        let (start, end) = (time(row.integer(0)?), time(row.integer(1)?));
        let message = if origin.is_marker { message(row.bytes(3).unwrap_or(b"{}"))? } else { None };
        let name = message.map(|message| trace.texts.add(message)).or(origin.name)?;
        let label = trace.label_of(origin.category, name);
        let event = trace.process_at(origin.process).push(label, origin.track, start, end);
        if let Some(size) = self.on_device.then(|| row.integer(3)).flatten() {
            let bytes = Argument { name: trace.texts.add("bytes"), value: Some(size) };
            trace.processes[origin.process].attach(event, &[bytes]);
        }
        Some(event)
    }
}

/// What a row's event is, and where it ran.
#[derive(Clone, Copy)]
struct Origin {
    category: TextId,
    /// A marker's message goes before it.
    name: Option<TextId>,
    track: Track,
    process: usize,
    is_marker: bool,
    is_runtime_call: bool,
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
