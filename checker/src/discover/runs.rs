//! Which ledgers belong to one run, which are left over from an earlier one, and which are absent.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tracewitness_report::{Cause, Evidence, Finding, NotChecked, Reason};
use tracewitness_trace::collections::{HashSet, IndexMap};

use super::ledgers::{Ledger, Role};
use crate::paths::for_display;

/// More absent ranks than this share one finding.
const RANKS_NAMED: usize = 8;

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
    given: &HashSet<PathBuf>,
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
        let judged = run.members.iter().map(|&member| &all[member]);
        let judged: Vec<&Ledger> =
            judged.filter(|ledger| ledger.role == Role::Judged && !ledger.is_child).collect();
        if let Some(dir) = place_of_whole_run(&judged, given).filter(|_| !run.is_whole()) {
            let unreadable = broken.iter().filter(|broken| broken.starts_with(dir)).count();
            evidence.findings.extend(absent_ranks(run, unreadable, &for_display(dir)));
        } else if (1..run.size as usize).contains(&judged.len()) {
            let reason = Reason::OtherRanks { given: judged.len() as u32, size: run.size };
            evidence.not_checked.push(NotChecked::new(reason));
        }
    }
    for ledger in all.iter().filter(|ledger| ledger.role == Role::Leftover) {
        evidence.not_checked.push(NotChecked::new(Reason::EarlierRun).at(None, &ledger.path));
    }
}

/// Where the user means all ranks to be: in a given directory above them, or beside several that
/// were given one by one, as by `rank.*`. One rank may be verified alone.
fn place_of_whole_run<'a>(judged: &[&'a Ledger], given: &HashSet<PathBuf>) -> Option<&'a Path> {
    let above = |ledger: &&'a Ledger| {
        ledger.dir.ancestors().skip(1).find(|dir| given.contains(*dir) && !is_named_for_a_rank(dir))
    };
    let parent = judged.first()?.dir.parent();
    let beside = given.iter().filter(|dir| dir.parent() == parent && is_named_for_a_rank(dir));
    let several = judged.len() > 1 || beside.take(2).count() > 1;
    judged.iter().find_map(above).or(parent.filter(|_| several))
}

fn is_named_for_a_rank(dir: &Path) -> bool {
    let number = dir.file_name().and_then(|name| name.to_str()?.strip_prefix("rank"));
    number.is_some_and(|rest| rest.trim_start_matches(['.', '-', '_']).parse::<u32>().is_ok())
}

fn group(all: &[Ledger]) -> Vec<Run> {
    let mut alike: IndexMap<_, Vec<usize>> = IndexMap::default();
    for (index, ledger) in
        all.iter().enumerate().filter(|(_, ledger)| ledger.role != Role::Leftover)
    {
        alike.entry(ledger.identity()).or_default().push(index);
    }
    let ranks = |members: &[usize]| -> Vec<u32> {
        members
            .iter()
            .filter(|&&member| !all[member].is_child)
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
    let finding = |first: Vec<u32>, absent: usize| {
        let (rank, size) = (first.first().copied().filter(|_| absent == 1), run.size);
        Finding::new(Cause::LedgerAbsent { first, absent: absent as u32, size }, 0).at(rank, dir)
    };
    match count {
        _ if count <= unreadable => Vec::new(),
        ..=RANKS_NAMED => absent.map(|rank| finding(vec![rank], 1)).collect(),
        _ => vec![finding(absent.take(RANKS_NAMED).collect(), count)],
    }
}
