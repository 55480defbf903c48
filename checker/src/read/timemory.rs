//! timemory's profiles, as rocprof-sys writes them: calls and their total time by label.

use std::io::{BufRead, BufReader, Read};

use super::input::{Input, MAX_ITEM_BYTES, read_failed, too_long};
use super::json::{self, Json, Result};
use tracewitness_trace::{
    Capabilities, DamageKind, LabelId, Position, Process, Span, Time, Trace, time,
};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { many_ranks: true, ..Capabilities::NONE };

/// The metric whose totals are lengths of time.
const WALL_CLOCK: &str = "wall_clock";
const UNITS: [(&str, f64); 4] = [("sec", 1e9), ("msec", 1e6), ("usec", 1e3), ("nsec", 1.0)];

/// One line of a profile.
#[derive(Default)]
pub(crate) struct Row {
    /// The label behind its rank, thread and indentation, as in `|0>>>   |_MPI_Send`.
    prefix: String,
    pub(crate) depth: Option<u64>,
    pub(crate) calls: Option<u64>,
    /// In JSON, its total in nanoseconds and in the metric's unit.
    totals: [Option<f64>; 2],
    /// The least and the most time that it states, allowing for rounding.
    time: Option<Span>,
}

impl Row {
    /// The label with its indentation.
    pub(crate) fn indented(&self) -> &str {
        self.prefix.split_once(">>> ").map_or(&self.prefix, |(_, label)| label)
    }

    fn label(&self) -> &str {
        let indented = self.indented();
        let nested =
            indented.trim_start().strip_prefix("|_").filter(|_| self.prefix.contains(">>> "));
        nested.unwrap_or(indented)
    }

    /// The rank in a prefix of the form `|rank|thread>>> `.
    fn rank(&self) -> Option<u32> {
        self.prefix.split_once(">>> ")?.0.strip_prefix('|')?.split_once('|')?.0.trim().parse().ok()
    }
}

/// One metric's profile. A file has a flat list for each rank, a tree, or both.
#[derive(Default)]
pub(crate) struct Metric {
    pub(crate) name: String,
    pub(crate) lists: Vec<Vec<Row>>,
    trees: Vec<Vec<Row>>,
    /// The pids that the trees name.
    pids: Vec<u64>,
    mpi_size: u64,
    /// The nanoseconds in its unit.
    unit: Option<u64>,
}

/// Reads all metrics, and notes damage in `trace`.
pub(crate) fn metrics(input: Input, trace: &mut Trace) -> Vec<Metric> {
    let mut metrics: Vec<Metric> = Vec::new();
    json::document(input, trace, |json, _| {
        let read = json.member("timemory", |json| {
            json.object()?;
            while let Some(name) = json.key()? {
                let mut metric =
                    Metric { name: String::from_utf8_lossy(name).into(), ..Metric::default() };
                let read = if json.peek()? == b'{' { metric.read(json) } else { json.skip() };
                metrics.push(metric);
                read?;
            }
            Ok(())
        });
        read.map(drop)
    });
    metrics
}

impl Metric {
    fn read(&mut self, json: &mut Json) -> Result<()> {
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"mpi_size" => self.mpi_size = json.unsigned()?.unwrap_or(0),
                b"unit_value" => self.unit = json.unsigned()?,
                b"ranks" => json.each(|json| {
                    let mut rows = Vec::new();
                    let mut row =
                        |json: &mut Json| read_row(json, &mut Vec::new()).map(|row| rows.push(row));
                    let read = json.member("graph", |json| json.each(&mut row));
                    self.lists.push(rows);
                    read.map(drop)
                })?,
                b"graph" | b"mpi" => json.each(|json| {
                    let mut rows = Vec::new();
                    let read = read_tree(json, &mut rows, &mut self.pids);
                    self.trees.push(rows);
                    read
                })?,
                _ => json.skip()?,
            }
        }
        Ok(())
    }
}

fn read_tree(json: &mut Json, rows: &mut Vec<Row>, pids: &mut Vec<u64>) -> Result<()> {
    if json.peek()? == b'[' {
        return json.each(|json| read_tree(json, rows, pids));
    }
    json.object()?;
    while let Some(key) = json.key()? {
        match key {
            // The root is a placeholder that was never called.
            b"node" => rows.extend(Some(read_row(json, pids)?).filter(|row| row.calls != Some(0))),
            b"children" => read_tree(json, rows, pids)?,
            _ => json.skip()?,
        }
    }
    Ok(())
}

fn read_row(json: &mut Json, pids: &mut Vec<u64>) -> Result<Row> {
    let laps = |json: &mut Json| json.member("laps", Json::unsigned).map(Option::flatten);
    let mut row = Row::default();
    json.object()?;
    while let Some(key) = json.key()? {
        match key {
            b"prefix" => row.prefix = json.text()?,
            b"depth" => row.depth = json.unsigned()?,
            b"entry" => read_entry(json, &mut row)?,
            b"inclusive" => row.calls = json.member("entry", laps)?.flatten(),
            b"pid" => json.each(|json| json.unsigned().map(|pid| pids.extend(pid)))?,
            _ => json.skip()?,
        }
    }
    Ok(row)
}

fn read_entry(json: &mut Json, row: &mut Row) -> Result<()> {
    // Other metrics have lists here.
    let real = |json: &mut Json| match json.peek()? {
        b'0'..=b'9' | b'-' => Ok(String::from_utf8_lossy(json.number()?).parse().ok()),
        _ => json.skip().map(|()| None),
    };
    json.object()?;
    while let Some(key) = json.key()? {
        match key {
            b"laps" => row.calls = json.unsigned()?,
            b"accum" => row.totals[0] = real(json)?,
            b"repr_data" => row.totals[1] = real(json)?,
            _ => json.skip()?,
        }
    }
    Ok(())
}

/// What a row states whose totals lie between two values, and are rounded to a step.
fn stated(least: f64, most: f64, step: f64) -> Span {
    let whole = |nanoseconds: f64| -> Time { time(nanoseconds as i128) };
    (whole(least + step), whole(most - step))
}

pub(super) fn read_json(input: Input, trace: &mut Trace) {
    for mut metric in metrics(input, trace) {
        for row in metric.lists.iter_mut().flatten() {
            if let ([Some(exact), Some(shown)], Some(unit)) = (row.totals, metric.unit) {
                let shown = shown * unit as f64;
                row.time = Some(stated(exact.min(shown), exact.max(shown), 2.0));
            }
        }
        let ranks = if metric.lists.is_empty() { &metric.trees } else { &metric.lists };
        if ranks.len() == 1 && metric.mpi_size > 1 {
            trace.sums_ranks = true;
        }
        for (index, rows) in ranks.iter().enumerate() {
            // Every rank's own file says "rank 0", so only a position among several counts.
            let rank = (ranks.len() > 1).then_some(index as u32);
            let mut tree = Tree::default();
            for (number, row) in rows.iter().enumerate() {
                tree.add(row, &metric.name, rank, Position::Row(number as u64 + 1), trace);
            }
        }
        if let ([process], Some(&pid)) = (&mut trace.processes[..], metric.pids.first()) {
            process.pid = Some(pid);
        }
    }
}

pub(super) fn read_text(input: Input, trace: &mut Trace) {
    let (mut input, mut bytes) = (BufReader::new(input), Vec::new());
    let (mut titles, mut framed) = (Vec::<String>::new(), false);
    let mut tree = Tree::default();
    for number in 1.. {
        bytes.clear();
        let fault = match (&mut input).take(MAX_ITEM_BYTES as u64).read_until(b'\n', &mut bytes) {
            Ok(0) if framed && !titles.is_empty() => break,
            Ok(0) => Some(DamageKind::CutShort),
            Ok(MAX_ITEM_BYTES) => Some(too_long("a line")),
            Err(error) => Some(read_failed(&error)),
            Ok(_) => None,
        };
        if let Some(kind) = fault {
            trace.damaged(kind, Position::Line(number));
            break;
        }
        let line = String::from_utf8_lossy(bytes.trim_ascii());
        if line.is_empty() {
            continue;
        }
        framed = line.starts_with("|-") && line.ends_with("-|");
        let inside = line.strip_prefix('|').and_then(|line| line.strip_suffix('|')).unwrap_or("");
        if inside.trim_start().starts_with("LABEL") {
            titles = inside.split('|').map(|title| title.trim().to_owned()).collect();
        } else if !framed
            && !titles.is_empty()
            && text_row(inside, &titles, number, &mut tree, trace).is_none()
        {
            trace.damaged(DamageKind::WrongColumns, Position::Line(number));
        }
    }
}

/// Labels contain bars, so the columns are counted from the right.
fn text_row(
    inside: &str,
    titles: &[String],
    line: u64,
    tree: &mut Tree,
    trace: &mut Trace,
) -> Option<()> {
    let mut cells: Vec<&str> = inside.rsplitn(titles.len(), '|').map(str::trim).collect();
    cells.reverse();
    let cell = |title: &str| cells.get(titles.iter().position(|known| known == title)?).copied();
    let prefix =
        cell("LABEL").filter(|label| label.contains(">>>") && cells.len() == titles.len())?;
    let depth = cell("DEPTH").and_then(|depth| depth.parse().ok());
    let time = || {
        let (sum, (_, unit)) = (cell("SUM")?, UNITS.iter().find(|u| Some(u.0) == cell("UNITS"))?);
        let (digits, exponent) = sum.split_once(['e', 'E']).unwrap_or((sum, "0"));
        let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let step = 10_f64.powf(exponent.parse::<f64>().ok()? - decimals as f64);
        let total = sum.parse::<f64>().ok()? * unit;
        Some(stated(total, total, step * unit + 1.0))
    };
    let calls = cell("COUNT")?.parse().ok();
    let row = Row { prefix: prefix.to_owned(), depth, calls, time: time(), ..Row::default() };
    tree.add(&row, cell("METRIC").unwrap_or_default(), row.rank(), Position::Line(line), trace);
    Some(())
}

/// The rows that are open, outermost first: the depth, the rank and thread, and the label of each.
#[derive(Default)]
struct Tree(Vec<(u64, String, LabelId)>);

impl Tree {
    /// Opens a row, and gives the one that it lies directly in, if that is on the same thread.
    fn enter(&mut self, row: &Row, label: LabelId) -> Option<LabelId> {
        let (depth, (thread, _)) = row.depth.zip(row.prefix.split_once(">>> "))?;
        self.0.truncate(self.0.partition_point(|open| open.0 < depth));
        let caller = self.0.last().filter(|open| open.0 + 1 == depth && open.1 == thread);
        let caller = caller.map(|open| open.2);
        self.0.push((depth, thread.to_owned(), label));
        caller
    }

    /// A region that was never left has a dash for its count.
    fn add(&mut self, row: &Row, metric: &str, rank: Option<u32>, at: Position, trace: &mut Trace) {
        let label = trace.label(metric, row.label());
        let caller = self.enter(row, label);
        let Some(calls) = row.calls else { return trace.damaged(DamageKind::RowWithoutCount, at) };
        let calls = calls.min(1 << 48);
        let index =
            trace.processes.iter().rposition(|process| process.rank == rank).unwrap_or_else(|| {
                trace.processes.push(Process::default());
                trace.processes.len() - 1
            });
        let process = &mut trace.processes[index];
        process.rank = rank;
        process.counts.push((label, calls));
        process.times.extend(row.time.filter(|_| metric == WALL_CLOCK).map(|time| (label, time)));
        process.edges.extend(caller.map(|caller| (caller, label, calls)));
    }
}
