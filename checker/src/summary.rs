//! `checker summary`: what traces hold, with no ledger and no verdict.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use crate::check::damage;
use crate::collections::HashSet;
use crate::error::Error;
use crate::model::{Process, Trace};
use crate::profiler::{Profilers, plain_name};
use crate::progress;
use crate::read::{Format, Source, sniff};
use crate::report::{Finding, text};
use crate::search::Search;

#[derive(Serialize)]
pub(crate) struct Summary {
    summary: u32,
    events: Vec<Row>,
    /// What is counted but is no event: OTF2's records by type, and processors.
    records: Vec<Records>,
    pub(crate) findings: Vec<Finding>,
}

/// Formats are kept apart, because several may hold the same events.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    format: Format,
    layer: &'static str,
    category: String,
    name: String,
}

#[derive(Serialize, Default)]
struct Total {
    count: u64,
    /// The names of the arguments that any of the events has.
    arguments: BTreeSet<String>,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    key: Key,
    #[serde(flatten)]
    total: Total,
}

#[derive(Serialize)]
struct Records {
    category: String,
    name: String,
    count: u64,
}

/// One file's share.
struct Share {
    format: Format,
    /// Each process's pid and totals.
    processes: Vec<(Option<u64>, Vec<Row>)>,
    records: Vec<(String, u64)>,
    findings: Vec<Finding>,
}

pub(crate) fn summarise(search: &Search<'_>, profilers: &Profilers) -> Result<Summary, Error> {
    let sources = search.readable_sources();
    let progress = progress::bar(sources.iter().map(|source| source.bytes()).sum());
    let share = |source: &&Source| {
        let (mut trace, format) = (source.read(&progress)?, source.format);
        let profiler = profilers.recognise(format, &trace, None);
        let layers = profiler.classify(&trace);
        let mut findings = damage::findings(&trace, 0, false);
        findings.iter_mut().for_each(|finding| profiler.annotate(format, finding));
        let findings =
            findings.into_iter().map(|finding| finding.at(None, source.path())).collect();
        let processes =
            trace.processes.iter().map(|p| (p.pid, rows(&trace, p, format, &layers))).collect();
        Ok(Share { format, processes, records: std::mem::take(&mut trace.records), findings })
    };
    let shares: Vec<Share> = sources.par_iter().map(share).collect::<Result<_, Error>>()?;

    let alone = shares
        .iter()
        .filter(|share| share.format == Format::Perfetto && share.processes.len() == 1);
    let parts: HashSet<u64> = alone.filter_map(|share| share.processes[0].0).collect();
    let (mut totals, mut records, mut findings) =
        (BTreeMap::<Key, Total>::new(), BTreeMap::new(), Vec::new());
    for share in shares {
        let merged = share.format == Format::Perfetto && share.processes.len() > 1;
        let own = share
            .processes
            .into_iter()
            .filter(|(pid, _)| !(merged && pid.is_some_and(|pid| parts.contains(&pid))));
        for row in own.flat_map(|(_, rows)| rows) {
            let total = totals.entry(row.key).or_default();
            total.count = total.count.saturating_add(row.total.count);
            total.arguments.extend(row.total.arguments);
        }
        for (name, count) in share.records {
            *records.entry(("RECORD".to_owned(), name)).or_insert(0) += count;
        }
        findings.extend(share.findings);
    }
    for file in &search.agent_lists {
        for (kind, name) in sniff::agents(file)? {
            *records.entry((format!("AGENT_{kind}"), name)).or_insert(0) += 1;
        }
    }
    Ok(Summary {
        summary: 1,
        events: totals.into_iter().map(|(key, total)| Row { key, total }).collect(),
        records: records
            .into_iter()
            .map(|((category, name), count)| Records { category, name, count })
            .collect(),
        findings,
    })
}

fn rows(
    trace: &Trace,
    process: &Process,
    format: Format,
    layers: &[Option<tracewitness_ledger::Layer>],
) -> Vec<Row> {
    let mut counts = vec![None::<u64>; layers.len()];
    for (label, count) in process.occurrences() {
        counts[label as usize] = Some(counts[label as usize].unwrap_or(0).saturating_add(count));
    }
    let named = process
        .events
        .iter()
        .flat_map(|e| process.arguments_of(e).iter().map(|a| (e.label, a.name)));
    let named: BTreeSet<(u32, u32)> = named.collect::<HashSet<_>>().into_iter().collect();
    let row = |(label, count): (u32, u64)| {
        let (layer, (category, name)) = (layers[label as usize], trace.words(label));
        let arguments = named
            .range((label, 0)..=(label, u32::MAX))
            .map(|&(_, name)| trace.texts[name].to_owned());
        let (category, name) = (category.to_owned(), plain_name(layer, name).to_owned());
        Row {
            key: Key {
                format,
                layer: layer.map_or("other", |layer| layer.as_str()),
                category,
                name,
            },
            total: Total { count, arguments: arguments.collect() },
        }
    };
    (0..).zip(counts).filter_map(|(label, count)| Some((label, count?))).map(row).collect()
}

impl Summary {
    /// The lines are not yet safe to print.
    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = text::findings(&self.findings, true);
        for rows in self.events.chunk_by(|a, b| a.key.format == b.key.format) {
            let total = rows.iter().map(|row| row.total.count).fold(0, u64::saturating_add);
            let width = rows
                .iter()
                .map(|row| row.key.category.chars().count())
                .max()
                .unwrap_or(0)
                .clamp(8, 40);
            lines.push(format!(
                "{}: {}",
                rows[0].key.format,
                crate::report::words::counted(total, "event")
            ));
            lines.push(format!("{:>10}  {:6}  {:width$}  name", "count", "layer", "category"));
            let line = |Row { key, total }: &Row| {
                format!(
                    "{:>10}  {:6}  {:width$}  {}",
                    total.count, key.layer, key.category, key.name
                )
            };
            lines.extend(rows.iter().map(line));
        }
        if self.events.is_empty() {
            lines.push("no events".to_owned());
        }
        let record = |r: &Records| format!("{:>10}  {} {}", r.count, r.category, r.name);
        lines.extend((!self.records.is_empty()).then(|| "other records:".to_owned()));
        lines.extend(self.records.iter().map(record));
        lines
    }
}
