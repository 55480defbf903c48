//! Looking outside the given paths: for the other ranks' ledgers, and for traces.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tracewitness_ledger::FILE_NAME;
use tracewitness_trace::collections::HashSet;
use walkdir::{DirEntry, WalkDir};

use super::ledgers::{Ledger, Role};
use super::listing::{is_in_an_archive, is_worth_entering};
use super::search::Search;
use super::sighting::{self, Sighting};
use crate::paths::{for_display, real_dir, stored};

/// How far below the directory that a header names a profiler's files may lie. Some add a dated one.
const OUTPUT_DEPTH: usize = 2;
/// How far below the run's directory an archive of all ranks may have its anchor file.
const PARENT_DEPTH: usize = 3;

/// What was found there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Beyond {
    pub(super) siblings: Vec<Sighting>,
    pub(crate) traces: Vec<Lead>,
}

/// A file, and the ledger that first led to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Lead {
    #[serde(with = "stored")]
    pub(crate) ledger: PathBuf,
    pub(crate) file: Sighting,
}

impl Beyond {
    pub(crate) fn is_empty(&self) -> bool {
        self.siblings.is_empty() && self.traces.is_empty()
    }
}

/// The other ranks' ledgers, beside a rank's directory that was given alone.
pub(super) fn siblings(judged: &[Ledger], given: &HashSet<PathBuf>) -> Vec<Sighting> {
    let known: HashSet<&Path> = judged.iter().map(|ledger| ledger.dir.as_path()).collect();
    let runs: HashSet<_> = judged.iter().map(Ledger::identity).collect();
    let ranks: HashSet<_> =
        judged.iter().map(|ledger| (ledger.identity(), ledger.header.rank)).collect();
    let parents = judged
        .iter()
        .filter(|ledger| ledger.header.size > 1)
        .filter_map(|ledger| ledger.dir.parent());
    let parents: BTreeSet<&Path> =
        parents.filter(|parent| !parent.ancestors().any(|dir| given.contains(dir))).collect();
    let dirs =
        parents.into_iter().flat_map(|parent| parent.read_dir().into_iter().flatten().flatten());
    let dirs = dirs.map(|dir| dir.path());
    let dirs = dirs.filter(|dir| !known.contains(dir.as_path()) && !given.contains(dir));
    let files = dirs.map(|dir| dir.join(FILE_NAME)).filter(|file| file.is_file());
    let sight = |file: PathBuf| {
        let dir = real_dir(&file);
        Some(Sighting::new(&file, &dir, 0, sighting::ledger(&file, &dir).ok()?))
    };
    let is_sibling = |file: &Sighting| {
        Ledger::new(file.clone(), Role::Sibling).is_some_and(|ledger| {
            runs.contains(&ledger.identity())
                && !ranks.contains(&(ledger.identity(), ledger.header.rank))
        })
    };
    let mut siblings: Vec<Sighting> = files.filter_map(sight).filter(is_sibling).collect();
    siblings.sort_by(|a, b| a.path.cmp(&b.path));
    siblings
}

/// Follows the headers, and looks in the parent of a rank's directory that has no trace.
pub(super) fn traces(search: &Search, ledgers: &[Ledger], given: &HashSet<PathBuf>) -> Vec<Lead> {
    let (mut searched, mut leads) = (HashSet::default(), Vec::new());
    let mut follow = |ledger: &Ledger, dir: &Path, depth, leads: &mut Vec<Lead>| {
        if !dir.ancestors().any(|dir| given.contains(dir)) && searched.insert(dir.to_owned()) {
            let files = look(&for_display(dir), depth, given).into_iter();
            leads.extend(files.map(|file| Lead { ledger: ledger.path.clone(), file }));
        }
    };
    let judged = || ledgers.iter().filter(|ledger| ledger.role == Role::Judged);
    for (ledger, dir) in judged().filter_map(|ledger| Some((ledger, ledger.output_dir.as_ref()?))) {
        follow(ledger, dir, OUTPUT_DEPTH, &mut leads);
    }
    let mut found = Search::default();
    leads.iter().for_each(|lead| found.add(lead.file.clone(), false));
    let readable = search.sources.iter().chain(&search.ignored).chain(&found.sources);
    let readable = readable.filter(|located| located.format().conversion().is_none());
    let occupied: HashSet<&Path> = readable.flat_map(|located| located.dir.ancestors()).collect();
    let has_trace = |dir: &PathBuf| occupied.contains(dir.as_path());
    let bare =
        judged().filter(|l| !has_trace(&l.dir) && !l.output_dir.as_ref().is_some_and(has_trace));
    for (ledger, parent) in bare.filter_map(|ledger| Some((ledger, ledger.dir.parent()?))) {
        follow(ledger, parent, PARENT_DEPTH, &mut leads);
    }
    leads
}

/// Searches a directory that may hold anything for traces, leaving out other ranks' own, and what
/// has been searched as a given path.
fn look(dir: &Path, depth: usize, given: &HashSet<PathBuf>) -> Vec<Sighting> {
    let is_wanted = |entry: &DirEntry| {
        let path = entry.path();
        entry.depth() == 0
            || !entry.file_type().is_dir()
            || is_worth_entering(path)
                && !path.join(FILE_NAME).exists()
                && !path.canonicalize().is_ok_and(|real| given.contains(&real))
    };
    let walk = WalkDir::new(dir).max_depth(depth).sort_by_file_name().into_iter();
    let files = walk.filter_entry(is_wanted).flatten().map(DirEntry::into_path);
    let files: Vec<PathBuf> = files.filter(|f| !is_in_an_archive(f) && f.is_file()).collect();
    let sight = |file: &PathBuf| {
        let dir = real_dir(file);
        let found = sighting::identify(file, &dir, false).ok()??;
        let path = file.strip_prefix(".").unwrap_or(file);
        (!matches!(found, sighting::Found::Nothing)).then(|| Sighting::new(path, &dir, 0, found))
    };
    files.par_iter().filter_map(sight).collect()
}
