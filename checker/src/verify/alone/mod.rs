//! Verifying without a ledger: files must be well formed, times possible, messages paired, and the
//! formats of one run in agreement. Completeness cannot be checked.

mod agreement;
mod digest;

use std::collections::BTreeMap;

use rayon::prelude::*;

use self::digest::{Digest, ProcessDigest};
use super::{Judged, Options};
use crate::check::messages::Channels;
use crate::collections::{HashSet, IndexMap};
use crate::error::Error;
use crate::progress;
use crate::read::Format;
use crate::report::{Checked, Evidence, Finding, Kind, NotChecked};
use crate::search::Search;

pub(super) fn check<'a>(
    search: &'a Search<'_>,
    options: &Options,
    evidence: &mut Evidence,
) -> Result<Vec<Judged>, Error> {
    evidence.not_checked.push(NotChecked::new(
        "completeness was not checked: there is no ledger to say what really happened",
    ));
    let sources = search.readable_sources();
    if sources.is_empty() {
        evidence.findings.push(Finding::error(
            Kind::NoTrace,
            0,
            "no trace was found in the given paths",
        ));
    }
    let progress = progress::bar(sources.iter().map(|source| source.bytes()).sum());
    let digests =
        sources.par_iter().map(|source| Digest::of(source, &options.profilers, &progress));
    let mut digests: Vec<Digest<'a, '_>> = digests.collect::<Result<_, _>>()?;
    drop_merged(&mut digests, evidence);
    for digest in &mut digests {
        let (file, format) = (digest.source.path(), digest.source.format);
        digest.findings.extend(absent_layers(digest, options));
        let rank = digest.rank();
        for mut finding in digest.findings.drain(..) {
            digest.profiler.annotate(format, &mut finding);
            evidence.findings.push(finding.at(rank, file));
        }
        let (file, profiler) = (file.display().to_string(), digest.profiler.name.clone());
        evidence.checked.push(Checked { rank, file, format, profiler, compared: 0 });
    }
    for &layer in options.expect.iter().flatten() {
        let carried = |d: &Digest<'_, '_>| {
            d.profiler.layers(d.source.format).contains(&layer) || d.shows(layer)
        };
        if !digests.is_empty() && !digests.iter().any(carried) {
            let message = format!("the {layer} layer is expected, but no trace can carry it");
            evidence
                .findings
                .push(Finding::error(Kind::NoTrace, 0, message).about(Some(layer), None));
        }
    }
    messages(&digests, evidence);
    evidence.findings.extend(agreement::check(&digests));
    Ok(digests.iter().map(|digest| (digest.source.clone(), digest.rank())).collect())
}

fn drop_merged(digests: &mut Vec<Digest<'_, '_>>, evidence: &mut Evidence) {
    let is_perfetto = |digest: &Digest<'_, '_>| digest.source.format == Format::Perfetto;
    let parts = digests.iter().filter(|digest| is_perfetto(digest) && digest.processes.len() == 1);
    let parts: HashSet<u64> = parts.filter_map(|digest| digest.processes[0].pid).collect();
    digests.retain(|digest| {
        let all_apart = digest
            .processes
            .iter()
            .all(|process| process.pid.is_some_and(|pid| parts.contains(&pid)));
        let repeats =
            is_perfetto(digest) && digest.processes.len() > 1 && all_apart && !digest.damaged;
        if repeats {
            let reason = "it merges files that are checked on their own";
            evidence.not_checked.push(NotChecked::new(reason).at(None, digest.source.path()));
        }
        !repeats
    });
}

fn absent_layers(digest: &Digest<'_, '_>, options: &Options) -> Vec<Finding> {
    let carried = digest.profiler.layers(digest.source.format);
    let expected = options
        .expect
        .iter()
        .flatten()
        .filter(|layer| carried.contains(layer) && !digest.shows(**layer));
    let finding = |&layer| {
        Finding::error(Kind::NoTrace, 0, format!("the trace has nothing of the {layer} layer"))
            .about(Some(layer), None)
    };
    let mut findings: Vec<Finding> = expected.map(finding).collect();
    if findings.is_empty() && digest.processes.iter().all(|process| process.names.is_empty()) {
        findings.push(
            Finding::warning(Kind::NoTrace, 0, "the trace holds no event")
                .advising("check the profiler's tracing options"),
        );
    }
    if digest.damaged { Vec::new() } else { findings }
}

/// Pairs the messages within each file of several ranks, and among the files of one rank each.
fn messages(digests: &[Digest<'_, '_>], evidence: &mut Evidence) {
    let mut runs: IndexMap<_, Vec<(&Digest<'_, '_>, &ProcessDigest)>> = IndexMap::default();
    for digest in digests
        .iter()
        .filter(|digest| !digest.damaged && digest.shows(tracewitness_ledger::Layer::Mpi))
    {
        let own_file = (digest.processes.len() > 1).then(|| digest.source.path());
        runs.entry((digest.source.format, own_file))
            .or_default()
            .extend(digest.processes.iter().map(|p| (digest, p)));
    }
    for ((format, file), processes) in runs {
        let ranks: BTreeMap<u32, _> =
            processes.iter().filter_map(|(_, p)| Some((p.rank?, p.messages.as_deref()?))).collect();
        if ranks.len() != processes.len() {
            let reason = format!(
                "sends and receives were not paired in {format}: that takes each rank once, with every message's peer"
            );
            evidence.not_checked.push(NotChecked::new(reason));
            continue;
        }
        let channels = Channels::new(&ranks);
        let acausal = (file.is_some() && format.promises_global_clock())
            .then(|| channels.acausal(|_, _| true));
        for mut finding in channels.unpaired().into_iter().chain(acausal.flatten()) {
            processes[0].0.profiler.annotate(format, &mut finding);
            evidence
                .findings
                .push(Finding { file: file.map(|file| file.display().to_string()), ..finding });
        }
    }
}
