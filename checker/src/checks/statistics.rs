//! A profiler's statistics must be those of its own events.

use tracewitness_report::{Cause, Finding, StatisticRow};
use tracewitness_trace::collections::{IdVec, IndexMap, id_vec};
use tracewitness_trace::{LabelId, Totals, Trace};

use super::faults::EXAMPLES;
use crate::subject::Loss;

fn sum(a: Totals, b: Totals) -> Totals {
    Totals {
        calls: a.calls + b.calls,
        total_ns: a.total_ns.wrapping_add(b.total_ns),
        shortest_ns: a.shortest_ns.into_iter().chain(b.shortest_ns).min(),
        longest_ns: a.longest_ns.max(b.longest_ns),
    }
}

/// One finding for each table that has wrong rows.
pub(crate) fn check(trace: &Trace) -> Vec<Finding> {
    if trace.statistics.is_empty() || !Loss::of(trace).is_nothing() {
        return Vec::new();
    }
    let mut by_label: IdVec<LabelId, Totals> = id_vec![Totals::default(); trace.labels().count()];
    for event in trace.processes.iter().flat_map(|process| &process.events) {
        let length = (event.end - event.start) as u64;
        let (shortest_ns, longest_ns) = (Some(length), Some(length));
        let own = Totals { calls: 1, total_ns: length, shortest_ns, longest_ns };
        by_label[event.label] = sum(by_label[event.label], own);
    }
    let mut wrong: IndexMap<&str, Vec<StatisticRow>> = IndexMap::default();
    for row in &trace.statistics {
        let (actual, all) = (row.totals, row.labels.iter().map(|&label| by_label[label]));
        let all = all.fold(Totals::default(), sum);
        let expected = Totals {
            shortest_ns: actual.shortest_ns.and(all.shortest_ns),
            longest_ns: actual.longest_ns.and(all.longest_ns),
            ..all
        };
        if actual != expected && actual.calls.max(expected.calls) > 0 {
            let row_name = row.name.clone();
            wrong.entry(&row.file).or_default().push(StatisticRow {
                name: row_name,
                actual,
                expected,
            });
        }
    }
    let finding = |(file, mut first): (&str, Vec<StatisticRow>)| {
        let count = first.len() as u64;
        first.truncate(EXAMPLES);
        Finding::new(Cause::WrongStatistics { table: file.to_owned(), first }, count)
    };
    wrong.into_iter().map(finding).collect()
}
