//! The report as one HTML file. maud escapes all text.

use std::cmp::Reverse;
use std::path::Path;

use maud::{Markup, html};
use strum::VariantArray;
use tracewitness_report::{Finding, html as page, safe};

use super::scorecard::{self, Card};
use super::{plot, terminal};
use crate::base::error::Error;
use crate::stored::{Conclusion, Entry, Measure, Outcome, Record, Run};

/// Further cases with faults are only in the table of all cases.
const CASES_SHOWN: usize = 60;

/// The entries' directories are taken from `run_dir`.
pub(crate) fn write(run: &Run, run_dir: &Path, path: &Path) -> Result<(), Error> {
    page::write(path, &body(run, run_dir)).map_err(Error::io(path))
}

fn anchor(entry: &Entry) -> String {
    entry.title().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

fn is_faulty(entry: &Entry) -> bool {
    entry.dir.is_some() && !matches!(entry.verdict.outcome, Outcome::Passed | Outcome::Skipped)
}

fn body(run: &Run, run_dir: &Path) -> Markup {
    let cards = scorecard::cards(run);
    let mut faulty: Vec<&Entry> = run.cases.iter().filter(|entry| is_faulty(entry)).collect();
    // The case that shows the most comes first, and no known defect hides a new failure.
    faulty.sort_by_key(|entry| {
        let shown = scorecard::faults(entry);
        (!entry.verdict.outcome.fails_the_run(), Reverse(shown.len()))
    });
    let class = match run.verdict {
        Conclusion::Pass => "pass",
        Conclusion::Skipped => "skip",
        Conclusion::Fail | Conclusion::Interrupted | Conclusion::Incomplete => "fail",
    };
    html! {
        p.verdict.(class) { (terminal::verdict_word(run)) ": " (terminal::totals(run)) }
        @if let Some(mpi) = &run.conditions.mpi {
            p.none { (safe::lines(mpi)) ", site " (safe::lines(&run.conditions.site)) }
        }
        @for caveat in terminal::caveats(run) { p.warn { (caveat) } }
        @for card in &cards { (scorecard(card)) }
        @if cards.iter().any(|card| !card.costs().is_empty()) {
            h2 { "Cost" }
            (plot::slowdown(&cards))
            details { summary { "The figures" } (costs(&cards)) }
        }
        @if !faulty.is_empty() { h2 { "Faults" } }
        @for entry in faulty.iter().take(CASES_SHOWN) { (case(entry, run_dir)) }
        @if faulty.len() > CASES_SHOWN { p { "And " (faulty.len() - CASES_SHOWN) " more, listed below." } }
        h2 { "All cases" }
        (all_cases(run))
    }
}

fn scorecard(card: &Card<'_>) -> Markup {
    let (faults, exclusions) = (card.faults(), card.exclusions());
    html! {
        h2 { (safe::line(&card.title)) }
        p {
            (card.ran()) " ran, " (card.skipped()) " skipped, " (card.compared()) " events compared. "
            (card.conclusion().unwrap_or_default()) " " (safe::line(&card.remarks().join(" ")))
        }
        @if !faults.is_empty() {
            table.cases {
                tr { th { "Fault" } th { "Such as" } th { "Cases" } }
                @for (&fault, cases) in &faults {
                    tr {
                        th { (fault) }
                        td { @for line in scorecard::examples(fault, cases) { div { (safe::line(&line)) } } }
                        td.fail { a href={ "#" (anchor(cases[0])) } { (cases.len()) } }
                    }
                }
            }
        }
        (page::coverage(&card.coverage()))
        @if !exclusions.is_empty() {
            p { "The profiler's data excludes these:" }
            ul { @for line in &exclusions { li { (safe::line(line)) } } }
        }
    }
}

fn costs(cards: &[Card<'_>]) -> Markup {
    html! {
        table.costs {
            caption { "The median of the rounds, and their range" }
            tr { th { "Profiler" } th { "events a second" } @for measure in Measure::VARIANTS { th { (measure) } } }
            @for card in cards {
                @for cost in card.costs() {
                    tr {
                        th { (safe::lines(&card.title)) }
                        td { (scorecard::rate(cost.events_per_second)) }
                        @for measure in Measure::VARIANTS { td { (measure.text(cost)) } }
                    }
                }
            }
        }
    }
}

fn case(entry: &Entry, run_dir: &Path) -> Markup {
    let verdict = &entry.verdict;
    let errors: Vec<Finding> = verdict.errors().cloned().collect();
    let conclusion = verdict
        .reasons
        .last()
        .filter(|_| verdict.blame.is_some() || verdict.outcome == Outcome::Xpassed);
    let conclusion = conclusion.filter(|_| verdict.reasons.len() > verdict.problems.len());
    let record = entry.dir.as_ref().and_then(|dir| Record::read(&run_dir.join(dir)).ok());
    html! {
        h3 id=(anchor(entry)) { (safe::lines(&entry.title())) " " (verdict.outcome.as_told()) }
        @for problem in &verdict.problems {
            p { (safe::lines(&problem.message)) }
            @if let Some(defect) = &problem.known_defect { p { "Known defect of " (safe::line(defect)) } }
        }
        @for text in conclusion.into_iter().chain(&verdict.notes) { p { (safe::lines(text)) } }
        @if !verdict.log_tail.is_empty() { pre { (safe::lines(&verdict.log_tail.join("\n"))) } }
        (page::findings(&errors))
        @if let Some(record) = record {
            details open { summary { "To reproduce" } pre { (safe::lines(&record.commands())) } }
        }
    }
}

fn all_cases(run: &Run) -> Markup {
    html! {
        table.cases {
            tr { th { "Case" } th { "Result" } th { "Compared" } th { "Seconds" } }
            @for entry in &run.cases {
                @let verdict = &entry.verdict;
                tr {
                    td { (safe::lines(&entry.title())) }
                    @if verdict.outcome == Outcome::Skipped {
                        td.skip { "skipped: " (safe::lines(&verdict.reasons.join("; "))) }
                    } @else {
                        td.fail[verdict.outcome.fails_the_run()] { (verdict.outcome.as_told()) }
                    }
                    td { (verdict.compared) }
                    td { (format!("{:.1}", verdict.seconds)) }
                }
            }
        }
    }
}
