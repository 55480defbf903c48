//! rocprofv3's CSV files that hold no events: processors, statistics and counters.

use std::io::{BufRead, BufReader, Read};

use tracewitness_trace::collections::{HashSet, IndexMap};
use tracewitness_trace::{
    Counter, DamageKind, Gpu, LabelId, Numbering, Position, Statistic, Totals, Trace,
};

use super::csv_rows::{Dialect, Split, title};
use super::device::{agent, counts_gpus, launch_of_totals};
use super::input::{Input, MAX_ITEM_BYTES, read_failed};
use super::number::cell;

/// Rows that the table of all domains must have if there are such events, each with its domain.
const DOMAINS: [(&str, &str); 5] = [
    ("KERNEL_DISPATCH", "kernel"),
    ("MEMORY_COPY", "memory_copy"),
    ("HIP_API", "hip_api"),
    ("HSA_API", "hsa_api"),
    ("MARKER_API", "marker_api"),
];

/// What such a file is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Table {
    Agents,
    Statistics,
    Counters,
}

impl Table {
    /// The titles that it must have.
    fn titles(self) -> &'static [&'static str] {
        match self {
            Self::Agents => &["agenttype", "name"],
            Self::Statistics => &["name", "calls", "totaldurationns"],
            Self::Counters => &["kernelname", "countername", "countervalue"],
        }
    }

    /// The table that a text begins.
    pub(super) fn of(text: &[u8]) -> Option<Self> {
        Some(Header::of(text.split(|&byte| byte == b'\n').next()?)?.table)
    }
}

struct Header {
    table: Table,
    dialect: Dialect,
    titles: Vec<Vec<u8>>,
}

impl Header {
    fn of(line: &[u8]) -> Option<Self> {
        b",;\t|".iter().find_map(|&separator| {
            let (dialect, mut fields) = (Dialect { separator, newline: b'\n' }, Vec::new());
            matches!(dialect.split(line, true, &mut fields), Split::Row(_)).then_some(())?;
            let titles: Vec<Vec<u8>> =
                fields.iter().map(|field| title(&field.text(line))).collect();
            let has = |wanted: &&str| titles.iter().any(|title| title == wanted.as_bytes());
            let mut tables = [Table::Counters, Table::Statistics, Table::Agents].into_iter();
            let table = tables.find(|table| table.titles().iter().all(has))?;
            Some(Self { table, dialect, titles })
        })
    }
}

struct Row<'a> {
    titles: &'a [Vec<u8>],
    cells: Vec<Vec<u8>>,
}

impl Row<'_> {
    fn text(&self, title: &str) -> Option<&[u8]> {
        Some(&self.cells[self.titles.iter().position(|known| known == title.as_bytes())?])
    }

    fn number(&self, title: &str) -> Option<u64> {
        cell(self.text(title)?).ok()?.try_into().ok()
    }
}

/// Visits the rows. One that `visit` cannot use is damage, and so is one that cannot be split.
fn each_row(
    input: Input,
    mut visit: impl FnMut(&Row<'_>) -> Option<()>,
) -> Result<(), (DamageKind, Position)> {
    let (mut input, mut header, mut fields) = (BufReader::new(input), None::<Header>, Vec::new());
    let mut row = Vec::new();
    for line in 1.. {
        let at = Position::Line(line);
        let room = (MAX_ITEM_BYTES - row.len()) as u64;
        let read = (&mut input).take(room).read_until(b'\n', &mut row);
        let is_end = read.map_err(|error| (read_failed(&error), at.clone()))? == 0;
        if row.iter().all(|byte| byte.is_ascii_whitespace() || b",;".contains(byte)) {
            if is_end {
                break;
            }
            row.clear();
            continue;
        }
        let Some(Header { dialect, titles, .. }) = &header else {
            header = Header::of(&std::mem::take(&mut row));
            continue;
        };
        match dialect.split(&row, true, &mut fields) {
            Split::Unfinished if is_end => return Err((DamageKind::CutShort, at)),
            // A name may have a newline.
            Split::Unfinished => continue,
            Split::Row(_) if fields.len() >= titles.len() => {}
            Split::Row(_) => return Err((DamageKind::WrongColumns, at)),
            Split::StrayQuote => return Err((DamageKind::UnescapedName, at)),
        }
        let cells = fields.iter().map(|field| field.text(&row).into_owned()).collect();
        if visit(&Row { titles, cells }).is_none() {
            return Err((DamageKind::incomplete("a row", "a number where one belongs"), at));
        }
        row.clear();
    }
    Ok(())
}

/// The kind and name of each processor, as far as the list can be read.
pub(super) fn agents(input: Input) -> Vec<(String, String)> {
    let mut agents = Vec::new();
    let _ = each_row(input, |row| {
        let text = |title| row.text(title).map(|text| String::from_utf8_lossy(text).into_owned());
        text("agenttype").zip(text("name")).map(|agent| agents.push(agent))
    });
    agents
}

/// Lists the GPUs. A list that is not whole would make the others look impossible.
pub(super) fn read_gpus(input: Input, trace: &mut Trace) {
    let mut gpus = Vec::new();
    let read = each_row(input, |row| {
        if row.text("agenttype")?.trim_ascii() == b"GPU" {
            let ids = match trace.devices.numbering {
                Numbering::Agents => vec![row.number("nodeid")?, row.number("logicalnodeid")?],
                Numbering::Gpus | Numbering::Program => vec![gpus.len() as u64],
            };
            gpus.push(Gpu { ids, wave_size: row.number("wavefrontsize") });
        }
        Some(())
    });
    if read.is_ok() {
        trace.devices.gpus = gpus;
    }
}

pub(super) fn read_counters(input: Input, trace: &mut Trace) {
    let read = each_row(input, |row| {
        let device = row.text("agentid");
        if device.is_some_and(counts_gpus) {
            trace.devices.numbering = Numbering::Gpus;
        }
        let counter = Counter {
            name: trace.texts.add(row.text("countername")?),
            value: str::from_utf8(row.text("countervalue")?).ok()?.trim().parse().ok()?,
            kernel: trace.texts.add(row.text("kernelname")?),
            device: device.and_then(agent),
            launch: launch_of_totals(row.number("gridsize"), row.number("workgroupsize")),
        };
        trace.counters.push(counter);
        Some(())
    });
    read.unwrap_or_else(|(kind, at)| trace.damaged(kind, at));
}

/// The word for a domain in the names of files; `None` for the table of all domains.
pub(super) fn domain_of_statistics(name: &str) -> Option<&str> {
    let stem = name.strip_suffix("_stats.csv")?;
    Some(&stem[super::csv::shared_prefix(name).len()..]).filter(|&domain| domain != "domain")
}

/// Reads the statistics of the events that `trace` has already. `has_events` says whether the
/// events of a domain were written at all.
pub(super) fn read_statistics(
    input: Input,
    file: &str,
    has_events: impl Fn(&str) -> bool,
    trace: &mut Trace,
) {
    // A domain such as `hip_api` has the categories `HIP_RUNTIME_API` and `HIP_COMPILER_API`.
    let labels_of = |domain: &str| -> Vec<LabelId> {
        let start = domain.trim_end_matches("api").to_uppercase();
        let labels = trace.labels().enumerate();
        labels.filter(|(_, (of, _))| of.starts_with(&start)).map(|(id, _)| id.into()).collect()
    };
    let domain = domain_of_statistics(file);
    let mut rows: IndexMap<String, (Vec<LabelId>, Totals)> = IndexMap::default();
    for label in domain.map(labels_of).unwrap_or_default() {
        rows.entry(trace.name(label).to_owned()).or_default().0.push(label);
    }
    let (mut named, mut repeated) = (HashSet::default(), Vec::new());
    let read = each_row(input, |row| {
        let name = String::from_utf8_lossy(row.text("name")?).into_owned();
        let optional = |title| row.text(title).map_or(Some(None), |_| row.number(title).map(Some));
        let totals = Totals {
            calls: row.number("calls")?,
            total_ns: row.number("totaldurationns")?,
            shortest_ns: optional("minns")?,
            longest_ns: optional("maxns")?,
        };
        let own_domain = name.to_lowercase().replace("kernel_dispatch", "kernel");
        if !named.insert(name.clone()) {
            repeated.push((name, (Vec::new(), totals)));
        } else if domain.is_some() {
            rows.entry(name).or_default().1 = totals;
        } else if has_events(&own_domain) {
            rows.insert(name, (labels_of(&own_domain), totals));
        }
        Some(())
    });
    for (name, own_domain) in DOMAINS.into_iter().filter(|_| domain.is_none()) {
        rows.entry(name.to_owned()).or_insert_with(|| (labels_of(own_domain), Totals::default()));
    }
    let rows = rows.into_iter().chain(repeated);
    match read {
        Ok(()) => trace.statistics.extend(rows.map(|(name, (labels, totals))| Statistic {
            file: file.to_owned(),
            name,
            labels,
            totals,
        })),
        // Its rows are no events, so none is lost.
        Err((_, at)) => trace.damaged(DamageKind::UnreadableStatistics, at),
    }
}
