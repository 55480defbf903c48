//! What differs between two runs of the same cases. The JSON keys are a promise.

mod costs;
mod faults;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::stored::{Conditions, Entry, Outcome, Run};

/// The first three are regressions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Broke,
    Slowed,
    Skipped,
    /// A fault that comes and goes, and that the other run's profiler has too.
    Intermittent,
    Fixed,
    Cheaper,
    New,
}

#[derive(Serialize)]
pub(crate) struct Change {
    pub(crate) kind: Kind,
    pub(crate) id: String,
    pub(crate) detail: String,
    /// Changes with the same number are one change that shows in several cases.
    pub(crate) group: usize,
}

pub(crate) struct Comparison {
    /// The worst first.
    pub(crate) changes: Vec<Change>,
    /// The number of cases that ran both times.
    pub(crate) common: usize,
    /// What else is not the same in the two runs, and what could not be compared.
    pub(crate) differences: Vec<String>,
}

impl Comparison {
    pub(crate) fn of(old: &Run, new: &Run, with_costs: bool) -> Self {
        let (before, after, none) = (by_case(old), by_case(new), Attempts::default());
        let differences = differences(&old.conditions, &new.conditions);
        let mut all = Self { changes: Vec::new(), common: 0, differences };
        let (mut faults, mut common) = (faults::Tracker::new(old, new), Vec::new());
        for &id in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let [old, new] = [&before, &after].map(|cases| cases.get(id).unwrap_or(&none));
            match (old.ran.first(), new.ran.first()) {
                (None, None) => {}
                (Some(_), None) => {
                    all.add(
                        Kind::Skipped,
                        id,
                        new.excuse.unwrap_or("the new run does not have it"),
                    );
                }
                (None, Some(Entry { verdict, .. })) => {
                    let reason = verdict.reasons.first().map(|reason| format!(": {reason}"));
                    let told = verdict.outcome.as_told();
                    all.add(Kind::New, id, format!("it {told}{}", reason.unwrap_or_default()));
                }
                (Some(_), Some(_)) => {
                    faults.compare(&old.ran, &new.ran, &mut all);
                    common.push((&old.ran[..], &new.ran[..]));
                }
            }
        }
        if with_costs {
            costs::compare(&common, &mut all);
        }
        all.common = common.len();
        all.changes.sort_by_key(|change| change.kind);
        all
    }

    /// Adds a change that is a group of its own.
    fn add(&mut self, kind: Kind, id: &str, detail: impl Into<String>) -> &mut Change {
        let group = self.changes.len();
        self.changes.push(Change { kind, id: id.to_owned(), detail: detail.into(), group });
        &mut self.changes[group]
    }

    pub(crate) fn regressions(&self) -> usize {
        let changes = self.changes.iter().filter(|change| change.kind <= Kind::Skipped);
        changes.map(|change| change.group).collect::<BTreeSet<_>>().len()
    }
}

/// All attempts at one case that came to a verdict.
#[derive(Default)]
struct Attempts<'r> {
    ran: Vec<&'r Entry>,
    /// Why there is none.
    excuse: Option<&'r str>,
}

fn by_case(run: &Run) -> BTreeMap<&str, Attempts<'_>> {
    let mut cases: BTreeMap<&str, Attempts<'_>> = BTreeMap::new();
    for entry in &run.cases {
        let (attempts, verdict) = (cases.entry(&entry.id).or_default(), &entry.verdict);
        let has_no_verdict =
            matches!(verdict.outcome, Outcome::Skipped | Outcome::Blocked | Outcome::Interrupted)
                || verdict.blame == Some(crate::stored::Blame::Setup);
        if has_no_verdict {
            attempts.excuse = verdict.reasons.first().map(String::as_str);
        } else {
            attempts.ran.push(entry);
        }
    }
    cases
}

/// What is unknown for one of the runs is left out.
fn differences(old: &Conditions, new: &Conditions) -> Vec<String> {
    let [old, new] = [old, new].map(|own| {
        let overrides: Vec<_> = own.overrides.iter().map(|(k, v)| format!("{k}={v}")).collect();
        [
            ("MPI", own.mpi.clone()),
            ("site", Some(own.site.clone())),
            ("host", own.host.clone()),
            ("cores", own.cores.map(|cores| cores.to_string())),
            ("command", Some(if own.qualifying { "qualify" } else { "run" }.into())),
            ("--env", Some(if overrides.is_empty() { "none".into() } else { overrides.join(" ") })),
        ]
    });
    type Fact<'a> = (&'a str, Option<String>);
    let line = |((what, before), (_, after)): (Fact<'_>, Fact<'_>)| {
        let (before, after) = before.zip(after).filter(|(before, after)| before != after)?;
        Some(format!("{what}: {before}, then {after}"))
    };
    old.into_iter().zip(new).filter_map(line).collect()
}
