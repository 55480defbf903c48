//! What differs between two runs of the same cases. The JSON keys are a promise.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Entry, Report};
use crate::cost::MEASURES;
use crate::judge::{Finding, Outcome};

/// The first three are regressions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Broke,
    Slowed,
    Skipped,
    Fixed,
    Cheaper,
    New,
}

#[derive(Serialize)]
pub(crate) struct Change {
    pub(crate) kind: Kind,
    pub(crate) id: String,
    pub(crate) detail: String,
}

impl Change {
    pub(crate) fn is_regression(&self) -> bool {
        self.kind <= Kind::Skipped
    }
}

/// All attempts at one case that came to a verdict.
#[derive(Default)]
struct Attempts<'r> {
    ran: Vec<&'r Entry>,
    /// Why there is none.
    excuse: Option<&'r str>,
}

/// What makes two faults the same one. A failure without a finding has no kind of finding.
type Fault<'r> = (&'r str, Option<&'r str>);

impl<'r> Attempts<'r> {
    /// Each with a line that describes it. A known defect is a fault all the same.
    fn faults(&self) -> BTreeMap<Fault<'r>, String> {
        let mut faults = BTreeMap::new();
        for verdict in self.ran.iter().map(|entry| &entry.verdict) {
            let known = |f: &'r Finding| ((&*f.kind, f.name.as_deref()), f.line());
            faults.extend(verdict.errors().map(known).collect::<Vec<_>>().into_iter().rev());
            let explained = verdict.errors().next().is_some() && verdict.log_tail.is_empty();
            if !explained && !matches!(verdict.outcome, Outcome::Passed | Outcome::Xpassed) {
                let how = if verdict.outcome == Outcome::Timeout { "hang" } else { "failure" };
                faults.insert((how, None), verdict.reasons.first().cloned().unwrap_or_default());
            }
        }
        faults
    }

    /// For each kind, the most events that one attempt's findings concern.
    fn worst_counts(&self) -> BTreeMap<&'r str, u64> {
        let mut worst = BTreeMap::new();
        for verdict in self.ran.iter().map(|entry| &entry.verdict) {
            for kind in verdict.errors().map(|finding| &*finding.kind) {
                let counts = verdict.errors().filter(|f| f.kind == kind).map(Finding::count);
                let known = worst.entry(kind).or_default();
                *known = counts.fold(0, u64::saturating_add).max(*known);
            }
        }
        worst
    }

    /// A run that crashed or hung says nothing of the faults that its trace would have had.
    fn was_judged(&self) -> bool {
        self.ran.iter().any(|e| !e.verdict.crashed && e.verdict.outcome != Outcome::Timeout)
    }
}

fn by_case(report: &Report) -> BTreeMap<&str, Attempts<'_>> {
    let mut cases: BTreeMap<&str, Attempts<'_>> = BTreeMap::new();
    for entry in &report.cases {
        let attempts = cases.entry(&entry.id).or_default();
        match entry.verdict.outcome {
            Outcome::Skipped | Outcome::Blocked | Outcome::Interrupted => {
                attempts.excuse = entry.verdict.reasons.first().map(String::as_str);
            }
            _ => attempts.ran.push(entry),
        }
    }
    cases
}

/// The changes, worst first, and the number of cases that ran both times.
pub(crate) fn between(old: &Report, new: &Report) -> (Vec<Change>, usize) {
    let (old, new, none) = (by_case(old), by_case(new), Attempts::default());
    let (mut changes, mut common) = (Vec::new(), 0);
    for &id in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let [old, new] = [&old, &new].map(|cases| cases.get(id).unwrap_or(&none));
        let mut note = |kind, detail: &str| {
            changes.push(Change { kind, id: id.to_owned(), detail: detail.to_owned() });
        };
        match (old.ran.first(), new.ran.first()) {
            (None, None) => {}
            (Some(_), None) => {
                note(Kind::Skipped, new.excuse.unwrap_or("the new run does not have it"))
            }
            (None, Some(entry)) => {
                let reason = entry.verdict.reasons.first().map(|reason| format!(": {reason}"));
                note(
                    Kind::New,
                    &format!(
                        "it {}{}",
                        entry.verdict.outcome.as_told(),
                        reason.unwrap_or_default()
                    ),
                )
            }
            (Some(_), Some(_)) => {
                common += 1;
                faults_changed(old, new, &mut note);
                faults_grew(old, new, &mut note);
                cost_changed(old, new, &mut note);
            }
        }
    }
    changes.sort_by_key(|change| change.kind);
    (changes, common)
}

fn faults_changed(old: &Attempts<'_>, new: &Attempts<'_>, note: &mut impl FnMut(Kind, &str)) {
    let (before, after) = (old.faults(), new.faults());
    // The checker merges the findings of many names into one that has no name.
    let has = |faults: &BTreeMap<Fault<'_>, String>, &(kind, name): &Fault<'_>| {
        faults.keys().any(|other| other.0 == kind && (other.1 == name || other.1.is_none()))
    };
    let has_kind = |faults: &BTreeMap<Fault<'_>, String>, kind| faults.keys().any(|f| f.0 == kind);
    for (fault, line) in &after {
        if !has(&before, fault) {
            note(if old.was_judged() || !new.was_judged() { Kind::Broke } else { Kind::New }, line);
        }
    }
    for (fault, line) in before.iter().filter(|_| new.was_judged()) {
        if !has(&after, fault) && (fault.1.is_some() || !has_kind(&after, fault.0)) {
            note(Kind::Fixed, line);
        }
    }
}

/// A fault that depends on timing varies from run to run, so only a manifold growth counts.
fn faults_grew(old: &Attempts<'_>, new: &Attempts<'_>, note: &mut impl FnMut(Kind, &str)) {
    const TIMES: u64 = 5;
    const AT_LEAST: u64 = 20;
    let before = old.worst_counts();
    for (kind, after) in new.worst_counts() {
        let before =
            before.get(kind).filter(|&&n| n > 0 && after >= AT_LEAST.max(n.saturating_mul(TIMES)));
        if let Some(before) = before {
            note(Kind::Broke, &format!("{kind}: {after} events, where there were {before}"));
        }
    }
}

fn cost_changed(old: &Attempts<'_>, new: &Attempts<'_>, note: &mut impl FnMut(Kind, &str)) {
    /// With fewer, all rounds of one run are too often above all of the other by chance.
    const FEWEST_ROUNDS: usize = 3;
    let [old, new] = [old, new].map(|case| case.ran.iter().find_map(|e| e.verdict.cost.as_ref()));
    if old.is_some() && new.is_none() {
        return note(Kind::Skipped, "its cost was not measured");
    }
    let Some((old, new)) = old.zip(new).filter(|(a, b)| a.rounds.min(b.rounds) >= FEWEST_ROUNDS)
    else {
        return;
    };
    for measure in &MEASURES {
        let detail =
            format!("{}: {} became {}", measure.title, measure.text(old), measure.text(new));
        if measure.rose(old, new) {
            note(Kind::Slowed, &detail);
        } else if measure.rose(new, old) {
            note(Kind::Cheaper, &detail);
        }
    }
}
