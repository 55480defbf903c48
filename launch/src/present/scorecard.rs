//! What a run says about each profiler: its faults by kind, where loss begins, and its cost.

use std::collections::{BTreeMap, HashSet};

use strum::VariantArray;

use crate::base::text::{self, printable};
use crate::stored::{Blame, Cost, Entry, Finding, Measure, Outcome, ProblemKind, Run, Verdict};

const CRASH: &str = "crash";
const HANG: &str = "hang";
const WRONG_RESULT: &str = "wrong-result";
const OTHER: &str = "other";

/// The scorecard's columns. A failed rule is among the others.
pub(crate) fn kinds() -> impl Iterator<Item = &'static str> {
    let findings = Finding::KINDS.iter().copied().filter(|&kind| kind != "rule");
    [CRASH, HANG, WRONG_RESULT].into_iter().chain(findings).chain([OTHER])
}

/// One profiler's cases.
pub(crate) struct Card<'r> {
    /// With its version.
    pub(crate) title: String,
    entries: Vec<&'r Entry>,
    untried: &'r [String],
}

pub(crate) fn cards(run: &Run) -> Vec<Card<'_>> {
    let mut profilers: BTreeMap<&str, Vec<&Entry>> = BTreeMap::new();
    for entry in &run.cases {
        if let Some(name) = &entry.profiler {
            profilers.entry(name).or_default().push(entry);
        }
    }
    let card = |(name, entries): (&str, _)| {
        let version = run.conditions.profilers.get(name).cloned().flatten();
        Card {
            title: version.map_or(name.to_owned(), |v| format!("{name} {v}")),
            entries,
            untried: run.conditions.untried.get(name).map_or(&[], Vec::as_slice),
        }
    };
    profilers.into_iter().map(card).filter(|card| card.ran() > 0).collect()
}

/// The kinds of fault that a case shows in its profiler, known ones too.
pub(crate) fn faults(entry: &Entry) -> Vec<&'static str> {
    let verdict = &entry.verdict;
    if matches!(verdict.blame, Some(Blame::Workload | Blame::Setup)) {
        return Vec::new();
    }
    let kind = |kind: &str| kinds().find(|known| *known == kind).unwrap_or(OTHER);
    let mut kinds: Vec<&str> = verdict.errors().map(|finding| kind(&finding.kind)).collect();
    if let Some(problem) = verdict.problems.first().filter(|_| verdict.blame.is_some()) {
        kinds.push(match problem.kind {
            ProblemKind::Hang => HANG,
            ProblemKind::Crash => CRASH,
            ProblemKind::WrongResult => WRONG_RESULT,
            _ => OTHER,
        });
    }
    kinds
}

impl<'r> Card<'r> {
    pub(crate) fn ran(&self) -> usize {
        self.entries
            .iter()
            .filter(|entry| entry.dir.is_some() && entry.verdict.outcome != Outcome::Skipped)
            .count()
    }

    pub(crate) fn skipped(&self) -> usize {
        self.entries.iter().filter(|entry| entry.verdict.outcome == Outcome::Skipped).count()
    }

    pub(crate) fn compared(&self) -> u64 {
        self.entries.iter().map(|entry| entry.verdict.compared).sum()
    }

    pub(crate) fn showing(&self, kind: &str) -> Vec<&'r Entry> {
        self.entries.iter().copied().filter(|entry| faults(entry).contains(&kind)).collect()
    }

    /// By rising rate.
    pub(crate) fn costs(&self) -> Vec<&'r Cost> {
        let mut costs: Vec<&Cost> = self.entries.iter().flat_map(|e| &e.verdict.cost).collect();
        costs.sort_by(|a, b| a.events_per_second.total_cmp(&b.events_per_second));
        costs
    }

    /// Cases that failed, but not in a way that says anything about the profiler.
    fn undecided(&self) -> usize {
        self.entries
            .iter()
            .filter(|e| e.verdict.outcome.fails_the_run() && faults(e).is_empty())
            .count()
    }

    /// What the kinds of fault leave unsaid.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let undecided = Some(self.undecided()).filter(|&count| count > 0);
        let undecided =
            undecided.map(|count| format!("{} could not be judged.", text::count(count, "case")));
        let untried = Some(self.untried).filter(|names| !names.is_empty());
        let untried = untried
            .map(|names| format!("Not tried, as they are not for it: {}.", names.join(", ")));
        undecided.into_iter().chain(self.loss()).chain(untried).collect()
    }

    /// A sentence on the bursts, if any ran.
    fn loss(&self) -> Option<String> {
        // A burst that crashed has no trace that could show a loss, or that there was none.
        let judged = self
            .entries
            .iter()
            .filter(|e| e.verdict.compared > 0 || e.verdict.errors().next().is_some());
        let mut bursts: Vec<_> =
            judged.filter_map(|e| Some((e.verdict.pace?, &e.verdict))).collect();
        bursts.sort_by(|a, b| a.0.per_second().total_cmp(&b.0.per_second()));
        let lost = |verdict: &Verdict| {
            let mut files: BTreeMap<_, u64> = BTreeMap::new();
            let losses = verdict
                .errors()
                .filter(|f| ["missing", "malformed", "no-trace"].contains(&&*f.kind));
            losses.for_each(|f| *files.entry((f.file(), f.layer())).or_default() += f.count());
            files.into_values().max().filter(|&lost| lost > 0)
        };
        let first = bursts.iter().enumerate().find_map(|(i, burst)| Some((i, lost(burst.1)?)));
        let Some((index, lost)) = first else {
            let fastest = bursts.last()?.0;
            return Some(format!(
                "Nothing was lost, up to {} events a second.",
                rate(fastest.per_second())
            ));
        };
        let pace = bursts[index].0;
        let below = index.checked_sub(1).map_or("No slower burst was tried".into(), |slower| {
            format!("Nothing was lost at {}", rate(bursts[slower].0.per_second()))
        });
        Some(format!(
            "Loss begins at {} events a second: {lost} of {} were lost. {below}.",
            rate(pace.per_second()),
            pace.events
        ))
    }

    pub(crate) fn text(&self) -> String {
        let (ran, compared) = (text::count(self.ran(), "case"), self.compared());
        let mut lines = vec![format!(
            "\n{}: {ran} ran, {} skipped, {compared} events compared",
            printable(&self.title),
            self.skipped()
        )];
        for kind in kinds() {
            let cases = self.showing(kind);
            if let Some(first) = cases.first() {
                let count = text::count(cases.len(), "case");
                lines.push(format!("  {kind}, in {count}, such as {}", printable(&first.id)));
                lines.extend(examples(kind, &cases));
            }
        }
        if lines.len() == 1 && self.undecided() == 0 {
            lines.push(match compared {
                0 => "  Nothing was verified: no event was held against a ledger.".into(),
                _ => "  No fault was found.".into(),
            });
        }
        lines.extend(self.remarks().iter().map(|remark| format!("  {}", printable(remark))));
        lines.extend(cost_table(&self.costs()));
        lines.join("\n") + "\n"
    }
}

/// One finding for each known defect, and for each name that has none.
fn examples(kind: &str, cases: &[&Entry]) -> Vec<String> {
    const MOST: usize = 6;
    let mut seen = HashSet::new();
    let findings = cases.iter().flat_map(|entry| entry.verdict.errors());
    let findings =
        findings.filter(|f| f.kind == kind && seen.insert(f.known_defect().or(f.name.as_deref())));
    let line = |finding: &Finding| match finding.known_defect() {
        Some(defect) => format!("known defect of {defect}"),
        None => finding.message.clone(),
    };
    findings
        .take(MOST)
        .map(|f| format!("      {}", printable(&line(f)).replace('\n', " ")))
        .collect()
}

/// A row for each measure, and a column for each rate.
fn cost_table(costs: &[&Cost]) -> Vec<String> {
    let Some(first) = costs.first() else { return Vec::new() };
    let row = |title: &str, cell: &dyn Fn(&Cost) -> String| {
        let cells: String = costs.iter().map(|cost| format!(" {:>23}", cell(cost))).collect();
        format!("  {title:15}{cells}")
    };
    let heading =
        format!("  Cost, as the median (and range) of {}:", text::count(first.rounds, "round"));
    let rates = row("events a second", &|cost| rate(cost.events_per_second));
    let rows = Measure::VARIANTS
        .iter()
        .map(|measure| row(&measure.to_string(), &|cost| measure.text(cost)));
    [heading, rates].into_iter().chain(rows).collect()
}

/// To two digits.
pub(crate) fn rate(value: f64) -> String {
    let (value, unit) = match value {
        995_000.0.. => (value / 1e6, "M"),
        995.0.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    match value {
        100.0.. => format!("{:.0}{unit}", (value / 10.0).round() * 10.0),
        _ if value >= 10.0 || value.fract() == 0.0 => format!("{value:.0}{unit}"),
        _ => format!("{value:.1}{unit}"),
    }
}
