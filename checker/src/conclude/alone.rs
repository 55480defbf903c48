//! Without a ledger: files must be well formed, times possible, the ranks' messages and collectives
//! consistent, and the formats of one run in agreement. Completeness cannot be checked.

use std::collections::BTreeMap;

use tracewitness_ledger::Layer;
use tracewitness_profile::Profiler;
use tracewitness_report::{Cause, Checked, Evidence, Finding, NotChecked, Reason};
use tracewitness_trace::collections::IndexMap;

use super::run::Run;
use super::{agreement, sift};
use crate::checks::messages::{acausal, unpaired};
use crate::digest::{Contents, Examined};
use crate::discover::SourceId;
use crate::names::has_standard_names;

fn contents(source: &Examined) -> impl Iterator<Item = &Contents> + Clone {
    source.processes.iter().filter_map(|process| process.contents.as_deref())
}

fn shows(source: &Examined, layer: Layer) -> bool {
    contents(source).any(|contents| contents.shows(layer))
}

pub(super) fn conclude(run: &Run<'_>) -> Evidence {
    let mut evidence =
        Evidence { not_checked: vec![NotChecked::new(Reason::NoLedger)], ..Evidence::default() };
    let (is_copy, mixed) = (run.copies(), sift::mixed_with_samples(run));
    let (mut judged, mut comparable) = (Vec::new(), Vec::new());
    for (id, located, source) in run.each() {
        let Some(profiler) = run.profiler(id) else { continue };
        if !source.damaged && source.processes.iter().all(|process| is_copy(id, process)) {
            evidence.not_checked.push(NotChecked::new(Reason::MergedCopy).at(None, located.path()));
            continue;
        }
        let rank = contents(source)
            .next()
            .and_then(|only| only.rank)
            .filter(|_| source.processes.len() == 1);
        let findings = source.findings.iter().cloned().chain(absent_layers(run, id, &profiler));
        evidence.findings.extend(findings.map(|finding| run.place(finding, rank, id)));
        let lacking = source.asked.iter().flatten().filter(|&&layer| {
            has_standard_names(layer)
                && !shows(source, layer)
                && contents(source).any(|c| !c.labels.is_empty())
        });
        evidence.not_checked.extend(lacking.map(|&layer| {
            NotChecked::new(Reason::LayerAbsent).at(rank, located.path()).about(Some(layer), None)
        }));
        let (file, version) = (
            located.path().display().to_string(),
            profiler.version.as_ref().map(ToString::to_string),
        );
        evidence.checked.push(Checked {
            rank,
            file,
            format: located.format(),
            profiler: profiler.name.clone(),
            version,
            compared: 0,
        });
        judged.push(id);
        // Where a finding already says that events are lost or misplaced, a disagreement is no news.
        let is_sound = !source.is_statistics
            && !mixed.contains(&id)
            && !source.findings.iter().any(Finding::is_error);
        comparable.extend(is_sound.then_some(id));
    }
    let is_unread = |entry: &NotChecked| matches!(entry.reason, Reason::UnreadFormat { .. });
    if judged.is_empty() && !run.inventory.evidence.not_checked.iter().any(is_unread) {
        evidence.findings.push(Finding::new(Cause::NoTraceFound, 0));
    }
    for &layer in run.inventory.request.expect.iter().flatten() {
        let carries = |&id: &SourceId| {
            let format = run.inventory.sources[id].format();
            shows(&run.sources[id], layer)
                || run.profiler(id).is_some_and(|profiler| profiler.layers(format).contains(&layer))
        };
        if !judged.is_empty() && !judged.iter().any(carries) {
            evidence
                .findings
                .push(Finding::new(Cause::LayerNotCarried { layer }, 0).about(Some(layer), None));
        }
    }
    ranks(run, &judged, &mut evidence);
    evidence.findings.extend(agreement::check(run, &comparable));
    evidence
}

/// The layers that were asked for and are not there.
fn absent_layers(run: &Run<'_>, id: SourceId, profiler: &Profiler) -> Vec<Finding> {
    let (source, format) = (&run.sources[id], run.inventory.sources[id].format());
    let is_empty = contents(source).all(|contents| contents.labels.is_empty());
    let has_nothing =
        is_empty && !source.damaged && !source.has_counters && source.not_checked.is_empty();
    let is_judged = !source.damaged && !source.is_statistics && !source.shares_with_sampler;
    let is_absent = |layer: &&Layer| {
        is_judged && profiler.layers(format).contains(layer) && !shows(source, **layer)
    };
    let finding =
        |&layer| Finding::new(Cause::LayerAbsent { layer, hint: None }, 0).about(Some(layer), None);
    let mut findings: Vec<Finding> = match &run.inventory.request.expect {
        Some(expected) => expected.iter().filter(is_absent).map(finding).collect(),
        // The trace's own record of its options says nothing of what the program does. So only a
        // trace without events is wrong by that, and for one reason. If it has records that are not
        // read, that leaves the layers whose every program makes a call to start them.
        None => {
            let is_due = |layer: &&Layer| has_nothing || is_empty && has_standard_names(**layer);
            let asked = source.asked.iter().flatten();
            asked.filter(is_absent).filter(is_due).map(finding).take(1).collect()
        }
    };
    if findings.is_empty() && has_nothing {
        let is_fault = run.inventory.request.expect.is_none()
            && source.asked.is_none()
            && profiler.formats.get(&format).is_some_and(|output| output.never_empty);
        findings.push(Finding::new(
            if is_fault { Cause::NothingRecorded } else { Cause::EmptyTrace },
            0,
        ));
    }
    findings
}

/// Holds the ranks against each other: within each file of several, and among the files of one each.
fn ranks(run: &Run<'_>, judged: &[SourceId], evidence: &mut Evidence) {
    let mut jobs: IndexMap<_, Vec<(SourceId, &Contents)>> = IndexMap::default();
    for &id in
        judged.iter().filter(|&&id| !run.sources[id].damaged && shows(&run.sources[id], Layer::Mpi))
    {
        let (source, format) = (&run.sources[id], run.inventory.sources[id].format());
        let own_file = (source.processes.len() > 1).then_some(id);
        jobs.entry((format, own_file))
            .or_default()
            .extend(contents(source).map(|contents| (id, contents)));
    }
    for ((format, own_file), processes) in jobs {
        let by_rank: BTreeMap<u32, _> = processes
            .iter()
            .filter_map(|&(id, contents)| Some((contents.rank?, (id, contents))))
            .collect();
        let messages: BTreeMap<u32, _> = by_rank
            .iter()
            .filter_map(|(&rank, (_, contents))| Some((rank, contents.messages.as_deref()?)))
            .collect();
        if by_rank.len() == processes.len() {
            evidence.findings.extend(uneven_collectives(run, &by_rank));
        }
        if messages.len() != processes.len() {
            evidence.not_checked.push(NotChecked::new(Reason::MessagesNotPaired { format }));
            continue;
        }
        let unpaired = unpaired(&messages)
            .map(|finding| finding.about(Some(Layer::Mpi), silent_receive(&processes)));
        let acausal = own_file.and_then(|id| acausal(run.sources[id].early.iter()));
        for finding in unpaired.into_iter().chain(acausal) {
            let file = own_file.map(|id| run.inventory.sources[id].path().display().to_string());
            evidence.findings.push(Finding { file, format: Some(format), ..finding });
        }
    }
}

/// A call that receives and never has arguments is why messages have only their sender's end.
fn silent_receive<'a>(processes: &[(SourceId, &'a Contents)]) -> Option<&'a str> {
    let mut labels = processes.iter().flat_map(|(_, contents)| &contents.labels);
    labels
        .find(|label| {
            ["MPI_Recv", "MPI_Irecv"].contains(&&*label.name) && label.arguments.is_empty()
        })
        .map(|label| &*label.name)
}

/// One finding for each rank that has fewer of a collective call on the world than another. Only
/// traces that run to the end are compared, as collection may have been stopped on purpose.
fn uneven_collectives(run: &Run<'_>, ranks: &BTreeMap<u32, (SourceId, &Contents)>) -> Vec<Finding> {
    let is_whole = |id: SourceId, contents: &Contents| {
        run.sources[id].processes.len() > 1
            || contents.labels.iter().any(|label| label.name == "MPI_Finalize")
    };
    let counted = ranks.iter().filter(|(_, (id, contents))| is_whole(*id, contents));
    let counted = counted
        .filter_map(|(&rank, &(id, contents))| Some((rank, id, contents.collectives.as_ref()?)));
    let mut most: BTreeMap<&String, (u64, u32)> = BTreeMap::new();
    for (rank, _, calls) in counted.clone() {
        for (call, &count) in calls {
            most.entry(call)
                .and_modify(|most| *most = if count > most.0 { (count, rank) } else { *most })
                .or_insert((count, rank));
        }
    }
    let finding = |(rank, id, calls): (u32, SourceId, &BTreeMap<String, u64>)| {
        let short = most.iter().map(|(&call, &(expected, other))| {
            (expected - calls.get(call).unwrap_or(&0), call, expected, other)
        });
        let (fewer, call, expected, other_rank) =
            short.clone().max().filter(|&(fewer, ..)| fewer > 0)?;
        let cause = Cause::UnevenCollectives {
            call: call.clone(),
            actual: expected - fewer,
            expected,
            other_rank,
        };
        Some(run.place(
            Finding::new(cause, short.map(|(fewer, ..)| fewer).sum()).about(Some(Layer::Mpi), None),
            Some(rank),
            id,
        ))
    };
    counted.filter_map(finding).collect()
}
