//! rocprofv3's CSV files, one per domain, and those of `rocpd convert`. Columns go by name.

use super::csv_rows::{Dialect, Field, Split};
use super::input::{Input, MAX_ITEM_BYTES, Window, too_long};
use super::number::{BadCell, cell};
use crate::model::{Argument, Harm, Thread, Trace, time};

pub(super) const NO_HEADER: &str =
    "no header row names the columns of a trace, such as Function and Start_Timestamp";
const ROUNDED: &str = "the timestamps were rounded, as a spreadsheet does when it saves long \
                       numbers; use the file as the profiler wrote it";

/// People put titles above the header.
const HEADER_SEARCH_ROWS: usize = 20;
/// A spreadsheet keeps 15 digits and writes zeros for the rest.
const SPREADSHEET_EXACT: i128 = 1_000_000_000_000_000;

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
    bytes: Option<usize>,
}

impl Columns {
    fn of(dialect: Dialect, row: &[u8], fields: &[Field]) -> Option<Self> {
        let title = |field: &Field| -> Vec<u8> {
            let letters =
                field.text(row).into_owned().into_iter().filter(u8::is_ascii_alphanumeric);
            letters.map(|letter| letter.to_ascii_lowercase()).collect()
        };
        let titles: Vec<Vec<u8>> = fields.iter().map(title).collect();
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
            bytes: column(&["bytes", "size", "allocationsize"]),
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

pub(super) fn has_header(text: &[u8]) -> bool {
    Columns::find(text).is_some()
}

pub(super) fn read(input: Input, trace: &mut Trace) {
    let mut window = Window::new(input);
    let Some((columns, offset, line)) = Columns::find(window.want(1)) else {
        return trace.damaged(Harm::Unknown, NO_HEADER, "line 1");
    };
    window.take(offset);
    let mut reader = Reader { columns, line, trace, rows: 0, round_rows: 0, last: None };
    let ending = reader.rows(&mut window);
    let Reader { line, rows, round_rows, .. } = reader;
    if let Some(what) = ending.err().or_else(|| window.failure().map(str::to_owned)) {
        trace.damaged(Harm::Unknown, what, format!("line {line}"));
    }
    // Ten rows end in zeros by chance once in 10²⁰ files.
    if rows >= 10 && round_rows == rows {
        trace.damaged(Harm::Unknown, ROUNDED, "every line");
        for process in &mut trace.processes {
            process.events.retain(|event| {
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
    /// Rows whose times look as a spreadsheet leaves them.
    round_rows: u64,
    /// The previous row's category, which seldom changes.
    last: Option<u32>,
}

impl Reader<'_> {
    fn rows(&mut self, window: &mut Window) -> Result<(), String> {
        let (dialect, mut fields, mut end) = (self.columns.dialect, Vec::new(), false);
        while !window.want(1).is_empty() {
            let text = window.rest();
            let len = match dialect.split(text, end, &mut fields) {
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
        let what = match self.event(row, own) {
            Ok(()) => return true,
            Err(_) if own.iter().all(is_blank) => return true,
            Err(BadCell::Rounded) => ROUNDED,
            Err(BadCell::NotANumber) => "a row has text where a time or an id belongs",
        };
        self.trace.damaged(Harm::OneEvent, what, format!("line {}", self.line));
        true
    }

    #[cold]
    fn broken_line(&mut self, line: &[u8]) {
        let Columns { dialect, name, count, .. } = self.columns;
        let fields = dialect.salvage(line, name, count).filter(|_| !line.contains(&0));
        let (harm, what) = if fields.is_some_and(|fields| self.event(line, &fields).is_ok()) {
            (Harm::OneEvent, "a quote or separator inside a name is not escaped")
        } else {
            (Harm::Unknown, "a row does not have the header's columns")
        };
        self.trace.damaged(harm, what, format!("line {}", self.line));
    }

    #[inline]
    fn event(&mut self, row: &[u8], fields: &[Field]) -> Result<(), BadCell> {
        let columns = &self.columns;
        let number = |column: usize| cell(&fields[column].text(row));
        let id = |column: Option<usize>| column.map(|c| number(c).map(|id| id as u64)).transpose();
        let (start, end) = (number(columns.start)?, number(columns.end)?);
        let (pid, tid) = (id(columns.pid)?, id(columns.thread)?);
        let thread = match id(columns.stream).unwrap_or(None) {
            Some(stream) => Thread::Anonymous(stream),
            None => tid.map_or(Thread::Anonymous(0), Thread::Id),
        };
        let trace = &mut *self.trace;
        let category = fields[columns.category].text(row);
        let category = match self.last {
            Some(last) if trace.texts[last].as_bytes() == &*category => last,
            _ => *self.last.insert(trace.texts.add(category.trim_ascii())),
        };
        let name = trace.texts.add(fields[columns.name].text(row));
        let label = trace.label_of(category, name);
        let size = id(columns.bytes).unwrap_or(None);
        let size =
            size.map(|size| Argument { name: trace.texts.add("bytes"), value: Some(size as i64) });
        let process = trace.process(pid);
        let event = process.push(label, thread, time(start), time(end));
        process.attach(event, size.as_slice());
        if let (Thread::Anonymous(_), Some(tid)) = (thread, tid) {
            // The launching thread is all that ties a file of kernels to its process.
            process.threads.add(Thread::Id(tid));
        }
        self.rows += 1;
        self.round_rows +=
            u64::from(start >= SPREADSHEET_EXACT && start % 10 == 0 && end % 10 == 0);
        Ok(())
    }
}

/// Files of kernels and copies have no pid: their rows belong to the process of the other files.
pub(super) fn adopt_device_rows(trace: &mut Trace) {
    let anonymous = trace.processes.iter().position(|process| process.pid.is_none());
    let Some(index) = anonymous.filter(|_| trace.processes.len() > 1) else { return };
    let device = trace.processes.remove(index);
    let launched = |process: &crate::model::Process| {
        let is_own = |t: &Thread| matches!(t, Thread::Id(_)) && process.threads.find(t).is_some();
        (device.threads.iter().any(is_own), process.events.len())
    };
    let Some(owner) = trace.processes.iter_mut().max_by_key(|process| launched(process)) else {
        return;
    };
    for event in &device.events {
        let added = owner.push(event.label, device.threads[event.thread], event.start, event.end);
        owner.attach(added, device.arguments_of(event));
    }
}

/// What the files of one process have in common: their name without the domain.
pub(crate) fn shared_prefix(name: &str) -> &str {
    const DOMAINS: [&str; 4] = ["memory_copy", "memory_allocation", "scratch_memory", "kernel"];
    let Some(stem) = name.strip_suffix("_trace.csv") else { return name };
    DOMAINS.iter().find_map(|domain| stem.strip_suffix(domain)).unwrap_or_else(|| {
        let stem = stem.strip_suffix("_api").unwrap_or(stem);
        &stem[..stem.rfind('_').map_or(0, |at| at + 1)]
    })
}
