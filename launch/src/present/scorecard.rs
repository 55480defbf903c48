//! What a run says about each profiler: what to trust it for, its faults, where loss begins, and
//! its cost.

use std::collections::{BTreeMap, BTreeSet};

use strum::VariantArray;
use tracewitness_report::fault::{self, Fault};
use tracewitness_report::trust::{Item, Trust};
use tracewitness_report::words::{self, counted};
use tracewitness_report::{Coverage, Kind, safe, text};

use super::conditions;
use crate::stored::{Blame, Cost, Entry, Measure, Outcome, Problem, ProblemKind, Run, Verdict};

/// The terminal shows this many of a profiler's faults, and this many lines under each.
const FAULTS_SHOWN: usize = 20;
const LINES_SHOWN: usize = 6;

/// The cases whose jobs the profiler has spoilt in one way.
pub(super) struct JobFault<'r> {
    pub(super) kind: ProblemKind,
    /// Those that no known defect explains come first.
    pub(super) cases: Vec<(&'r Entry, &'r Problem)>,
}

impl JobFault<'_> {
    pub(super) fn message(&self) -> &str {
        &self.cases[0].1.message
    }

    /// A line for each known defect behind it, and one for what they leave unexplained.
    pub(super) fn defects(&self) -> Vec<String> {
        let all: BTreeSet<_> = self.cases.iter().map(|own| own.1.known_defect.as_ref()).collect();
        let line = |defect: &Option<&String>| match defect {
            Some(text) => Some(format!("known defect of {text}")),
            None => (all.len() > 1).then(|| "some of it is no known defect".into()),
        };
        all.iter().filter_map(line).collect()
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
    let card = |(name, entries): (&str, _)| Card {
        title: words::versioned(name, conditions::version(run, name)),
        entries,
        untried: run.conditions.untried.get(name).map_or(&[], Vec::as_slice),
    };
    profilers.into_iter().map(card).filter(|card| card.ran() > 0).collect()
}

fn speaks_of_profiler(entry: &Entry) -> bool {
    !matches!(entry.verdict.blame, Some(Blame::Workload | Blame::Setup))
}

/// How the profiler has spoilt a case's job. The further problems follow from the first.
fn job_fault(entry: &Entry) -> Option<&Problem> {
    entry.verdict.problems.first().filter(|_| entry.verdict.blame == Some(Blame::Profiler))
}

/// Whether a case shows a fault in its profiler, if only a known one.
pub(super) fn shows_a_fault(entry: &Entry) -> bool {
    let has_errors = entry.profiler.is_some() && entry.verdict.errors().next().is_some();
    job_fault(entry).is_some() || has_errors && speaks_of_profiler(entry)
}

impl<'r> Card<'r> {
    pub(crate) fn ran(&self) -> usize {
        self.entries.iter().filter(|entry| entry.has_run()).count()
    }

    pub(crate) fn skipped(&self) -> usize {
        self.entries.iter().filter(|entry| entry.verdict.outcome == Outcome::Skipped).count()
    }

    pub(crate) fn compared(&self) -> u64 {
        self.judged().map(|verdict| verdict.compared).sum()
    }

    /// The worst first.
    pub(super) fn job_faults(&self) -> Vec<JobFault<'r>> {
        let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (entry, problem) in self.entries.iter().filter_map(|&own| Some((own, job_fault(own)?)))
        {
            kinds.entry(problem.kind).or_default().push((entry, problem));
        }
        kinds.values_mut().for_each(|cases| cases.sort_by_key(|own| own.1.known_defect.is_some()));
        kinds.into_iter().map(|(kind, cases)| JobFault { kind, cases }).collect()
    }

    /// The errors in its traces, the worst first.
    pub(super) fn faults(&self) -> Vec<Fault<'r>> {
        let entries = self.entries.iter().filter(|entry| speaks_of_profiler(entry));
        fault::of_cases(entries.flat_map(|e| e.verdict.errors().map(|own| (e.id.as_str(), own))))
    }

    pub(super) fn trust(&self) -> Trust {
        let not_checked = self.whole().flat_map(|entry| &entry.verdict.not_checked);
        let rows = self.whole().flat_map(|e| e.verdict.coverage.iter().map(|row| (&*e.id, row)));
        let mut trust = Trust::new(rows, &self.faults(), not_checked);
        let (worse, other): (Vec<_>, Vec<_>) =
            self.job_faults().into_iter().partition(|own| own.kind.spoils_the_job());
        let item = |own: &JobFault<'_>| {
            let what = match own.kind {
                ProblemKind::WrongResult => "Leaving the program's result alone",
                ProblemKind::Crash => "Running without a crash",
                ProblemKind::Hang => "Running without a hang",
                _ => "What some cases expect",
            };
            let cases = cases_such_as(own.cases.len(), &own.cases[0].0.id);
            Item::new(what, format!("it failed at that in {cases}"))
        };
        trust.distrusted.splice(0..0, worse.iter().map(item));
        // Where the checker has found an error, an absent file or message only follows from it.
        let is_news = |own: &&JobFault<'_>| {
            own.cases.iter().any(|case| case.0.verdict.errors().next().is_none())
        };
        trust.distrusted.extend(other.iter().filter(is_news).map(item));
        let gaps = [(self.undecided(), "could not be judged"), (self.skipped(), "could not run")];
        let gaps = gaps.into_iter().filter(|gap| gap.0 > 0);
        let gaps =
            gaps.map(|(count, what)| Item::new(format!("{} {what}", counted(count, "case")), ""));
        let untried = (!self.untried.is_empty()).then(|| {
            Item::new(counted(self.untried.len(), "scenario"), "they are not for this profiler")
        });
        trust.untested.splice(0..0, gaps.chain(untried));
        trust
    }

    fn judged(&self) -> impl Iterator<Item = &'r Verdict> {
        self.entries.iter().filter(|entry| speaks_of_profiler(entry)).map(|entry| &entry.verdict)
    }

    /// The findings that a crash or a cut file explains are dropped, and their coverage is void.
    fn whole(&self) -> impl Iterator<Item = &'r Entry> {
        let judged = self.entries.iter().copied().filter(|entry| speaks_of_profiler(entry));
        judged.filter(|entry| !entry.verdict.crashed && entry.verdict.cut_short.is_empty())
    }

    pub(super) fn coverage(&self) -> Vec<&'r Coverage> {
        self.whole().flat_map(|entry| &entry.verdict.coverage).collect()
    }

    /// A line for each rule by which the profiler's data kept something from being checked.
    pub(super) fn exclusions(&self) -> Vec<String> {
        let all = self.judged().flat_map(|verdict| &verdict.not_checked);
        text::not_checked(all.filter(|own| own.reason.is_exclusion()), false)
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
            .filter(|e| e.verdict.outcome.fails_the_run() && !shows_a_fault(e))
            .count()
    }

    /// What the lists leave unsaid.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let untried = Some(self.untried).filter(|names| !names.is_empty());
        let untried = untried
            .map(|names| format!("Not tried, as they are not for it: {}.", names.join(", ")));
        self.loss().into_iter().chain(untried).collect()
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
                "Nothing was lost, up to {} events a second, in the bursts.",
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
        for list in self.trust().lists() {
            lines.push(format!("  {}", list.title));
            let items = list.items.iter().map(Item::to_string);
            let items = items.chain(list.items.is_empty().then(|| list.if_empty.into()));
            lines.extend(items.map(|item| format!("      {}", safe::line(&item))));
        }
        let faults = self.fault_lines();
        lines.extend((!faults.is_empty()).then(|| "  Faults, the worst first".into()));
        lines.extend(faults);
        let scope = [text::coverage(&self.coverage()), self.exclusions()].concat();
        lines.extend((!scope.is_empty()).then(|| "  Coverage".into()));
        lines.extend(scope.iter().map(|line| format!("      {}", safe::line(line))));
        lines.extend(self.remarks().iter().map(|line| format!("  {}", safe::line(line))));
        lines.extend(cost_table(&self.costs()));
        lines.join("\n") + "\n"
    }

    fn fault_lines(&self) -> Vec<String> {
        let one = |word: &str, cases: usize, case: &str, first: String, defects: Vec<String>| {
            let heading = format!("      {word}, in {}", cases_such_as(cases, case));
            let rest = [first].into_iter().chain(defects).take(LINES_SHOWN);
            let lines = [heading].into_iter().chain(rest.map(|line| format!("          {line}")));
            lines.map(|line| safe::line(&line)).collect::<Vec<_>>()
        };
        let of_jobs = self.job_faults().into_iter().map(|own| {
            let (word, case) = (own.kind.to_string(), &own.cases[0].0.id);
            one(&word, own.cases.len(), case, own.message().into(), own.defects())
        });
        let faults = self.faults();
        let of_traces = faults.iter().take(FAULTS_SHOWN).map(|own| {
            one(own.cause().word(), own.cases().len(), own.example.0, own.line(), own.defects())
        });
        let more = faults.len().checked_sub(FAULTS_SHOWN).filter(|&more| more > 0);
        let more = more.map(|more| format!("      and {}", counted(more, "more fault")));
        of_jobs.chain(of_traces).flatten().chain(more).collect()
    }
}

fn cases_such_as(count: usize, example: &str) -> String {
    if count == 1 { example.into() } else { format!("{count} cases, such as {example}") }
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
