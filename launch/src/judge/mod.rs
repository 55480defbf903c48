//! From a finished job to its verdict. It reads the case's directory and never writes it.

mod blame;
mod checker;
mod examine;
mod expected;
mod files;
mod ledgers;
mod log;

use std::path::Path;

use tracewitness_report::Reason;
use tracewitness_report::words::counted;

use self::examine::{Obstacle, examine};
use crate::stored::layout::LOG;
use crate::stored::{
    Blame, Exit, FinishedJob, MeasurementFailure, Outcome, ProblemKind, Record, Run, Verdict,
    Workspace,
};

/// The further runs that tell whose fault a failure is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FollowUp {
    Baseline,
    Repeat,
    /// With neither profiler nor witness.
    Alone,
    /// With the profiler, and without the witness.
    Unwitnessed,
}

/// Judges the case in `dir`. `run` is called for a further run that is needed and that the record
/// lacks.
pub(crate) fn judge(
    dir: &Path,
    record: &mut Record,
    mut run: impl FnMut(FollowUp) -> Option<FinishedJob>,
) -> Verdict {
    let evidence = dir.join(&record.evidence);
    let found = examine(dir, &evidence, &record.first);
    let FinishedJob { spec, ending } = &record.first;
    let (outcome, reasons) = expected::outcome(&found, &spec.expectations);
    let mut verdict = Verdict {
        outcome,
        reasons,
        problems: found.problems.clone(),
        notes: notes(record),
        compared: found.compared,
        profiler_version: found.evidence.checked.iter().find_map(|own| own.version.clone()),
        findings: found.evidence.findings.clone(),
        coverage: found.evidence.coverage.clone(),
        not_checked: found.evidence.not_checked.clone(),
        cut_short: found.cut_short.clone(),
        seconds: ending.seconds,
        queued_seconds: ending.queued_seconds,
        crashed: ending.exit.is_crash(),
        ..Verdict::default()
    };
    // A pass on the first part of a run must not look like one on the whole.
    let mut reasons = verdict.not_checked.iter().map(|own| &own.reason);
    let stopped = reasons.find(|reason| matches!(reason, Reason::LedgerStopped { .. }));
    verdict.notes.extend(stopped.map(|reason| format!("not checked: {reason}")));
    if outcome.fails_the_run() {
        let excerpt = log::Excerpt::of(&evidence.join(LOG), ending.log_offset);
        let has_problems = !found.problems.is_empty();
        let defect = found.problems.first().and_then(|problem| problem.known_defect.as_ref());
        verdict.reasons.extend(defect.map(|text| format!("known defect of {text}")));
        let first_error = excerpt.errors.first().filter(|_| has_problems);
        verdict.reasons.extend(first_error.map(|line| format!("the log says: {line}")));
        verdict.log_tail = if has_problems { excerpt.all() } else { excerpt.warnings };
    }
    if outcome == Outcome::Failed && found.obstacle != Some(Obstacle::Setup) {
        verdict.notes.extend(spec.expectations.not_excused.clone());
    }
    let is_excused = expected::ending_is_excused(&found, &spec.expectations);
    if matches!(outcome, Outcome::Failed | Outcome::Timeout | Outcome::Skipped) {
        // An expected failure needs its baseline, but no second run.
        let run = |further| {
            (!is_excused || further == FollowUp::Baseline).then(|| run(further)).flatten()
        };
        blame::assign(&mut verdict, &found, dir, record, run);
    }
    if verdict.blame == Some(Blame::Workload)
        && matches!(record.first.spec.job.workspace, Some(Workspace::CopyOf { .. }))
    {
        verdict.notes.push("it ran in a copy of your directory; --in-place makes none".into());
    }
    if is_excused && verdict.blame == Some(Blame::Profiler) {
        (verdict.outcome, verdict.reasons) = (Outcome::Xfailed, expected::reasons(&found));
    }
    record.measurement_failure.iter().for_each(|failure| apply(failure, &mut verdict));
    verdict
}

/// Judges the files of an earlier run again. The entries' directories are paths from here.
pub(crate) fn judge_again(run: Run) -> Result<Run, crate::base::error::Error> {
    let Run { conditions, mut cases, .. } = run;
    for entry in &mut cases {
        let Some(dir) = entry.dir.as_deref().map(crate::base::absolute) else { continue };
        let verdict = judge(&dir, &mut Record::read(&dir)?, |_| None);
        // A skip stays what the run's --require made of it.
        if verdict.outcome != Outcome::Skipped {
            let (pace, cost) = (entry.verdict.pace, entry.verdict.cost.take());
            entry.verdict = Verdict { pace, cost, ..verdict };
        }
    }
    Ok(Run::new(conditions, cases))
}

/// A case whose cost could not be measured has failed.
pub(crate) fn apply(failure: &MeasurementFailure, verdict: &mut Verdict) {
    let culprit = if failure.under_profiler { Blame::Profiler } else { Blame::Workload };
    let (outcome, kind, blame) = match &failure.exit {
        Exit::Interrupted => (Outcome::Interrupted, ProblemKind::Setup, None),
        Exit::TimedOut => (Outcome::Timeout, ProblemKind::Hang, Some(culprit)),
        exit if exit.is_crash() => (Outcome::Failed, ProblemKind::Crash, Some(culprit)),
        _ => (Outcome::Failed, ProblemKind::Setup, verdict.blame.or(Some(Blame::Setup))),
    };
    let problem = kind.because(format!("a run that measures its cost failed: {}", failure.reason));
    verdict.reasons.push(problem.message.clone());
    verdict.problems.push(problem);
    (verdict.outcome, verdict.blame, verdict.crashed) = (outcome, blame, failure.exit.is_crash());
}

fn notes(record: &Record) -> Vec<String> {
    let FinishedJob { spec, ending } = &record.first;
    let mut notes = record.notes.clone();
    for (names, what) in [
        (&spec.job.overridden, "--env has set"),
        (&spec.job.from_shell, "the shell's own value was used for"),
        (&spec.job.not_from_shell, "the shell's own value was not used for"),
    ] {
        if !names.is_empty() && !spec.job.steps.is_empty() {
            notes.push(format!("{what} {}", names.join(", ")));
        }
    }
    if let Some(shards) = ending.shards.as_ref().filter(|shards| shards.exit.is_success()) {
        notes.push(format!("checked on its nodes, in {}", counted(shards.count, "shard")));
    }
    if ending.left_behind > 0 {
        let programs = counted(ending.left_behind, "program");
        notes.push(format!("{programs} outlived the job, and had to be ended"));
    }
    notes.extend(
        record.replaced.as_ref().map(|path| format!("{} changed during the run", path.display())),
    );
    notes
}
