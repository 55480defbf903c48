//! `checker summary`: what traces hold, with no ledger and no verdict.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tracewitness_report::words::counted;
use tracewitness_report::{Cause, Evidence, Finding, NotChecked, text};
use tracewitness_trace::Format;

use super::run::Run;

#[derive(Serialize)]
pub(crate) struct Summary {
    summary: u32,
    events: Vec<Row>,
    /// What is counted but is no event: OTF2's records by type, and processors.
    records: Vec<Records>,
    pub(crate) findings: Vec<Finding>,
    not_checked: Vec<NotChecked>,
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

/// A summary judges nothing, but says why a file's counts may be short.
pub(super) fn damage(run: &Run<'_>) -> Vec<Finding> {
    let findings = run
        .each()
        .flat_map(|(id, _, source)| source.findings.iter().map(move |finding| (id, finding)));
    let damage = findings.filter(|(_, finding)| matches!(finding.cause, Cause::Damaged(_)));
    damage.map(|(id, finding)| run.place(finding.clone(), None, id)).collect()
}

impl Summary {
    pub(super) fn new(run: &Run<'_>, evidence: Evidence) -> Self {
        let (mut totals, mut records, is_copy) =
            (BTreeMap::<Key, Total>::new(), BTreeMap::new(), run.copies());
        for (id, located, source) in run.each() {
            let own = source.processes.iter().filter(|process| !is_copy(id, process));
            for label in
                own.flat_map(|process| &process.contents).flat_map(|contents| &contents.labels)
            {
                let layer = label.layer.map_or("other", |layer| layer.as_str());
                let key = Key {
                    format: located.format(),
                    layer,
                    category: label.category.clone(),
                    name: label.name.clone(),
                };
                let total = totals.entry(key).or_default();
                total.count = total.count.saturating_add((label.ranges + label.instants).count);
                total.arguments.extend(label.arguments.iter().cloned());
            }
            for (name, count) in &source.records {
                *records.entry(("RECORD".to_owned(), name.clone())).or_insert(0) += count;
            }
        }
        for (kind, name) in &run.agents {
            *records.entry((format!("AGENT_{kind}"), name.clone())).or_insert(0) += 1;
        }
        Self {
            summary: 1,
            events: totals.into_iter().map(|(key, total)| Row { key, total }).collect(),
            records: records
                .into_iter()
                .map(|((category, name), count)| Records { category, name, count })
                .collect(),
            findings: evidence.findings,
            not_checked: evidence.not_checked,
        }
    }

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
            lines.push(format!("{}: {}", rows[0].key.format, counted(total, "event")));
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
        lines.extend(text::not_checked(&self.not_checked, true));
        lines
    }
}
