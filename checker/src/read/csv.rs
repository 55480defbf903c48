//! rocprofv3's CSV files, one per domain, and those of `rocpd convert`. Columns go by name.

use super::csv_rows::{Dialect, Field, Split, title};
use super::csv_tables::{self, Table};
use super::device::{agent, counts_gpus, is_of_runtime_calls, launch};
use super::input::{Input, MAX_ITEM_BYTES, Window, too_long};
use super::number::cell;
use tracewitness_trace::collections::TextId;
use tracewitness_trace::{
    Argument, Capabilities, DamageKind, Numbering, Position, Process, Trace, Track, Work, time,
};

pub(super) const CAPABILITIES: Capabilities = Capabilities {
    events: true,
    arguments: true,
    file_per_layer: true,
    interleaves: true,
    ..Capabilities::NONE
};

/// People put titles above the header.
const HEADER_SEARCH_ROWS: usize = 20;
/// A spreadsheet keeps 15 digits and writes zeros for the rest.
const SPREADSHEET_EXACT: i128 = 1_000_000_000_000_000;

/// The columns of rocprofv3's tables of calls.
const CALLS: [&str; 7] = [
    "domain",
    "function",
    "processid",
    "threadid",
    "correlationid",
    "starttimestamp",
    "endtimestamp",
];
const SIZES: [&str; 6] =
    ["gridsizex", "gridsizey", "gridsizez", "workgroupsizex", "workgroupsizey", "workgroupsizez"];

/// Which column holds what.
struct Columns {
    dialect: Dialect,
    count: usize,
    category: usize,
    name: usize,
    start: usize,
    end: usize,
    pid: Option<usize>,
    thread: Option<usize>,
    /// Kernels and copies go by stream or queue, not by thread.
    stream: Option<usize>,
    device: Option<usize>,
    /// `stream` is the program's stream, and no queue.
    has_streams: bool,
    /// Its rows are kernels or copies.
    on_device: bool,
    correlation: Option<usize>,
    /// The grid's and the group's, in x, y and z.
    sizes: [Option<usize>; 6],
    bytes: Option<usize>,
    /// They are just [`CALLS`].
    is_of_calls: bool,
}

impl Columns {
    fn of(dialect: Dialect, row: &[u8], fields: &[Field]) -> Option<Self> {
        let titles: Vec<Vec<u8>> = fields.iter().map(|field| title(&field.text(row))).collect();
        let column = |names: &[&str]| {
            names.iter().find_map(|n| titles.iter().position(|t| t == n.as_bytes()))
        };
        Some(Self {
            dialect,
            count: titles.len(),
            category: column(&["domain", "kind"])?,
            name: column(&["function", "kernelname", "direction", "operation"])?,
            start: column(&["starttimestamp"])?,
            end: column(&["endtimestamp"])?,
            pid: column(&["processid"]),
            thread: column(&["threadid"]),
            stream: column(&["kernelname", "direction"]).and(column(&["streamid", "queueid"])),
            device: column(&["agentid"]),
            has_streams: column(&["streamid"]).is_some(),
            on_device: column(&["kernelname", "direction"]).is_some(),
            correlation: column(&["correlationid"]),
            sizes: SIZES.map(|title| column(&[title])),
            bytes: column(&["bytes", "size", "allocationsize"]),
            is_of_calls: titles == CALLS.map(str::as_bytes),
        })
    }

    /// The columns, and the offset and number of the line after the header.
    fn find(text: &[u8]) -> Option<(Self, usize, u64)> {
        let newline = if text.contains(&b'\n') { b'\n' } else { b'\r' };
        let (mut offset, mut fields) = (0, Vec::new());
        for (index, line) in
            text.split_inclusive(|&b| b == newline).take(HEADER_SEARCH_ROWS).enumerate()
        {
            offset += line.len();
            for separator in *b",;\t|" {
                let dialect = Dialect { separator, newline };
                if let Split::Row(_) = dialect.split(line, true, &mut fields)
                    && let Some(columns) = Self::of(dialect, line, &fields)
                {
                    return Some((columns, offset, index as u64 + 2));
                }
            }
        }
        None
    }
}

pub(super) fn no_header() -> DamageKind {
    DamageKind::absent(
        "a header row that names the columns of a trace, such as Function and Start_Timestamp",
    )
}

pub(super) fn has_header(text: &[u8]) -> bool {
    Columns::find(text).is_some()
}

pub(super) fn read(input: Input, trace: &mut Trace) {
    let mut window = Window::new(input);
    if Table::of(window.want(1)) == Some(Table::Counters) {
        return csv_tables::read_counters(window.into_input(), trace);
    }
    let Some((columns, offset, line)) = Columns::find(window.want(1)) else {
        return trace.damaged(no_header(), Position::Line(1));
    };
    window.take(offset);
    let mut reader = Reader { columns, line, trace, rows: 0, round_rows: 0, last: None };
    let ending = reader.rows(&mut window);
    let Reader { line, rows, round_rows, .. } = reader;
    if let Some(kind) = ending.err().or_else(|| window.failure()) {
        trace.damaged(kind, Position::Line(line));
    }
    // Ten rows end in zeros by chance once in 10²⁰ files.
    if rows >= 10 && round_rows == rows {
        trace.damaged(DamageKind::RoundedNumbers, Position::Whole);
        for process in &mut trace.processes {
            process.retain(|event| {
                i128::from(event.start) < SPREADSHEET_EXACT || event.start % 10 != 0
            });
        }
    }
}

struct Reader<'a> {
    columns: Columns,
    trace: &'a mut Trace,
    line: u64,
    rows: u64,
    round_rows: u64,
    /// The previous row's category, which seldom changes, and whether it is of a runtime's calls.
    last: Option<(TextId, bool)>,
}

impl Reader<'_> {
    fn rows(&mut self, window: &mut Window) -> Result<(), DamageKind> {
        let (dialect, mut fields, mut end) = (self.columns.dialect, Vec::new(), false);
        while !window.want(1).is_empty() {
            while fields.len() == self.columns.count
                && let Some(len) = dialect.split_plain(window.rest(), &mut fields)
            {
                self.row(window.take(len), &fields);
                self.line += 1;
                window.take(self.further_calls(window.rest()));
            }
            if window.rest().is_empty() {
                continue;
            }
            let text = window.rest();
            let len = match dialect.split(text, end, &mut fields) {
                Split::Row(len) if len > MAX_ITEM_BYTES => return Err(too_long("a row")),
                Split::Row(len)
                    if text[len - 1] != dialect.newline && self.is_torn(text, &fields) =>
                {
                    return Err(window.cut_short());
                }
                Split::Row(len) if self.row(&text[..len], &fields) => len,
                split => match memchr::memchr(dialect.newline, text) {
                    Some(len) if end || !matches!(split, Split::Unfinished) => {
                        self.broken_line(&text[..len]);
                        len + 1
                    }
                    _ if end => return Err(window.cut_short()),
                    _ if text.len() > MAX_ITEM_BYTES => return Err(too_long("a row")),
                    _ => {
                        end = !window.grow();
                        continue;
                    }
                },
            };
            self.line += memchr::memchr_iter(dialect.newline, window.take(len)).count() as u64;
        }
        Ok(())
    }

    /// Reads the calls that follow in the latest row's category, and gives their length. Nearly all
    /// rows are such, and need none of what [`event`](Self::event) can do.
    #[inline(never)]
    fn further_calls(&mut self, text: &[u8]) -> usize {
        let Some((category, is_runtime_call)) = self.last.filter(|_| self.columns.is_of_calls)
        else {
            return 0;
        };
        let (trace, dialect, mut rest) = (&mut *self.trace, self.columns.dialect, text);
        while let Some((name, [pid, tid, correlation, start, end], after)) =
            dialect.split_after(trace.texts[category].as_bytes(), rest)
            && !is_rounded(start.into(), end.into())
        {
            let name = trace.texts.add(name);
            let label = trace.label_of(category, name);
            let process = trace.process(Some(pid));
            let event = process.push(label, Track::Thread(tid), time(start), time(end));
            if is_runtime_call {
                process.runtime_calls.push((event, correlation));
            }
            (self.line, self.rows, rest) = (self.line + 1, self.rows + 1, after);
        }
        text.len() - rest.len()
    }

    /// Whether a last row without a newline stops in the middle of its end time.
    fn is_torn(&self, row: &[u8], fields: &[Field]) -> bool {
        let number = |column: usize| cell(&fields.get(column)?.text(row)).ok();
        let blank = fields.iter().all(|field| field.text(row).trim_ascii().is_empty());
        !blank && number(self.columns.end).is_none_or(|end| number(self.columns.start) > Some(end))
    }

    /// `false` if the row has the wrong number of fields.
    #[inline]
    fn row(&mut self, row: &[u8], fields: &[Field]) -> bool {
        let is_blank = |field: &Field| field.text(row).trim_ascii().is_empty();
        let (own, extra) = fields.split_at(self.columns.count.min(fields.len()));
        if own.len() < self.columns.count || !extra.iter().all(is_blank) {
            return fields.iter().all(is_blank);
        }
        if let Err(kind) = self.event(row, own)
            && !own.iter().all(is_blank)
        {
            self.trace.damaged(*kind, Position::Line(self.line));
        }
        true
    }

    #[cold]
    fn broken_line(&mut self, line: &[u8]) {
        let Columns { dialect, name, count, .. } = self.columns;
        let fields = dialect.salvage(line, name, count).filter(|_| !line.contains(&0));
        let salvaged = fields.is_some_and(|fields| self.event(line, &fields).is_ok());
        let kind = if salvaged { DamageKind::UnescapedName } else { DamageKind::WrongColumns };
        self.trace.damaged(kind, Position::Line(self.line));
    }

    #[inline(always)]
    fn event(&mut self, row: &[u8], fields: &[Field]) -> Result<(), Box<DamageKind>> {
        let columns = &self.columns;
        let (start, end) = (fields[columns.start].number(row)?, fields[columns.end].number(row)?);
        let (pid, tid) = (id(row, fields, columns.pid)?, id(row, fields, columns.thread)?);
        let optional = |column: Option<usize>| id(row, fields, column).unwrap_or(None);
        let device = columns.device.filter(|_| columns.on_device).map(|c| fields[c].text(row));
        if device.as_ref().is_some_and(|cell| counts_gpus(cell)) {
            self.trace.devices.numbering = Numbering::Gpus;
        }
        let (stream, device) = (optional(columns.stream), device.and_then(|cell| agent(&cell)));
        let track = match stream {
            Some(id) => Track::Stream { device, id },
            None => tid.map_or(Track::Numbered(0), Track::Thread),
        };
        let trace = &mut *self.trace;
        let category = fields[columns.category].text(row);
        let (category, is_runtime_call) = match self.last {
            Some(last) if trace.texts[last.0].as_bytes() == &*category => last,
            _ => {
                let category = category.trim_ascii();
                *self.last.insert((trace.texts.add(category), is_of_runtime_calls(category)))
            }
        };
        let name = trace.texts.add(fields[columns.name].text(row));
        let label = trace.label_of(category, name);
        let size = optional(columns.bytes)
            .map(|size| Argument { name: trace.texts.add("bytes"), value: Some(size as i64) });
        let process = trace.process(pid);
        let event = process.push(label, track, time(start), time(end));
        process.attach(event, size.as_slice());
        if columns.on_device {
            let work = Work {
                correlation: optional(columns.correlation),
                stream: stream.filter(|_| columns.has_streams),
                device,
                launch: launch(columns.sizes.map(optional)),
                in_graph: false,
            };
            process.add_work(event, work);
        } else if is_runtime_call {
            process.runtime_calls.extend(optional(columns.correlation).map(|id| (event, id)));
        }
        if let (Track::Stream { .. }, Some(tid)) = (track, tid) {
            // The launching thread is all that ties a file of kernels to its process.
            process.tracks.add(Track::Thread(tid));
        }
        self.rows += 1;
        self.round_rows += u64::from(is_rounded(start, end));
        Ok(())
    }
}

/// Whether times look as a spreadsheet leaves them.
#[inline(always)]
fn is_rounded(start: i128, end: i128) -> bool {
    let is_round = |number: i128| (number as u64).is_multiple_of(10);
    start >= SPREADSHEET_EXACT && is_round(start) && is_round(end)
}

/// The number in a column that a file need not have.
#[inline(always)]
fn id(row: &[u8], fields: &[Field], column: Option<usize>) -> Result<Option<u64>, Box<DamageKind>> {
    let Some(column) = column else { return Ok(None) };
    Ok(Some(fields[column].number(row)? as u64))
}

/// Files of kernels and copies have no pid: their rows belong to the process of the other files.
pub(super) fn adopt_device_rows(trace: &mut Trace) {
    let anonymous = trace.processes.iter().position(|process| process.pid.is_none());
    let Some(index) = anonymous.filter(|_| trace.processes.len() > 1) else { return };
    let mut device = trace.processes.remove(index);
    if trace.processes.len() > 1 {
        // They may be of any of those, so their ids mean nothing.
        device.work.pairs_mut().update(|(_, work)| (work.correlation, work.stream) = (None, None));
    }
    let launched = |process: &Process| {
        let is_own = |track: &Track| track.tid().is_some() && process.tracks.find(track).is_some();
        (device.tracks.values().any(is_own), process.events.len())
    };
    let Some(owner) = trace.processes.iter_mut().max_by_key(|process| launched(process)) else {
        return;
    };
    owner.append(&device, |label| label, |text| text);
}

/// What the files of one process have in common: their name without the domain.
pub(crate) fn shared_prefix(name: &str) -> &str {
    const DOMAINS: [&str; 4] = ["memory_copy", "memory_allocation", "scratch_memory", "kernel"];
    let Some(stem) = name.strip_suffix("_trace.csv").or(name.strip_suffix("_stats.csv")) else {
        let whole = ["counter_collection.csv", "agent_info.csv"];
        return whole.iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
    };
    DOMAINS.iter().find_map(|domain| stem.strip_suffix(domain)).unwrap_or_else(|| {
        let stem = stem.strip_suffix("_api").unwrap_or(stem);
        &stem[..stem.rfind('_').map_or(0, |at| at + 1)]
    })
}
