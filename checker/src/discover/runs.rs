//! Which ledgers belong to one run, which are left over from an earlier one, and which are absent.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tracewitness_report::{Cause, Evidence, Finding, NotChecked, Reason};
use tracewitness_trace::collections::{HashMap, HashSet, IndexMap};

use super::ledgers::{Ledger, Role};
use crate::paths::{rank_of_dir, seen_from};

/// More absent ranks than this share one finding.
const RANKS_NAMED: usize = 8;

struct Run {
    members: Vec<usize>,
    size: u32,
    ranks: BTreeSet<u32>,
    parents: HashSet<PathBuf>,
    recency: Recency,
}

/// When a run's last ledger was started and written; then, for a tie, whether the run is whole, and
/// its first rank.
type Recency = (Option<(Option<u64>, Option<SystemTime>)>, bool, Reverse<Option<u32>>);

/// The runs in each directory.
type Places<'a> = HashMap<&'a Path, Vec<&'a Run>>;

impl Run {
    fn is_whole(&self) -> bool {
        self.ranks.len() == self.size as usize
    }
}

/// Numbers the runs, marks leftovers, and reports the ranks that a run's directory lacks.
pub(super) fn sort_out(
    all: &mut [Ledger],
    broken: &[PathBuf],
    (given, here): (&HashSet<PathBuf>, &Path),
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
    let places = places(&runs);
    let unreadable = counts(broken.iter().flat_map(|dir| dir.ancestors()));
    let rank_dirs = given.iter().filter(|dir| rank_of_dir(dir).is_some());
    let given_in = counts(rank_dirs.filter_map(|dir| dir.parent()));
    for (number, run) in runs.iter().enumerate() {
        let leftover = !run.is_whole() && is_replaced(run, &places);
        for &member in &run.members {
            all[member].run = number + 1;
            if leftover && !given.contains(&all[member].dir) {
                all[member].role = Role::Leftover;
            }
        }
        let judged = run.members.iter().map(|&member| &all[member]);
        let judged: Vec<&Ledger> =
            judged.filter(|ledger| ledger.role == Role::Judged && !ledger.is_child).collect();
        if let Some(dir) = place_of_whole_run(&judged, given, &given_in).filter(|_| !run.is_whole())
        {
            let unreadable = unreadable.get(dir).copied().unwrap_or(0);
            evidence.findings.extend(absent_ranks(run, unreadable, &seen_from(here, dir)));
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
fn place_of_whole_run<'a>(
    judged: &[&'a Ledger],
    given: &HashSet<PathBuf>,
    given_in: &HashMap<&Path, usize>,
) -> Option<&'a Path> {
    let above = |ledger: &&'a Ledger| {
        ledger
            .dir
            .ancestors()
            .skip(1)
            .find(|dir| given.contains(*dir) && rank_of_dir(dir).is_none())
    };
    let parent = judged.first()?.dir.parent();
    let several = |parent: &&Path| judged.len() > 1 || given_in.get(parent).is_some_and(|&n| n > 1);
    judged.iter().find_map(above).or(parent.filter(several))
}

fn counts<'a>(dirs: impl Iterator<Item = &'a Path>) -> HashMap<&'a Path, usize> {
    let mut counts = HashMap::default();
    dirs.for_each(|dir| *counts.entry(dir).or_default() += 1);
    counts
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
        runs.extend(apart.into_values().map(|members| {
            let (size, ranks) = (all[members[0]].header.size, BTreeSet::from_iter(ranks(&members)));
            let age = members.iter().map(|&m| (all[m].header.started_ms, all[m].modified)).max();
            Run {
                recency: (age, ranks.len() == size as usize, Reverse(ranks.first().copied())),
                parents: members.iter().map(|&member| parent(member)).collect(),
                size,
                ranks,
                members,
            }
        }));
    }
    runs
}

/// The latest run comes first. Of those with the same ranks, it stands for all.
fn places(runs: &[Run]) -> Places<'_> {
    let mut places = Places::default();
    for run in runs {
        run.parents.iter().for_each(|parent| places.entry(parent).or_default().push(run));
    }
    for runs in places.values_mut().filter(|runs| runs.len() > 1) {
        runs.sort_by_key(|run| Reverse(run.recency));
        let mut distinct = HashSet::default();
        runs.retain(|&run| distinct.insert(&run.ranks));
    }
    places
}

/// Whether a later run was started in the same directory, and took a rank's place.
fn is_replaced(earlier: &Run, places: &Places<'_>) -> bool {
    let took_a_place =
        |later: &&Run| later.ranks.range(..earlier.size).any(|rank| !earlier.ranks.contains(rank));
    earlier.parents.iter().any(|parent| {
        places[&**parent].iter().take_while(|run| run.recency > earlier.recency).any(took_a_place)
    })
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
