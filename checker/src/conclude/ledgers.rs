//! What the ledgers say about the workload itself, and whether any of it was compared.

use tracewitness_ledger::{Layer, Outcome, Unknown};
use tracewitness_report::{Cause, Evidence, Finding, NotChecked, Reason};
use tracewitness_trace::collections::{HashMap, IndexMap};

use super::run::Run;
use crate::checks::skew::clock_of;
use crate::truth::span_of;

pub(super) fn report(run: &Run<'_>, evidence: &mut Evidence) {
    let judged = || run.inventory.judged().map(|(id, ledger)| (ledger, &run.summaries[&id]));
    let mut latest_start = HashMap::default();
    for (ledger, summary) in
        judged().filter(|(ledger, summary)| !ledger.is_child && summary.events_in(Layer::Mpi) > 0)
    {
        let latest = latest_start.entry((ledger.run, clock_of(&ledger.header))).or_insert(0);
        *latest = summary.span.map_or(0, |(start, _)| start).max(*latest);
    }
    for (ledger, summary) in judged() {
        let (header, rank) = (&ledger.header, Some(ledger.header.rank));
        // MPI_Finalize is collective, so no rank of a run ends before another has begun.
        let others_began = latest_start.get(&(ledger.run, clock_of(header)));
        let ended_too_early = summary.finalized
            && summary.span.zip(others_began).is_some_and(|((_, end), &start)| end < start);
        // Where a run has an id, only a header that names its clock can speak against that.
        let is_decisive = !ledger.is_child && (header.run.is_empty() || header.clock_id.is_some());
        let is_stale = ended_too_early && is_decisive && summary.outcome == Some(Outcome::Ok);
        let findings = Finding::of_ledger(summary)
            .into_iter()
            .chain(is_stale.then(|| Finding::new(Cause::LedgerStale, 0)));
        let child = ledger.is_child.then_some(header.pid);
        evidence
            .findings
            .extend(findings.map(|finding| Finding { child, ..finding.at(rank, &ledger.path) }));
        if let Some(why) = summary.stopped().map(str::to_owned) {
            let entry = |reason| NotChecked::new(reason).at(rank, &ledger.path);
            match span_of(summary).filter(|_| summary.events() > 0) {
                Some((start, end)) => evidence
                    .not_checked
                    .push(entry(Reason::LedgerStopped { after_ns: end - start, why })),
                None => evidence.no_verdict = Some(entry(Reason::LedgerEmpty { why })),
            }
        }
        evidence.not_checked.extend(summary.passed_over.iter().map(|(unknown, &lines)| {
            let what = match unknown {
                Unknown::Layer(layer) => format!("the layer {layer:?}"),
                Unknown::Kind(key) => format!("the kind {key:?}"),
            };
            NotChecked::new(Reason::UnknownLedgerLines { what, lines }).at(rank, &ledger.path)
        }));
    }
    nothing_compared(run, evidence);
}

/// A run of which nothing was compared gets no verdict, and a rank of which nothing was is named.
fn nothing_compared(run: &Run<'_>, evidence: &mut Evidence) {
    let has_errors =
        run.inventory.evidence.findings.iter().chain(&evidence.findings).any(Finding::is_error);
    if has_errors || run.inventory.request.expect.as_ref().is_some_and(Vec::is_empty) {
        return;
    }
    if evidence.compared() == 0 {
        evidence.no_verdict.get_or_insert(NotChecked::new(Reason::NothingCompared));
        return;
    }
    let mut ranks: IndexMap<u32, u64> = IndexMap::default();
    evidence
        .checked
        .iter()
        .for_each(|output| *ranks.entry(output.rank.unwrap_or(0)).or_default() += output.compared);
    let entry = |(rank, _)| NotChecked {
        rank: Some(rank),
        ..NotChecked::new(Reason::RankNotCompared { rank })
    };
    evidence
        .not_checked
        .extend(ranks.into_iter().filter(|&(_, compared)| compared == 0).map(entry));
}
