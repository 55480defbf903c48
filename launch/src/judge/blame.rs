//! Whose fault a failure is: the profiler's, the workload's or the set-up's.

use std::path::Path;

use super::FollowUp;
use super::examine::{Examination, Obstacle, examine};
use super::{files, log};
use crate::stored::layout::{ALONE, BASELINE, LOG, OUT, REPEAT, UNWITNESSED, WORK};
use crate::stored::{Blame, FinishedJob, Outcome, Record, Verdict};

/// Sets the verdict's blame, and gives the ground for it as the last of its reasons.
pub(super) fn assign(
    verdict: &mut Verdict,
    found: &Examination,
    dir: &Path,
    record: &mut Record,
    mut run: impl FnMut(FollowUp) -> Option<FinishedJob>,
) {
    let is_skipped = verdict.outcome == Outcome::Skipped;
    if found.obstacle == Some(Obstacle::Setup) {
        verdict.blame = Some(Blame::Setup);
        return;
    }
    if let Some(ground) = known_setup_fault(dir, record).filter(|_| !is_skipped) {
        return conclude(verdict, Blame::Setup, ground);
    }
    let Some(profiler) = record.first.spec.expectations.profiler.clone() else {
        let has_run = !record.first.spec.job.steps.is_empty();
        verdict.blame = (has_run && !is_skipped).then_some(Blame::Workload);
        if !is_skipped && let Some((blame, ground)) = without_witness(dir, record, run) {
            conclude(verdict, blame, ground);
        }
        return;
    };

    record.baseline = record.baseline.take().or_else(|| run(FollowUp::Baseline));
    let Some(baseline) = &record.baseline else { return };
    let baseline = examine(dir, &dir.join(BASELINE), baseline);
    let first = baseline.problems.first().map_or("", |problem| &problem.message);
    // Some profilers hide the exit code 77, and one could also be the reason for it, so only the
    // baseline can tell that a runtime is absent.
    if baseline.obstacle == Some(Obstacle::RuntimeAbsent) {
        *verdict = Verdict::new(Outcome::Skipped, first);
        return;
    } else if is_skipped {
        verdict.outcome = Outcome::Failed;
    }
    match baseline.obstacle {
        Some(Obstacle::Interrupted) => {
            return verdict
                .reasons
                .push("the baseline was interrupted, so nobody is blamed".into());
        }
        Some(Obstacle::Setup) => {
            return conclude(verdict, Blame::Setup, format!("without {profiler}, {first}"));
        }
        _ if !baseline.is_clean() => {
            let plain = || (Blame::Workload, format!("it fails without {profiler} too: {first}"));
            let (blame, ground) = without_witness(dir, record, run).unwrap_or_else(plain);
            return conclude(verdict, blame, ground);
        }
        _ => {}
    }
    if found.never_started {
        let ground =
            format!("{profiler} did not start the program; check its options and permissions");
        return conclude(verdict, Blame::Setup, ground);
    }
    if found.read_no_trace
        && let Some(file) = files::unexplained(&dir.join(OUT), &dir.join(BASELINE).join(OUT))
    {
        let ground = format!(
            "{profiler} wrote {}, which is in no format that the checker reads",
            file.display()
        );
        return conclude(verdict, Blame::Setup, ground);
    }

    if found.read_no_trace
        && let Some(file) = files::unexplained(&dir.join(WORK), &dir.join(BASELINE).join(WORK))
    {
        let ground = format!(
            "{profiler} left no trace in {OUT}/, and {WORK}/{} may be one; its command must use {{out}}",
            file.display()
        );
        return conclude(verdict, Blame::Setup, ground);
    }
    // Two libraries that each stand between a program and its MPI may trip over each other.
    if !found.problems.is_empty() {
        record.unwitnessed = record.unwitnessed.take().or_else(|| run(FollowUp::Unwitnessed));
    }
    if let Some(job) = &record.unwitnessed {
        let bare = examine(dir, &dir.join(UNWITNESSED), job);
        if !bare.shares_a_fault_with(found) {
            let ground =
                format!("under {profiler} it has failed so only together with the witness");
            return conclude(verdict, Blame::Setup, ground);
        }
    }

    record.repeat = record.repeat.take().or_else(|| run(FollowUp::Repeat));
    let again = record.repeat.as_ref().map(|job| examine(dir, &dir.join(REPEAT), job));
    let again = again
        .filter(|again| !matches!(again.obstacle, Some(Obstacle::Interrupted | Obstacle::Setup)));
    verdict.recurred = again.map(|again| again.shares_a_fault_with(found));
    let recurrence = match verdict.recurred {
        Some(true) => ", and a second run with it fails in the same way",
        Some(false) => {
            "; a second run with it did not fail in this way, so the fault comes and goes"
        }
        None => "",
    };
    conclude(verdict, Blame::Profiler, format!("it passes without {profiler}{recurrence}"));
}

/// Tells the program from the witness, after a run with just the two has failed. `None` for a
/// program that has no witness.
fn without_witness(
    dir: &Path,
    record: &mut Record,
    mut run: impl FnMut(FollowUp) -> Option<FinishedJob>,
) -> Option<(Blame, String)> {
    record.alone = record.alone.take().or_else(|| run(FollowUp::Alone));
    let alone = examine(dir, &dir.join(ALONE), record.alone.as_ref()?);
    Some(match (alone.problems.first(), alone.obstacle) {
        (None, _) => (Blame::Setup, "it passes without the witness".into()),
        (Some(first), Some(Obstacle::Setup | Obstacle::Interrupted)) => {
            (Blame::Setup, format!("without the witness, {}", first.message))
        }
        (Some(first), _) => (Blame::Workload, format!("it fails alone too: {}", first.message)),
    })
}

/// A fault of the set-up that needs no baseline to tell.
fn known_setup_fault(dir: &Path, record: &Record) -> Option<String> {
    if let Some(program) = &record.replaced {
        return Some(format!("{} was replaced during the run", program.display()));
    }
    let errors = &record.first.spec.expectations.setup_errors;
    let log = dir.join(&record.evidence).join(LOG);
    let (index, line) = log::first_match(&log, errors.iter().map(|error| &error.pattern))?;
    Some(format!("{line} ({})", errors[index].advice))
}

fn conclude(verdict: &mut Verdict, blame: Blame, ground: String) {
    let party = match blame {
        Blame::Profiler => "profiler",
        Blame::Workload => "workload",
        Blame::Setup => "set-up",
    };
    verdict.blame = Some(blame);
    verdict.reasons.push(format!("the {party} is to blame: {ground}"));
}
