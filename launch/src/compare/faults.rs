//! Which faults are new, gone or much larger. A known defect is a fault all the same.

use std::collections::{BTreeMap, BTreeSet};

use tracewitness_report::{self as report, Cause, Finding, Property};

use super::{Comparison, Kind};
use crate::stored::{Entry, Outcome, ProblemKind, Run};

/// What makes two faults the same one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault<'r> {
    Problem(ProblemKind),
    Finding {
        kind: report::Kind,
        /// `None` where one of the runs stored no causes.
        cause: Option<(&'static str, Option<Property>)>,
        name: Option<&'r str>,
    },
}

/// What of a finding's cause stays the same from run to run.
fn identity(cause: &Cause) -> (&'static str, Option<Property>) {
    match cause {
        // Whether lost events happen to lie together, or at the end, is chance.
        Cause::Gap | Cause::StopsEarly => (Cause::Lost.word(), None),
        Cause::WrongValue { field } => (cause.word(), Some(*field)),
        _ => (cause.word(), None),
    }
}

/// What can be compared between the two runs of one case.
struct Scope<'r> {
    /// Files that `launch` has damaged in one of the runs are left out of both.
    cut_short: BTreeSet<&'r String>,
    has_causes: bool,
}

/// How a fault showed in one case.
struct Sighting<'r> {
    line: String,
    /// The most events that it concerned in one attempt.
    events: u64,
    defect: Option<&'r str>,
    /// Some run of the case did not have it.
    comes_and_goes: bool,
}

type Sightings<'r> = BTreeMap<Fault<'r>, Sighting<'r>>;

pub(super) struct Tracker<'r> {
    old: &'r Run,
    new: &'r Run,
    /// The group of each change so far, by its profiler.
    groups: BTreeMap<(Kind, Option<&'r str>, Fault<'r>), usize>,
}

impl<'r> Tracker<'r> {
    pub(super) fn new(old: &'r Run, new: &'r Run) -> Self {
        Self { old, new, groups: BTreeMap::new() }
    }

    /// `old` and `new` are the attempts at one case.
    pub(super) fn compare(&mut self, old: &[&'r Entry], new: &[&'r Entry], into: &mut Comparison) {
        let verdicts = || old.iter().chain(new).map(|entry| &entry.verdict);
        let mut errors = verdicts().flat_map(|verdict| verdict.errors());
        let scope = Scope {
            cut_short: verdicts().flat_map(|verdict| &verdict.cut_short).collect(),
            has_causes: !errors.any(|finding| matches!(finding.cause, Cause::Unstated { .. })),
        };
        let (before, after) = (sightings(old, &scope), sightings(new, &scope));
        let Entry { id, profiler, .. } = old[0];
        let version = |run: &'r Run| run.conditions.profilers.get(profiler.as_ref()?)?.as_ref();
        let is_same_version = version(self.old).is_some() && version(self.old) == version(self.new);
        let is_chance =
            |seen: &Sighting<'_>| is_same_version && (seen.comes_and_goes || seen.defect.is_some());

        let mut changes = Vec::new();
        for (&fault, seen) in &after {
            let was = before.get(&fault).map(|earlier| earlier.events);
            let (kind, detail) = match was {
                Some(was) if has_grown(was, seen.events) => (
                    Kind::Broke,
                    format!("{} events, where there were {was}: {}", seen.events, seen.line),
                ),
                Some(_) => continue,
                None if !was_judged(old) && was_judged(new) => (Kind::New, seen.line.clone()),
                None => (Kind::Broke, seen.line.clone()),
            };
            changes.push((if is_chance(seen) { Kind::Intermittent } else { kind }, fault, detail));
        }
        for (&fault, seen) in before.iter().filter(|(fault, _)| !after.contains_key(fault)) {
            let kind = if is_chance(seen) { Kind::Intermittent } else { Kind::Fixed };
            changes.extend(was_judged(new).then(|| (kind, fault, seen.line.clone())));
        }
        for (kind, fault, detail) in changes {
            let change = into.add(kind, id, detail);
            // Two programs that crash need not crash for one reason.
            if matches!(fault, Fault::Finding { .. }) {
                let key = (kind, profiler.as_deref(), fault);
                change.group = *self.groups.entry(key).or_insert(change.group);
            }
        }
    }
}

/// A fault that depends on timing varies from run to run, so only a manifold growth counts.
fn has_grown(before: u64, after: u64) -> bool {
    const TIMES: u64 = 5;
    const AT_LEAST: u64 = 20;
    before > 0 && after >= AT_LEAST.max(before.saturating_mul(TIMES))
}

/// A run that crashed or hung says nothing of the faults that its trace would have had.
fn was_judged(attempts: &[&Entry]) -> bool {
    attempts.iter().any(|e| !e.verdict.crashed && e.verdict.outcome != Outcome::Timeout)
}

fn sightings<'r>(attempts: &[&'r Entry], scope: &Scope<'_>) -> Sightings<'r> {
    let each: Vec<_> = attempts.iter().map(|entry| of_attempt(entry, scope)).collect();
    let count = |fault: &Fault<'_>| each.iter().filter(|own| own.contains_key(fault)).count();
    let unsteady: BTreeSet<Fault<'r>> =
        each.iter().flat_map(BTreeMap::keys).filter(|f| count(f) < each.len()).copied().collect();
    let mut all = Sightings::new();
    for (fault, seen) in each.into_iter().flatten() {
        let events = seen.events;
        let known = all.entry(fault).or_insert(seen);
        known.events = known.events.max(events);
        known.comes_and_goes |= unsteady.contains(&fault);
    }
    all
}

fn of_attempt<'r>(entry: &'r Entry, scope: &Scope<'_>) -> Sightings<'r> {
    let verdict = &entry.verdict;
    let comes_and_goes = verdict.recurred == Some(false);
    let mut seen = Sightings::new();
    // Any further problem follows from the first.
    if let Some(problem) = verdict.problems.first() {
        // The first release did not tell these apart, so a run of it could not be compared.
        let kind = match problem.kind {
            kind @ (ProblemKind::WrongResult | ProblemKind::Crash | ProblemKind::Hang) => kind,
            _ => ProblemKind::Other,
        };
        let line = problem.message.clone();
        seen.insert(
            Fault::Problem(kind),
            Sighting { line, events: 0, defect: problem.known_defect.as_deref(), comes_and_goes },
        );
    }
    let is_whole =
        |finding: &&Finding| finding.file.as_ref().is_none_or(|f| !scope.cut_short.contains(f));
    for finding in verdict.errors().filter(is_whole) {
        let first = || Sighting {
            line: finding.line(),
            events: 0,
            defect: finding.defect.as_ref().map(|known| &*known.text),
            comes_and_goes,
        };
        let cause = scope.has_causes.then(|| identity(&finding.cause));
        let fault = Fault::Finding { kind: finding.kind(), cause, name: finding.name.as_deref() };
        let sighting = seen.entry(fault).or_insert_with(first);
        sighting.events = sighting.events.saturating_add(finding.count);
    }
    seen
}
