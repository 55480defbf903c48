//! What a report holds for: the program, the date, the machine, the MPI and the versions.

use tracewitness_report::words::{self, counted};
use tracewitness_report::{Reason, safe};

use crate::stored::{Conditions, Run};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The version that the profiler gave when it was asked, or else the one in its output.
pub(super) fn version<'r>(run: &'r Run, profiler: &str) -> Option<&'r str> {
    let mut cases = run.cases.iter().filter(|entry| entry.profiler.as_deref() == Some(profiler));
    let asked = run.conditions.profilers.get(profiler).and_then(Option::as_deref);
    asked.or_else(|| cases.find_map(|entry| entry.verdict.profiler_version.as_deref()))
}

/// The profilers that ran, each with its version.
pub(super) fn profilers(run: &Run) -> Vec<(&str, Option<&str>)> {
    let ran = run.cases.iter().filter(|entry| entry.has_run());
    let names: std::collections::BTreeSet<_> = ran.flat_map(|entry| &entry.profiler).collect();
    names.into_iter().map(|name| (name.as_str(), version(run, name))).collect()
}

/// Each under its title. `None` is what the run has not recorded.
pub(super) fn facts(run: &Run) -> Vec<(&'static str, Option<String>)> {
    let Conditions { started_ms, mpi, program, .. } = &run.conditions;
    let program = (!program.is_empty()).then(|| ("Program", Some(safe::command(program))));
    let mut facts = Vec::from_iter(program);
    facts.extend([
        ("Date", words::date(*started_ms)),
        ("Machine", machine(&run.conditions)),
        ("MPI", mpi.clone()),
    ]);
    facts.extend(
        profilers(run)
            .into_iter()
            .map(|(name, version)| ("Profiler", Some(words::exact_version(name, version)))),
    );
    facts.push(("Tracewitness", Some(tracewitness(&run.conditions))));
    facts
}

fn machine(Conditions { host, cores, site, .. }: &Conditions) -> Option<String> {
    let cores = cores.map(|count| counted(count, "core"));
    let site = (!site.is_empty()).then(|| format!("site {site}"));
    let parts: Vec<String> = [host.clone(), cores, site].into_iter().flatten().collect();
    (!parts.is_empty()).then(|| words::list(&parts))
}

/// The release that made the run, and this one if it is another.
pub(super) fn tracewitness(conditions: &Conditions) -> String {
    match conditions.tracewitness.as_deref() {
        Some(VERSION) => VERSION.into(),
        other => format!("{VERSION}, on a run of {}", other.unwrap_or("an earlier release")),
    }
}

/// What a reader must know before trusting the verdict.
pub(super) fn caveats(run: &Run) -> Vec<String> {
    let Conditions { overrides, version_notes, .. } = &run.conditions;
    let pairs = overrides.iter().map(|(name, value)| format!("{name}={value}"));
    let changed = (!overrides.is_empty())
        .then(|| format!("The cases were changed with --env {}", safe::command(pairs)));
    let holds = |(name, note): &(&String, &Reason)| {
        !matches!(note, Reason::VersionUnknown { .. }) || version(run, name).is_none()
    };
    let notes = version_notes.iter().filter(holds).map(|(_, note)| safe::line(&note.to_string()));
    notes.chain(changed).collect()
}
