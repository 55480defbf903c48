//! The report for people: a line for each case as it ends, then the failures in full.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use console::{Style, StyledObject};
use tracewitness_report::words::{counted, list};
use tracewitness_report::{fault, safe};

use super::conditions;
use crate::stored::{Blame, Conclusion, Entry, Outcome, Run, Verdict};

const MOST_REASONS: usize = 8;

/// Its word in a case's line, and in the totals.
fn words(outcome: Outcome) -> (&'static str, &'static str) {
    match outcome {
        Outcome::Passed => ("PASS", "passed"),
        Outcome::Xfailed => ("XFAIL", "failed as expected"),
        Outcome::Skipped => ("SKIP", "skipped"),
        Outcome::Failed => ("FAIL", "failed"),
        Outcome::Timeout => ("TIMEOUT", "timed out"),
        Outcome::Xpassed => ("XPASS", "passed unexpectedly"),
        Outcome::Blocked => ("BLOCKED", "blocked"),
        Outcome::Interrupted => ("STOPPED", "interrupted"),
    }
}

fn style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Passed => Style::new().green(),
        Outcome::Xfailed | Outcome::Skipped => Style::new().yellow(),
        _ => Style::new().red().bold(),
    }
}

fn label(outcome: Outcome) -> StyledObject<&'static str> {
    style(outcome).apply_to(words(outcome).0)
}

fn indented(line: &str) -> String {
    format!("{:8}{}\n", "", safe::lines(line).replace('\n', "\n        "))
}

fn heading(entry: &Entry) -> String {
    let verdict = &entry.verdict;
    let mut facts = Vec::from_iter(entry.dir.as_ref().map(|_| format!("{:.1} s", verdict.seconds)));
    facts.extend(
        (verdict.queued_seconds > 0.0).then(|| format!("{:.1} s queued", verdict.queued_seconds)),
    );
    if verdict.compared > 0 {
        facts.push(format!("{} compared", counted(verdict.compared, "event")));
    } else if verdict.outcome == Outcome::Passed && entry.profiler.is_some() {
        facts.push("not held against a ledger".into());
    }
    let facts = if facts.is_empty() { String::new() } else { format!("  ({})", facts.join(", ")) };
    format!("{:7} {}{facts}\n", label(verdict.outcome), safe::lines(&entry.title()))
}

/// Nothing for a skipped case, unless `verbose`: the summary groups those by reason.
pub(crate) fn line(entry: &Entry, verbose: bool) -> String {
    let verdict = &entry.verdict;
    if verdict.outcome == Outcome::Skipped && !verbose {
        return String::new();
    }
    let reasons = verdict.reasons.iter().take(if verbose { usize::MAX } else { 1 });
    let known = if verdict.outcome == Outcome::Xfailed
        && verdict.problems.first().is_none_or(|first| first.defect.is_some())
    {
        "known defect, caught: "
    } else {
        ""
    };
    let reasons = reasons.map(|reason| indented(&format!("{known}{reason}")));
    let notes = verdict.notes.iter().map(|note| indented(&format!("note: {note}")));
    [heading(entry)].into_iter().chain(reasons).chain(notes).collect()
}

/// The first few reasons, and the last, which says who is to blame.
pub(super) fn reasons(verdict: &Verdict, most: usize) -> Vec<String> {
    match &verdict.reasons[..] {
        [first @ .., last] if first.len() >= most => {
            let more = format!("and {} more", first.len() + 2 - most);
            [&first[..most - 2], &[more, last.clone()]].concat()
        }
        all => all.to_vec(),
    }
}

fn failure(entry: &Entry, run_dir: &Path) -> String {
    let verdict = &entry.verdict;
    let mut lines = reasons(verdict, MOST_REASONS);
    lines.extend(verdict.log_tail.iter().map(|line| format!("| {line}")));
    lines.extend(entry.dir.as_ref().map(|dir| format!("in {}", run_dir.join(dir).display())));
    format!("\n{}{}", heading(entry), lines.iter().map(|line| indented(line)).collect::<String>())
}

fn is_only_findings(entry: &Entry) -> bool {
    let verdict = &entry.verdict;
    verdict.blame == Some(Blame::Profiler)
        && verdict.errors().next().is_some()
        && verdict.problems.is_empty()
}

/// The entries' directories are taken from `run_dir`.
pub(crate) fn summary(run: &Run, run_dir: &Path) -> String {
    let mut skips: BTreeMap<&str, usize> = BTreeMap::new();
    let mut failures = String::new();
    for entry in &run.cases {
        match entry.verdict.outcome {
            Outcome::Skipped => {
                *skips
                    .entry(entry.verdict.reasons.first().map_or("", String::as_str))
                    .or_default() += 1
            }
            Outcome::Interrupted if entry.dir.is_none() => {}
            // The scorecard sums these up.
            Outcome::Failed if run.conditions.qualifying && is_only_findings(entry) => {}
            outcome if outcome.fails_the_run() => failures += &failure(entry, run_dir),
            _ => {}
        }
    }
    let mut text = if skips.is_empty() { String::new() } else { "\nSkipped:\n".to_owned() };
    text.extend(skips.iter().map(|(reason, count)| format!("{count:7} {}\n", safe::lines(reason))));
    if run.conditions.qualifying {
        failures.extend(super::scorecard::cards(run).iter().map(|card| card.text()));
    }
    let mut last = conditions::caveats(run);
    if run.conditions.qualifying {
        let known = conditions::facts(run).into_iter().filter_map(|own| Some((own.0, own.1?)));
        last.splice(0..0, known.map(|(title, value)| format!("{title:12} {}", safe::line(&value))));
    }
    let last: String = last.into_iter().map(|line| line + "\n").collect();
    let word = style(outcome_of(run)).apply_to(verdict_word(run));
    format!("{text}{failures}\n{last}{word}: {}{}\n", totals(run), worst(run))
}

/// What went wrong in the cases that fail the run, the worst first. It follows the totals.
pub(super) fn worst(run: &Run) -> String {
    let failed = || run.cases.iter().filter(|entry| entry.verdict.outcome.fails_the_run());
    let problems = failed().filter_map(|entry| Some(entry.verdict.problems.first()?.kind));
    let problems: BTreeSet<_> = problems.filter(|kind| kind.spoils_the_job()).collect();
    let errors = failed().flat_map(|entry| entry.verdict.errors().map(|own| (&*entry.id, own)));
    let digest = Some(fault::digest(&fault::of_cases(errors))).filter(|text| !text.is_empty());
    let parts: Vec<String> =
        problems.iter().map(|kind| format!("a {kind}").replace('-', " ")).chain(digest).collect();
    if parts.is_empty() { String::new() } else { format!(": {}", list(&parts)) }
}

pub(super) fn totals(run: &Run) -> String {
    let counts = run.counts.iter().map(|(&outcome, count)| format!("{count} {}", words(outcome).1));
    let counts =
        if run.cases.is_empty() { "no case".into() } else { counts.collect::<Vec<_>>().join(", ") };
    let shards = match (run.conditions.shard, run.conditions.absent_shards) {
        (Some((_, all)), absent @ 1..) => {
            format!("; these are only {} of the run's {all} shards", all - absent)
        }
        _ => String::new(),
    };
    format!("{counts} in {:.1} s{shards}", run.conditions.seconds)
}

pub(super) fn verdict_word(run: &Run) -> &'static str {
    if run.verdict == Conclusion::Incomplete { "INCOMPLETE" } else { words(outcome_of(run)).0 }
}

fn outcome_of(run: &Run) -> Outcome {
    match run.verdict {
        Conclusion::Pass => Outcome::Passed,
        Conclusion::Fail | Conclusion::Incomplete => Outcome::Failed,
        Conclusion::Skipped => Outcome::Skipped,
        Conclusion::Interrupted => Outcome::Interrupted,
    }
}
