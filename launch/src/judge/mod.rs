//! From a finished job to its verdict: expected failures, and whose fault a failure is.

mod checker;
mod examine;
mod ledgers;
mod output;
mod record;
mod verdict;

use std::path::Path;

use wildmatch::WildMatch;

pub(crate) use self::examine::describe;
use self::examine::{Examination, Obstacle, examine};
pub(crate) use self::record::{Ran, Record};
pub(crate) use self::verdict::{Blame, Finding, Outcome, Verdict};
use crate::case::Defect;
use crate::plan::{BASELINE_DIR, LOG, Xfail};
use crate::text;

const TAIL_LINES: usize = 12;

/// Judges the case in `dir`. `run_baseline` is called if the record lacks one and it is needed.
pub(crate) fn judge(
    dir: &Path,
    record: &mut Record,
    run_baseline: impl FnOnce() -> Option<Ran>,
) -> Verdict {
    let evidence = dir.join(&record.evidence);
    let found = examine(dir, &evidence, &record.ran);
    let (outcome, reasons) = outcome(&found, record.ran.trial.expectations.xfail.as_ref());
    let mut verdict = Verdict {
        outcome,
        reasons,
        notes: notes(record),
        compared: found.compared,
        findings: found.findings.clone(),
        seconds: record.ran.ending.seconds,
        queued_seconds: record.ran.ending.queued_seconds,
        crashed: record.ran.ending.exit.is_crash(),
        ..Verdict::default()
    };
    let is_someones_fault =
        matches!(outcome, Outcome::Failed | Outcome::Timeout | Outcome::Skipped)
            && found.obstacle != Some(Obstacle::NoVerdict);
    if is_someones_fault {
        let expected = &record.ran.trial.expectations;
        verdict.notes.extend(expected.not_excused.clone().filter(|_| outcome == Outcome::Failed));
        if let Some(profiler) = &expected.profiler {
            record.baseline = record.baseline.take().or_else(run_baseline);
            let baseline =
                record.baseline.as_ref().map(|ran| examine(dir, &dir.join(BASELINE_DIR), ran));
            baseline.iter().for_each(|baseline| compare(&mut verdict, profiler, baseline));
        } else if outcome != Outcome::Skipped && !record.ran.trial.job.steps.is_empty() {
            verdict.blame = Some(Blame::Workload);
        }
    }
    if verdict.outcome.fails_the_run() && !found.problems.is_empty() {
        verdict.log_tail = output::tail(&evidence.join(LOG), TAIL_LINES);
    }
    record.cost_mishap.iter().for_each(|mishap| mishap.spoil(&mut verdict));
    verdict
}

fn notes(record: &Record) -> Vec<String> {
    let Ran { trial, ending } = &record.ran;
    let mut notes = record.notes.clone();
    if !trial.job.from_shell.is_empty() && !trial.job.steps.is_empty() {
        notes.push(format!(
            "the shell's own value was used for {}",
            trial.job.from_shell.join(", ")
        ));
    }
    if ending.left_behind > 0 {
        notes.push(format!(
            "{} outlived the job, and had to be ended",
            text::count(ending.left_behind, "program")
        ));
    }
    notes
}

/// An expected failure excuses an ordinary failure, and nothing else.
fn outcome(found: &Examination, xfail: Option<&Xfail>) -> (Outcome, Vec<String>) {
    let reasons = found.problems.iter().cloned().chain(found.errors().map(Finding::line)).collect();
    let outcome = match (found.obstacle, xfail) {
        (Some(Obstacle::RuntimeAbsent), _) => Outcome::Skipped,
        (Some(Obstacle::TimedOut), _) => Outcome::Timeout,
        (Some(Obstacle::Interrupted), _) => Outcome::Interrupted,
        (Some(Obstacle::NoVerdict), _) => Outcome::Failed,
        (None, Some(Xfail::Defects(defects))) if found.problems.is_empty() => {
            return against_defects(found, defects);
        }
        (None, Some(Xfail::AnyFailure)) if found.is_clean() => {
            return (Outcome::Xpassed, vec!["it is marked `xfail`, but passed".into()]);
        }
        (None, Some(Xfail::AnyFailure)) => Outcome::Xfailed,
        (None, _) if found.is_clean() => Outcome::Passed,
        (None, _) => Outcome::Failed,
    };
    (outcome, reasons)
}

/// Every error must be a listed defect, and every listed defect that is not optional must show.
fn against_defects(found: &Examination, defects: &[Defect]) -> (Outcome, Vec<String>) {
    let is = |finding: &Finding, defect: &Defect| {
        let fits = |pattern: &Option<String>, text| {
            pattern.as_ref().is_none_or(|p| WildMatch::new(p).matches(text))
        };
        finding.kind == defect.finding
            && fits(&defect.name, finding.name.as_deref().unwrap_or_default())
            && fits(&defect.says, &finding.message)
    };
    let others = found.errors().filter(|finding| !defects.iter().any(|defect| is(finding, defect)));
    let others: Vec<String> = others.map(Finding::line).collect();
    let absent = defects
        .iter()
        .filter(|defect| !defect.optional && !found.errors().any(|finding| is(finding, defect)));
    let absent: Vec<String> = absent
        .map(|d| {
            format!(
                "the known defect `{}` did not show; if it is mended, narrow its `versions`",
                d.finding
            )
        })
        .collect();
    match (others.is_empty(), absent.is_empty()) {
        (false, _) => (Outcome::Failed, others),
        (true, false) => (Outcome::Xpassed, absent),
        (true, true) if found.is_clean() => (Outcome::Passed, Vec::new()),
        (true, true) => (Outcome::Xfailed, found.errors().map(Finding::line).collect()),
    }
}

/// Some profilers hide the exit code 77, and one could also be the reason for it, so only the
/// baseline can tell that a runtime is absent.
fn compare(verdict: &mut Verdict, profiler: &str, baseline: &Examination) {
    let first = baseline.problems.first().map_or("", String::as_str);
    let outcome =
        if verdict.outcome == Outcome::Skipped { Outcome::Failed } else { verdict.outcome };
    let (blame, conclusion) = match baseline.obstacle {
        Some(Obstacle::RuntimeAbsent) => return *verdict = Verdict::new(Outcome::Skipped, first),
        Some(Obstacle::Interrupted | Obstacle::NoVerdict) => {
            (None, format!("the baseline cannot tell whose fault it is: {first}"))
        }
        _ if baseline.is_clean() => (
            Some(Blame::Profiler),
            format!("it passes without {profiler}, so {profiler} is to blame"),
        ),
        _ => (
            Some(Blame::Workload),
            format!(
                "it fails without {profiler} too, so the workload or the machine is to blame: {first}"
            ),
        ),
    };
    (verdict.outcome, verdict.blame) = (outcome, blame);
    verdict.reasons.push(conclusion);
}
