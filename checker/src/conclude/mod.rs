//! From digests to the run's evidence. Nothing here reads a file.

mod absent;
mod agreement;
mod alone;
mod coverage;
mod credit;
mod ledgers;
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

/// `digests` are those of one inventory, each of its places in one of them.
pub(crate) fn conclude(digests: Vec<Digest>, profilers: &Profilers) -> Result<Evidence, Error> {
    let mut run = Run::new(digests, profilers);
    sift::non_traces(&mut run);
    let mut evidence =
        if run.inventory.has_ledgers { against_ledgers(&mut run)? } else { alone::conclude(&run) };
    evidence.findings.splice(0..0, run.inventory.evidence.findings.iter().cloned());
    evidence.not_checked.extend(run.not_checked());
    evidence.origin = Origin::of(run.inventory.judged().map(|(_, ledger)| &ledger.header));
    note_writers(&run, &mut evidence);
    Ok(evidence)
}

/// What traces hold, with no verdict.
pub(crate) fn summarise(digests: Vec<Digest>, profilers: &Profilers) -> Summary {
    let mut run = Run::new(digests, profilers);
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
    sift::stale(run)?;
    sift::unrelated(run);
    let mut evidence = Evidence::default();
    let mut accounts = credit::accounts(run);
    strays::report(run, &mut accounts, &mut evidence)?;
    credit::local_calls_lost(run, &mut accounts);
    waits::check(run, &mut accounts);
    absent::report(run, &mut accounts, &mut evidence);
    credit::report(run, &accounts, &mut evidence);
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
        finding.defect = writer.and_then(|writer| run.profilers.get(writer).known_defect(finding));
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::BufReader;
    use std::path::Path;

    use super::*;
    use crate::discover::{Request, discover};
    use crate::examine::examine;

    #[test]
    fn stored_digests_of_any_division_conclude_alike_once_the_files_are_gone() {
        let profilers = Profilers::load(&[], None, None).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let names = [
            "eztrace-probe",
            "nsys-bcast",
            "rocprofv3-fork-csv",
            "rocprofv3-shared-name",
            "rocprofsys-merged-perfetto",
        ];
        for (name, no_ledger) in names.into_iter().flat_map(|name| [(name, false), (name, true)]) {
            let archive =
                Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}.tar.xz"));
            let (dir, mut bytes) = (tempfile::tempdir().unwrap(), Vec::new());
            lzma_rs::xz_decompress(&mut BufReader::new(File::open(archive).unwrap()), &mut bytes)
                .unwrap();
            tar::Archive::new(&bytes[..]).unpack(dir.path()).unwrap();
            let request = Request {
                paths: vec![dir.path().join(name)],
                no_ledger,
                timelines: true,
                ..Request::default()
            };
            let inventory = discover(request).unwrap();
            let whole = conclude(
                vec![examine(inventory.clone(), &profilers, |_| true).unwrap()],
                &profilers,
            )
            .unwrap();

            let parts: Vec<u8> = (0..64).map(|_| random.u8(..3)).collect();
            let store = |part| {
                serde_json::to_string(
                    &examine(inventory.clone(), &profilers, |place| parts[place] == part).unwrap(),
                )
            };
            let stored = [2, 0, 1].map(|part| store(part).unwrap());
            drop(dir);
            let digests = stored.iter().map(|text| serde_json::from_str(text).unwrap()).collect();
            assert_eq!(conclude(digests, &profilers).unwrap(), whole, "{name}");
            assert!(!whole.checked.is_empty());
        }
    }
}
