//! Which ledgers belong to one run, which are left over from an earlier one, and which are absent.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tracewitness_ledger::Header;

use super::ledgers::{Ledger, Role};
use crate::collections::{HashSet, IndexMap};
use crate::report::words::some_of;
use crate::report::{Evidence, Finding, Kind, NotChecked};
use crate::search::for_display;

/// More absent ranks than this share one finding.
const RANKS_NAMED: usize = 8;

/// What all headers of a run agree on. Programs may differ within a run that has an id.
pub(super) fn identity(header: &Header) -> (&str, &str, u32) {
    (&header.run, if header.run.is_empty() { &header.workload } else { "" }, header.size)
}

struct Run {
    members: Vec<usize>,
    size: u32,
    ranks: BTreeSet<u32>,
    parents: HashSet<PathBuf>,
}

impl Run {
    fn is_whole(&self) -> bool {
        self.ranks.len() == self.size as usize
    }
}

/// Numbers the runs, marks leftovers, and reports the ranks that a run's directory lacks.
pub(super) fn sort_out(
    all: &mut [Ledger],
    broken: &[PathBuf],
    given: &[PathBuf],
    evidence: &mut Evidence,
) {
    // uftrace moves a directory that it is about to reuse to NAME.old.
    let dirs: HashSet<PathBuf> = all.iter().map(|ledger| ledger.dir.clone()).collect();
    for ledger in all.iter_mut().filter(|ledger| ledger.dir.extension().is_some_and(|e| e == "old"))
    {
        if dirs.contains(&ledger.dir.with_extension("")) {
            ledger.role = Role::Leftover;
        }
    }
    let runs = group(all);
    for (number, run) in runs.iter().enumerate() {
        let leftover = !run.is_whole() && runs.iter().any(|other| replaces(other, run, all));
        for &member in &run.members {
            all[member].run = number + 1;
            if leftover && !given.contains(&all[member].dir) {
                all[member].role = Role::Leftover;
            }
        }
        let judged = run
            .members
            .iter()
            .map(|&member| &all[member])
            .filter(|ledger| ledger.role == Role::Judged);
        let mut dirs =
            judged.filter_map(|ledger| given.iter().find(|path| holds_a_run(path, &ledger.dir)));
        if let Some(dir) = dirs.next().filter(|_| !run.is_whole()) {
            let unreadable = broken.iter().filter(|broken| broken.starts_with(dir)).count();
            evidence.findings.extend(absent_ranks(run, unreadable, &for_display(dir)));
        }
    }
    for ledger in all.iter().filter(|ledger| ledger.role == Role::Leftover) {
        evidence
            .not_checked
            .push(NotChecked::new("it is left over from an earlier run").at(None, &ledger.path));
    }
}

/// Whether a given path is a run's directory, and not one rank's.
fn holds_a_run(given: &Path, ledger_dir: &Path) -> bool {
    let name = given.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let number = name.strip_prefix("rank").map(|rest| rest.trim_start_matches(['.', '-', '_']));
    ledger_dir != given
        && ledger_dir.starts_with(given)
        && number.is_none_or(|n| n.parse::<u32>().is_err())
}

fn group(all: &[Ledger]) -> Vec<Run> {
    let mut alike: IndexMap<_, Vec<usize>> = IndexMap::default();
    for (index, ledger) in
        all.iter().enumerate().filter(|(_, ledger)| ledger.role != Role::Leftover)
    {
        alike.entry(identity(&ledger.header)).or_default().push(index);
    }
    let ranks = |members: &[usize]| -> Vec<u32> {
        members
            .iter()
            .filter(|&&member| !all[member].is_child())
            .map(|&member| all[member].header.rank)
            .collect()
    };
    let parent = |member: usize| all[member].dir.parent().unwrap_or(&all[member].dir).to_owned();
    let mut runs = Vec::new();
    for members in alike.into_values() {
        // A rank that comes twice means several runs without ids; their directories tell them apart.
        let several = ranks(&members).len() > BTreeSet::from_iter(ranks(&members)).len();
        let mut apart: IndexMap<_, Vec<usize>> = IndexMap::default();
        members.into_iter().for_each(|member| {
            apart.entry(several.then(|| parent(member))).or_default().push(member)
        });
        runs.extend(apart.into_values().map(|members| Run {
            size: all[members[0]].header.size,
            ranks: ranks(&members).into_iter().collect(),
            parents: members.iter().map(|&member| parent(member)).collect(),
            members,
        }));
    }
    runs
}

/// Whether `later` was started in the same directory after `earlier`, and took a rank's place.
fn replaces(later: &Run, earlier: &Run, all: &[Ledger]) -> bool {
    let took_a_place =
        later.ranks.iter().any(|rank| *rank < earlier.size && !earlier.ranks.contains(rank));
    if !took_a_place || later.parents.is_disjoint(&earlier.parents) {
        return false;
    }
    let age =
        |run: &Run| run.members.iter().map(|&m| (all[m].header.started_ms, all[m].modified)).max();
    let tie_break = |run: &Run| (run.is_whole(), std::cmp::Reverse(run.ranks.first().copied()));
    (age(later), tie_break(later)) > (age(earlier), tie_break(earlier))
}

/// A ledger that is there but `unreadable` has its own finding.
fn absent_ranks(run: &Run, unreadable: usize, dir: &Path) -> Vec<Finding> {
    let absent = (0..run.size).filter(|rank| !run.ranks.contains(rank));
    let count = run.size as usize - run.ranks.len();
    let finding = |rank: Option<u32>, subject: String| {
        Finding::error(Kind::Incomplete, 0, format!("{subject} of {} left no ledger in this run", run.size))
            .at(rank, dir)
            .advising("read the job's output: a rank may have died at its start, or written its ledger on another host")
    };
    match count {
        _ if count <= unreadable => Vec::new(),
        ..=RANKS_NAMED => absent.map(|rank| finding(Some(rank), format!("rank {rank}"))).collect(),
        _ => {
            let first: Vec<String> =
                absent.take(RANKS_NAMED).map(|rank| rank.to_string()).collect();
            vec![finding(None, format!("ranks {}", some_of(&first, count as u64, ", ")))]
        }
    }
}
