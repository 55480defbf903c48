//! What a file's ranks show only together, though different shards may have compared them: what its
//! damage has cost, and whether they are on one clock.

use tracewitness_report::{Cause, Finding, Kind, Reason};
use tracewitness_trace::DamageKind;
use tracewitness_trace::collections::HashMap;

use super::run::Run;
use crate::checks::{Comparison, messages, skew};
use crate::digest::{Examined, ProcessDigest};
use crate::discover::SourceId;
use crate::truth::span_of;

pub(super) fn complete(run: &mut Run<'_>) {
    for id in Vec::from_iter(run.sources.keys()) {
        charge_damage(&mut run.sources[id]);
        let (finding, reason) = clocks(run, id);
        run.sources[id].findings.extend(finding);
        run.sources[id].not_checked.extend(reason);
    }
}

fn comparisons(processes: &[ProcessDigest]) -> impl Iterator<Item = &Comparison> {
    processes.iter().filter_map(|process| process.comparison.as_deref())
}

fn charge_damage(Examined { processes, findings, damaged, .. }: &mut Examined) {
    let is_loss = |finding: &Finding| finding.kind() == Kind::Missing && finding.is_error();
    if comparisons(processes).flat_map(|comparison| &comparison.findings).any(is_loss) {
        findings.retain(|finding| finding.cause != Cause::Damaged(DamageKind::StrayEnd));
    }
    let is_serious = |f: &&mut Finding| matches!(f.cause, Cause::Damaged(_)) && f.is_error();
    let Some(finding) = findings.iter_mut().find(is_serious) else { return };
    let absent = comparisons(processes).flat_map(|c| &c.absent).map(|&(_, events)| events);
    let excused = comparisons(processes).map(|comparison| comparison.excused);
    finding.expected = excused.chain(absent.filter(|_| *damaged)).sum();
    finding.count = finding.count.max(finding.expected);
    finding.timeline = comparisons(processes).find_map(|c| c.excused_timeline.clone());
}

/// Skew between the ranks of one file: measured on one host, inferred from messages across hosts.
fn clocks(run: &Run<'_>, id: SourceId) -> (Option<Finding>, Option<Reason>) {
    let (source, mut fitted, mut clocks) = (&run.sources[id], Vec::new(), HashMap::default());
    for process in &source.processes {
        let Some((ledger, comparison)) = process.ledger().zip(process.comparison.as_ref()) else {
            continue;
        };
        let header = &run.inventory.ledgers[ledger].header;
        let fit = comparison.offset.zip(span_of(&run.summaries[&ledger]));
        let events = comparison.compared;
        fitted.extend(fit.map(|(offset, span)| skew::FittedRank { header, offset, events, span }));
        clocks.insert(header.rank, fit.map(|_| skew::clock_of(header)));
    }
    let owners = source.processes.iter().filter_map(ProcessDigest::ledger).count();
    let unmeasured = source.early.iter().filter(|early| {
        let both = clocks.get(&early.from).zip(clocks.get(&early.to));
        both.is_some_and(|(from, to)| from.is_none() || from != to)
    });
    let finding = skew::check(&fitted, run.inventory.request.timelines)
        .or_else(|| messages::acausal(unmeasured));
    let spans_hosts =
        fitted.windows(2).any(|two| skew::clock_of(two[0].header) != skew::clock_of(two[1].header));
    let reason = (fitted.len() == 1 && owners > 1)
        .then_some(Reason::SkewNeedsAllRanks)
        .or((spans_hosts && finding.is_none()).then_some(Reason::SkewAcrossHosts));
    (finding, reason)
}
