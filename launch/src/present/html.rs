//! The report as one HTML file. maud escapes all text.

use std::collections::HashSet;
use std::path::Path;

use maud::{Markup, PreEscaped, html};
use strum::VariantArray;
use tracewitness_report::html::{self as page, ROOM_FOR_FAULTS, ROOM_FOR_NAMES, fitting, line};
use tracewitness_report::words::counted;
use tracewitness_report::{fault, safe};

use super::discreet::Discreet;
use super::scorecard::{self, Card, JobFault};
use super::{conditions, plot, terminal};
use crate::base::error::Error;
use crate::stored::{Conclusion, Entry, Measure, Outcome, Run};

/// The bytes for the cases that failed, and for the table of all. With the room for faults and
/// names, the page stays under a megabyte.
const ROOM_FOR_CASES: usize = 250_000;
const ROOM_FOR_TABLE: usize = 150_000;
/// A fault links to this many cases, and a case lists this many faults.
const SHOWN: usize = 3;

/// The entries' directories are taken from `run_dir`.
pub(crate) fn write(run: &Run, run_dir: &Path, path: &Path) -> Result<(), Error> {
    let shown = Discreet::new(run, run_dir)?;
    let body = PreEscaped(shown.document(body(&shown).into_string()));
    page::write(path, &body).map_err(Error::io(path))
}

fn anchor(title: &str) -> String {
    title.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

fn body(shown: &Discreet<'_>) -> Markup {
    let run = &*shown.run;
    let cards = scorecard::cards(run);
    let failed = failed_cases(run, &cards);
    let (cases, more) = fitting(failed.iter().map(|entry| case(entry, shown)), ROOM_FOR_CASES);
    let titles: HashSet<String> = failed[..failed.len() - more].iter().map(|e| e.title()).collect();
    let link = |title: &str| titles.contains(title).then(|| anchor(title));
    let class = match run.verdict {
        Conclusion::Pass => "pass",
        Conclusion::Skipped => "skip",
        Conclusion::Fail | Conclusion::Interrupted | Conclusion::Incomplete => "fail",
    };
    html! {
        p.verdict.(class) { (terminal::verdict_word(run)) ": " (terminal::totals(run)) (terminal::worst(run)) }
        @for card in &cards { (page::trust(&card.title, &card.trust())) }
        (page::facts(&conditions::facts(run)))
        @for caveat in conditions::caveats(run) { p.warn { (caveat) } }
        @if run.conditions.hide_args { p.none { "The program's arguments are masked with X." } }
        @for card in &cards { (coverage(card, ROOM_FOR_NAMES / cards.len())) }
        @for card in &cards { (faults(card, ROOM_FOR_FAULTS / cards.len(), &link)) }
        @if cards.iter().any(|card| !card.costs().is_empty()) {
            h2 { "Cost" }
            (plot::slowdown(&cards))
            details { summary { "The figures" } (costs(&cards)) }
        }
        @if !failed.is_empty() { h2 { "Cases that did not pass" } (cases) }
        @if more > 0 { p { "And " (more) " more." } }
        h2 { "All cases" }
        (all_cases(run))
    }
}

/// First those that stand for a fault, then those that no fault above explains, then the rest.
fn failed_cases<'r>(run: &'r Run, cards: &[Card<'r>]) -> Vec<&'r Entry> {
    let of_jobs = cards.iter().flat_map(Card::job_faults).map(|own| own.cases[0].0.id.as_str());
    let of_traces = cards.iter().flat_map(Card::faults).map(|own| own.example.0);
    let examples: HashSet<&str> = of_jobs.chain(of_traces).collect();
    let failed = run.cases.iter().filter(|e| e.has_run() && e.verdict.outcome != Outcome::Passed);
    let mut failed: Vec<&Entry> = failed.collect();
    failed.sort_by_cached_key(|entry| {
        let is_example = examples.contains(entry.title().as_str());
        (!is_example, !entry.verdict.outcome.fails_the_run(), scorecard::shows_a_fault(entry))
    });
    failed
}

fn coverage(card: &Card<'_>, room: usize) -> Markup {
    let exclusions = card.exclusions();
    html! {
        h2 { "Coverage of " (line(&card.title)) }
        p {
            (counted(card.ran(), "case")) " ran, " (card.skipped()) " skipped, "
            (counted(card.compared(), "event")) " compared. " (line(&card.remarks().join(" ")))
        }
        (page::coverage(&card.coverage(), room))
        @if !exclusions.is_empty() {
            details {
                summary { "What the profiler's data excludes" }
                ul { @for text in &exclusions { li { (line(text)) } } }
            }
        }
    }
}

fn faults(card: &Card<'_>, room: usize, link: &dyn Fn(&str) -> Option<String>) -> Markup {
    let (of_jobs, of_traces) = (card.job_faults(), card.faults());
    let (worse, other): (Vec<_>, Vec<_>) =
        of_jobs.iter().partition(|own| own.kind.spoils_the_job());
    html! {
        @if !of_jobs.is_empty() || !of_traces.is_empty() {
            h2 { "Faults of " (line(&card.title)) ", the worst first" }
            @for own in worse { (job_fault(own, link)) }
            (page::faults(&of_traces, room, link))
            @for own in other { (job_fault(own, link)) }
        }
    }
}

fn job_fault(fault: &JobFault<'_>, link: &dyn Fn(&str) -> Option<String>) -> Markup {
    let defects = fault.defects();
    html! {
        section.finding {
            p { span.tag.fail { (fault.kind) } " " b { (line(fault.message())) } }
            dl {
                dt { (counted(fault.cases.len(), "case")) }
                @for title in fault.cases.iter().take(SHOWN).map(|own| own.0.title()) {
                    dd { a href=[link(&title).map(|id| format!("#{id}"))] { (line(&title)) } }
                }
                @if !defects.is_empty() { dt { "Cause" } @for text in &defects { dd { (line(text)) } } }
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
                        th { (safe::lines(&card.title)) }
                        td { (scorecard::rate(cost.events_per_second)) }
                        @for measure in Measure::VARIANTS { td { (measure.text(cost)) } }
                    }
                }
            }
        }
    }
}

fn case(entry: &Entry, shown: &Discreet<'_>) -> Markup {
    let verdict = &entry.verdict;
    let conclusion = verdict
        .reasons
        .last()
        .filter(|_| verdict.blame.is_some() || verdict.outcome == Outcome::Xpassed);
    let conclusion = conclusion.filter(|_| verdict.reasons.len() > verdict.problems.len());
    let faults = fault::of(verdict.errors());
    html! {
        h3 id=(anchor(&entry.title())) { (line(&entry.title())) " " (verdict.outcome.as_told()) }
        @for problem in verdict.problems.iter().take(SHOWN) {
            p { (line(&problem.message)) }
            @if let Some(defect) = &problem.known_defect { p { "Known defect of " (line(defect)) } }
        }
        @if verdict.problems.len() > SHOWN { p { "And " (verdict.problems.len() - SHOWN) " more." } }
        @if scorecard::shows_a_fault(entry) {
            @if !faults.is_empty() { p { "It shows " (fault::digest(&faults)) "." } }
        } @else {
            @for own in faults.iter().take(SHOWN) { p { (line(&own.line())) } }
        }
        @for text in conclusion.into_iter().chain(&verdict.notes) { p { (line(text)) } }
        @if !verdict.log_tail.is_empty() { (page::block(&verdict.log_tail.join("\n"))) }
        @if let Some(commands) = shown.commands(entry) {
            details { summary { "To reproduce" } (page::block(&commands)) }
        }
    }
}

fn all_cases(run: &Run) -> Markup {
    let row = |entry: &Entry| {
        let verdict = &entry.verdict;
        html! {
            tr {
                td { (line(&entry.title())) }
                @if verdict.outcome == Outcome::Skipped {
                    td.skip { "skipped: " (line(&verdict.reasons.join("; "))) }
                } @else {
                    td.fail[verdict.outcome.fails_the_run()] { (verdict.outcome.as_told()) }
                }
                td { (verdict.compared) }
                td { (format!("{:.1}", verdict.seconds)) }
            }
        }
    };
    let mut cases = Vec::from_iter(&run.cases);
    cases.sort_by_key(|entry| (!entry.verdict.outcome.fails_the_run(), !entry.has_run()));
    let (rows, more) = fitting(cases.into_iter().map(row), ROOM_FOR_TABLE);
    html! {
        table.cases { tr { th { "Case" } th { "Result" } th { "Compared" } th { "Seconds" } } (rows) }
        @if more > 0 { p { "And " (more) " more, which run.json lists." } }
    }
}
