//! The report as one HTML file. maud escapes all text, and the checker draws the findings.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use maud::{Markup, PreEscaped, html};
use strum::VariantArray;
use tracewitness_report::html as page;

use super::scorecard::{self, Card, kinds};
use super::{plot, terminal};
use crate::base::error::Error;
use crate::base::text::printable;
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
        let shown = BTreeSet::from_iter(scorecard::faults(entry));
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
            p.none { (printable(mpi)) ", site " (printable(&run.conditions.site)) }
        }
        @if let Some(overrides) = terminal::overrides(run) { p.warn { (overrides) } }
        @if !cards.is_empty() { (scorecard(&cards)) }
        @for card in &cards {
            @let remarks = card.remarks().join(" ");
            @if !remarks.is_empty() { p { b { (printable(&card.title)) ": " } (printable(&remarks)) } }
        }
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

fn scorecard(cards: &[Card<'_>]) -> Markup {
    html! {
        table.scorecard {
            caption { "Cases that show each kind of fault; a dot is none among those that ran" }
            tr { th { "Profiler" } th { "Ran" } th { "Skipped" } @for kind in kinds() { th { (kind) } } }
            @for card in cards {
                tr {
                    th { (printable(&card.title)) }
                    td { (card.ran()) }
                    td { (card.skipped()) }
                    @for cases in kinds().map(|kind| card.showing(kind)) {
                        @match cases.first() {
                            Some(first) => td.fail { a href={ "#" (anchor(first)) } { (cases.len()) } },
                            None => td.none { "·" },
                        }
                    }
                }
            }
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
                        th { (printable(&card.title)) }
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
    let findings = serde_json::json!(verdict.errors().collect::<Vec<_>>());
    let drawn = serde_json::from_value::<Vec<_>>(findings)
        .ok()
        .map(|all| page::findings(&all).into_string());
    let conclusion = verdict
        .reasons
        .last()
        .filter(|_| verdict.blame.is_some() || verdict.outcome == Outcome::Xpassed);
    let conclusion = conclusion.filter(|_| verdict.reasons.len() > verdict.problems.len());
    let record = entry.dir.as_ref().and_then(|dir| Record::read(&run_dir.join(dir)).ok());
    html! {
        h3 id=(anchor(entry)) { (printable(&entry.title())) " " (verdict.outcome.as_told()) }
        @for problem in &verdict.problems { p { (printable(&problem.message)) } }
        @for text in conclusion.into_iter().chain(&verdict.notes) { p { (printable(text)) } }
        @if !verdict.log_tail.is_empty() { pre { (printable(&verdict.log_tail.join("\n"))) } }
        @if let Some(drawn) = &drawn { (PreEscaped(drawn)) }
        @if let Some(record) = record {
            details open { summary { "To reproduce" } pre { (printable(&record.commands())) } }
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
                    td { (printable(&entry.title())) }
                    @if verdict.outcome == Outcome::Skipped {
                        td.skip { "skipped: " (printable(&verdict.reasons.join("; "))) }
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
