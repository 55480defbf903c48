//! Holding the ends of each rank's waits against the ledgers of the ranks that it waited for.

use tracewitness_report::{Answer, Property};
use tracewitness_trace::collections::IndexMap;

use super::credit::Accounts;
use super::run::Run;
use crate::checks::{skew, waits};

pub(super) fn check(run: &Run<'_>, accounts: &mut Accounts) {
    let mut groups: IndexMap<_, IndexMap<_, usize>> = IndexMap::default();
    for (id, ledger) in run.inventory.judged().filter(|(_, ledger)| !ledger.is_child) {
        let outputs = accounts[id].outputs.iter().enumerate();
        for (index, output) in outputs.filter(|(_, output)| !output.is_copy) {
            let key = (ledger.run, skew::clock_of(&ledger.header), output.format);
            groups.entry(key).or_default().entry(id).or_insert(index);
        }
    }
    for group in groups.values().filter(|group| group.len() > 1) {
        let ranks = group.iter().map(|(&id, &index)| {
            (run.inventory.rank(id), &accounts[id].outputs[index].comparison.waits)
        });
        for (place, finding) in waits::check(&ranks.collect::<Vec<_>>()) {
            let Some((&id, &index)) = group.get_index(place) else { continue };
            let comparison = &mut accounts[id].outputs[index].comparison;
            let rows = comparison.table.rows_mut();
            for row in
                rows.filter(|row| Some(row.layer) == finding.layer && row.name == finding.name)
            {
                row.answers.add(Property::Duration, Answer::Faulty);
            }
            comparison.table.share(&run.pool);
            comparison.findings.reserve_exact(1);
            comparison.findings.push(finding);
        }
    }
}
