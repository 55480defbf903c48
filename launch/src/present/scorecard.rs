//! What a run says about each profiler: its faults, what was verified, where loss begins, and its
//! cost.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use strum::VariantArray;
use tracewitness_report::words::counted;
use tracewitness_report::{Coverage, Kind, NotChecked, safe, text};

use crate::stored::{Blame, Cost, Entry, Measure, Outcome, ProblemKind, Run, Verdict};

/// A heading of the scorecard's faults.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    Job(ProblemKind),
    Trace(Kind),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job(kind) => kind.fmt(f),
            Self::Trace(kind) => kind.fmt(f),
        }
    }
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

fn speaks_of_profiler(entry: &Entry) -> bool {
    !matches!(entry.verdict.blame, Some(Blame::Workload | Blame::Setup))
}

/// The kinds of fault that a case shows in its profiler, known ones too.
pub(super) fn faults(entry: &Entry) -> BTreeSet<Fault> {
    let verdict = &entry.verdict;
    let of_job = verdict.problems.first().filter(|_| verdict.blame.is_some());
    let of_traces = verdict.errors().map(|finding| Fault::Trace(finding.kind()));
    let all = of_job.map(|problem| Fault::Job(problem.kind)).into_iter().chain(of_traces);
    all.filter(|_| speaks_of_profiler(entry)).collect()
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
        self.judged().map(|verdict| verdict.compared).sum()
    }

    /// The cases that show each kind of fault.
    pub(super) fn faults(&self) -> BTreeMap<Fault, Vec<&'r Entry>> {
        let mut cases: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &entry in &self.entries {
            faults(entry).into_iter().for_each(|fault| cases.entry(fault).or_default().push(entry));
        }
        cases
    }

    fn judged(&self) -> impl Iterator<Item = &'r Verdict> {
        self.entries.iter().filter(|entry| speaks_of_profiler(entry)).map(|entry| &entry.verdict)
    }

    pub(super) fn coverage(&self) -> Vec<Coverage> {
        self.judged().flat_map(|verdict| &verdict.coverage).cloned().collect()
    }

    /// A line for each rule by which the profiler's data kept something from being checked.
    pub(super) fn exclusions(&self) -> Vec<String> {
        let all = self.judged().flat_map(|verdict| &verdict.not_checked);
        let excluded: Vec<NotChecked> =
            all.filter(|own| own.reason.is_exclusion()).cloned().collect();
        text::not_checked(&excluded, false)
    }

    /// What can be said where no case shows a fault.
    pub(super) fn conclusion(&self) -> Option<&'static str> {
        (self.faults().is_empty() && self.undecided() == 0).then_some(match self.compared() {
            0 => "Nothing was verified: no event was held against a ledger.",
            _ => "No fault was found in what was verified.",
        })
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
            undecided.map(|count| format!("{} could not be judged.", counted(count, "case")));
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
            .filter(|e| speaks_of_profiler(e) && !e.verdict.crashed)
            .filter(|e| e.verdict.compared > 0 || e.verdict.errors().next().is_some());
        let mut bursts: Vec<_> =
            judged.filter_map(|e| Some((e.verdict.pace?, &e.verdict))).collect();
        bursts.sort_by(|a, b| a.0.per_second().total_cmp(&b.0.per_second()));
        let lost = |verdict: &Verdict| {
            let mut files: BTreeMap<_, u64> = BTreeMap::new();
            let losses = verdict
                .errors()
                .filter(|f| matches!(f.kind(), Kind::Missing | Kind::Malformed | Kind::NoTrace));
            losses.for_each(|f| *files.entry((f.file.clone(), f.layer)).or_default() += f.count);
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
        let (ran, compared) = (counted(self.ran(), "case"), self.compared());
        let mut lines = vec![format!(
            "\n{}: {ran} ran, {} skipped, {compared} events compared",
            safe::lines(&self.title),
            self.skipped()
        )];
        for (fault, cases) in self.faults() {
            let count = counted(cases.len(), "case");
            lines.push(format!("  {fault}, in {count}, such as {}", safe::line(&cases[0].id)));
            lines.extend(
                examples(fault, &cases).iter().map(|line| format!("      {}", safe::line(line))),
            );
        }
        let conclusion = self.conclusion().map(str::to_owned).into_iter();
        let scope = text::coverage(&self.coverage()).into_iter().chain(self.exclusions());
        let rest = conclusion.chain(scope).chain(self.remarks());
        lines.extend(rest.map(|line| format!("  {}", safe::line(&line))));
        lines.extend(cost_table(&self.costs()));
        lines.join("\n") + "\n"
    }
}

/// One line for each known defect, and for each cause and name that has none.
pub(super) fn examples(fault: Fault, cases: &[&Entry]) -> Vec<String> {
    const MOST: usize = 6;
    let verdicts = cases.iter().map(|entry| &entry.verdict);
    let problems = verdicts.clone().filter_map(|verdict| verdict.problems.first());
    let problems = problems.filter(|problem| Fault::Job(problem.kind) == fault);
    let problems =
        problems.map(|own| (own.known_defect.as_ref(), (&*own.message, None), own.message.clone()));
    let findings =
        verdicts.flat_map(Verdict::errors).filter(|own| Fault::Trace(own.kind()) == fault);
    let findings = findings.map(|own| {
        (
            own.defect.as_ref().map(|known| &known.text),
            (own.cause.word(), own.name.as_ref()),
            own.message(),
        )
    });
    let mut seen = HashSet::new();
    let distinct =
        problems.chain(findings).filter(|(defect, key, _)| seen.insert(defect.ok_or(*key)));
    let lines = distinct.map(|(defect, _, message)| {
        defect.map_or(message, |text| format!("known defect of {text}"))
    });
    lines.take(MOST).collect()
}

/// A row for each measure, and a column for each rate.
fn cost_table(costs: &[&Cost]) -> Vec<String> {
    let Some(first) = costs.first() else { return Vec::new() };
    let row = |title: &str, cell: &dyn Fn(&Cost) -> String| {
        let cells: String = costs.iter().map(|cost| format!(" {:>23}", cell(cost))).collect();
        format!("  {title:15}{cells}")
    };
    let heading =
        format!("  Cost, as the median (and range) of {}:", counted(first.rounds, "round"));
    let rates = row("events a second", &|cost| rate(cost.events_per_second));
    let rows = Measure::VARIANTS
        .iter()
        .filter(|measure| costs.iter().any(|cost| measure.of(cost).is_some()))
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
