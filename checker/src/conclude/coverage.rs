//! Two views of the outputs' tables: coverage, and what was not checked.

use std::collections::BTreeSet;

use tracewitness_ledger::Layer;
use tracewitness_report::{Answers, Coverage, Evidence, NotChecked, Property, Reason};
use tracewitness_trace::collections::IndexMap;

use super::credit::Accounts;
use super::notes::Notes;
use super::run::Run;
use crate::checks::Table;

/// If more names share a reason, their layer is listed in their place.
const MOST_NAMES: usize = 50;

pub(super) fn report(run: &Run<'_>, accounts: &Accounts, evidence: &mut Evidence) {
    // For each row: its answers, its events, and the latest ledger that has added to those.
    let mut rows: IndexMap<_, (Answers, u64, Option<_>)> = IndexMap::default();
    let mut notes = Notes::default();
    for (id, account) in accounts.iter_enumerated() {
        for output in &account.outputs {
            for row in output.comparison.table.rows() {
                let key = (&output.profiler.name, output.format, row.layer, &row.name);
                let (answers, events, counted) = rows.entry(key).or_default();
                answers.merge(&row.answers);
                *events += if counted.replace(id) == Some(id) { 0 } else { row.events };
            }
            let (rank, file) =
                (run.inventory.rank(id), run.inventory.sources[output.source].path());
            let skips = skips(&output.comparison.table).into_iter().filter(|_| !output.is_copy);
            skips.for_each(|entry| notes.add(entry, rank, file));
        }
    }
    evidence.not_checked.extend(notes.finish());
    rows.sort_keys();
    let coverage =
        rows.into_iter().map(|((profiler, format, layer, name), (answers, events, _))| Coverage {
            profiler: profiler.clone(),
            format,
            layer,
            name: name.clone(),
            events,
            answers,
        });
    evidence.coverage = coverage.collect();
}

/// The names of one layer that have properties skipped for one reason. No properties stands for all.
type Skips<'a> = IndexMap<(Layer, &'a Reason, bool), Vec<(Option<&'a str>, Vec<Property>)>>;

/// One entry for each name and reason, or one for the layer where the reason is all its names'.
fn skips(table: &Table) -> Vec<NotChecked> {
    let (mut skips, mut names) = (Skips::default(), IndexMap::<_, usize>::default());
    for row in table.rows() {
        let mut reasons: IndexMap<&Reason, Vec<Property>> = IndexMap::default();
        // A fault's finding says that nothing more is known of those events.
        let skipped =
            row.answers.skipped().filter(|(_, reason)| **reason != Reason::NoEventInPlace);
        skipped.for_each(|(property, reason)| reasons.entry(reason).or_default().push(property));
        let is_whole = |properties: &Vec<Property>| properties.len() == row.answers.iter().count();
        *names.entry((row.layer, true)).or_default() += 1;
        *names.entry((row.layer, false)).or_default() +=
            usize::from(!reasons.values().any(is_whole));
        for (reason, properties) in reasons {
            let is_whole = is_whole(&properties);
            let properties = if is_whole { Vec::new() } else { properties };
            skips
                .entry((row.layer, reason, is_whole))
                .or_default()
                .push((row.name.as_deref(), properties));
        }
    }
    let mut entries = Vec::new();
    for ((layer, reason, is_whole), rows) in skips {
        let entry = |name, properties| NotChecked {
            properties,
            ..NotChecked::new(reason.clone()).about(Some(layer), name)
        };
        let is_of_a_value = *reason == Reason::NotInTrace;
        if rows.len() > MOST_NAMES || rows.len() == names[&(layer, is_whole)] && !is_of_a_value {
            let properties: BTreeSet<Property> =
                rows.into_iter().flat_map(|(_, properties)| properties).collect();
            entries.push(entry(None, properties.into_iter().collect()));
        } else {
            entries.extend(rows.into_iter().map(|(name, properties)| entry(name, properties)));
        }
    }
    entries
}
