//! From a digest to the run's evidence. Nothing here reads a file.

mod absent;
mod agreement;
mod alone;
mod coverage;
mod credit;
mod files;
mod ledgers;
mod notes;
mod run;
mod sift;
mod strays;
mod summary;
mod waits;

use tracewitness_report::{Evidence, NotChecked, Origin};
use tracewitness_trace::collections::{HashMap, IndexSet};

use self::run::Run;
pub(crate) use self::summary::Summary;
use crate::digest::Digest;
use crate::error::Error;
use crate::profilers::Profilers;

pub(crate) fn conclude(digest: Digest, profilers: &Profilers) -> Result<Evidence, Error> {
    let mut run = Run::new(digest, profilers);
    sift::non_traces(&mut run);
    let mut evidence =
        if run.inventory.has_ledgers { against_ledgers(&mut run)? } else { alone::conclude(&run) };
    evidence.findings.splice(0..0, std::mem::take(&mut run.inventory.evidence.findings));
    evidence.not_checked.extend(run.not_checked());
    evidence.origin = Origin::of(run.inventory.judged().map(|(_, ledger)| &*ledger.header));
    note_writers(&run, &mut evidence);
    Ok(evidence)
}

/// What traces hold, with no verdict.
pub(crate) fn summarise(digest: Digest, profilers: &Profilers) -> Summary {
    let mut run = Run::new(digest, profilers);
    sift::non_traces(&mut run);
    let mut evidence = Evidence {
        findings: summary::damage(&run),
        not_checked: run.not_checked(),
        ..Evidence::default()
    };
    label_defects(&run, &mut evidence);
    Summary::new(&run, evidence)
}

fn against_ledgers(run: &mut Run<'_>) -> Result<Evidence, Error> {
    files::complete(run);
    sift::stale(run)?;
    sift::unrelated(run);
    let mut evidence = Evidence::default();
    let mut accounts = credit::accounts(run);
    strays::report(run, &mut accounts, &mut evidence)?;
    credit::local_calls_lost(run, &mut accounts);
    waits::check(run, &mut accounts);
    absent::report(run, &mut accounts, &mut evidence);
    credit::report(run, &mut accounts, &mut evidence);
    coverage::report(run, &accounts, &mut evidence);
    ledgers::report(run, &mut evidence);
    Ok(evidence)
}

/// Says of each profiler that was judged how well its version is known, and labels its defects.
fn note_writers(run: &Run<'_>, evidence: &mut Evidence) {
    let judged: IndexSet<&str> =
        evidence.checked.iter().map(|output| output.profiler.as_str()).collect();
    let writers: IndexSet<_> = run
        .sources
        .iter()
        .flat_map(|source| &source.writer)
        .filter(|w| judged.contains(&*w.name))
        .collect();
    let notes: Vec<_> =
        writers.into_iter().filter_map(|writer| run.profilers.get(writer).version_note()).collect();
    evidence.not_checked.extend(notes.into_iter().map(NotChecked::new));
    label_defects(run, evidence);
}

/// A finding's profiler is the writer of its file, or else the one that the run was under.
fn label_defects(run: &Run<'_>, evidence: &mut Evidence) {
    let by_file = run.each().filter_map(|(_, located, source)| {
        Some((located.path().display().to_string(), source.writer.as_ref()?))
    });
    let by_file: HashMap<String, _> = by_file.filter(|_| !evidence.findings.is_empty()).collect();
    let usual = run.usual_writer();
    for finding in &mut evidence.findings {
        let writer =
            finding.file.as_ref().and_then(|file| by_file.get(file).copied()).or(usual.as_ref());
        finding.defect =
            writer.and_then(|writer| run.profilers.get(writer).known_defect(finding)).map(Box::new);
    }
}
