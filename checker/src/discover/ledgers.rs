//! The ledgers of a verification, by their headers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tracewitness_ledger::{FILE_NAME, Header, ReadError, Reader, child_pid};
use tracewitness_report::{Cause, Evidence, Finding};
use tracewitness_trace::collections::{HashMap, HashSet, IdVec};
use tracewitness_trace::id;

use crate::error::Error;
use crate::paths::{modified, real_dir};
use crate::read::{input, sniff};

id! {
    /// A [`Ledger`].
    #[derive(Serialize, Deserialize)]
    pub(crate) struct LedgerId
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Judged,
    /// Another rank of a judged run, known only so that its outputs are recognised.
    Sibling,
    /// A later run in the same directory has replaced some of its run's ledgers.
    Leftover,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub(crate) path: PathBuf,
    /// Its real directory, and that of the profiler's output if the header names one that exists.
    pub(crate) dir: PathBuf,
    pub(crate) output_dir: Option<PathBuf>,
    pub(crate) header: Header,
    pub(crate) modified: Option<SystemTime>,
    /// A child process has its parent's rank, and is never meant by a rank or a directory alone.
    pub(crate) is_child: bool,
    pub(crate) role: Role,
    /// The same for all ledgers of one run.
    pub(crate) run: usize,
}

impl Ledger {
    pub(super) fn open(path: &Path, role: Role) -> Result<Result<Self, Cause>, Error> {
        let header = match Reader::new(input::bytes(path, &ProgressBar::hidden())?) {
            Ok(reader) => reader.header().clone(),
            Err(error @ ReadError::Newer(_)) => return Err(Error::file(path, error)),
            Err(_) if path.metadata().is_ok_and(|file| file.len() == 0) => {
                return Ok(Err(Cause::LedgerEmpty));
            }
            Err(error) => return Ok(Err(Cause::LedgerUnreadable { error: error.to_string() })),
        };
        let dir = real_dir(path);
        let output = header.attached.as_ref().and_then(|attached| attached.output.as_ref());
        let output_dir = output.and_then(|output| dir.join(output).canonicalize().ok());
        let is_child = child_pid(sniff::plain_name(path)) == Some(header.pid);
        Ok(Ok(Self {
            path: path.to_owned(),
            dir,
            output_dir,
            header,
            modified: modified(path),
            is_child,
            role,
            run: 0,
        }))
    }

    /// The name of the profiler that its process saw.
    pub(crate) fn attached(&self) -> Option<&str> {
        self.header.attached.as_ref().map(|attached| attached.profiler.as_str())
    }

    /// What all headers of a run agree on. Programs may differ within a run that has an id.
    pub(super) fn identity(&self) -> (&str, &str, u32) {
        let header = &self.header;
        (&header.run, if header.run.is_empty() { &header.workload } else { "" }, header.size)
    }
}

/// Reads the headers. It reports those that are unusable, and gives their directories.
pub(super) fn read_headers(
    files: &[PathBuf],
    evidence: &mut Evidence,
) -> Result<(Vec<Ledger>, Vec<PathBuf>), Error> {
    let opened: Vec<_> =
        files.par_iter().map(|file| Ledger::open(file, Role::Judged)).collect::<Result<_, _>>()?;
    let (mut all, mut broken) = (Vec::new(), Vec::new());
    for (file, opened) in files.iter().zip(opened) {
        match opened {
            Ok(ledger) => all.push(ledger),
            Err(cause) => {
                evidence.findings.push(Finding::new(cause, 0).at(None, file));
                broken.push(real_dir(file));
            }
        }
    }
    // A copy beside a ledger is not a second process.
    all.sort_by_key(|ledger| (ledger.header.rank, !sniff::named_like_a_ledger(&ledger.path)));
    let mut distinct = HashSet::default();
    all.retain(|ledger| {
        distinct.insert((ledger.dir.clone(), ledger.header.pid, ledger.header.rank))
    });
    Ok((all, broken))
}

/// The other ranks' ledgers, beside a rank's directory that was given alone.
pub(super) fn siblings(judged: &[Ledger], given: &HashSet<PathBuf>) -> Vec<Ledger> {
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
    let dirs = dirs.map(|dir| dir.path()).filter(|dir| !known.contains(dir.as_path()));
    let files = dirs.map(|dir| dir.join(FILE_NAME)).filter(|file| file.is_file());
    let ledgers = files.filter_map(|file| Ledger::open(&file, Role::Sibling).ok()?.ok());
    let is_sibling = |ledger: &Ledger| {
        runs.contains(&ledger.identity())
            && !ranks.contains(&(ledger.identity(), ledger.header.rank))
    };
    let mut siblings: Vec<Ledger> = ledgers.filter(is_sibling).collect();
    siblings.sort_by(|a, b| a.path.cmp(&b.path));
    siblings
}

/// Finds ledgers by what a trace or its place can say about them.
#[derive(Default)]
pub(crate) struct LedgerIndex {
    by_pid: HashMap<u64, Vec<LedgerId>>,
    /// These two have no children.
    by_rank: HashMap<u64, Vec<LedgerId>>,
    by_dir: HashMap<PathBuf, Vec<LedgerId>>,
}

impl LedgerIndex {
    pub(crate) fn new(ledgers: &IdVec<LedgerId, Ledger>) -> Self {
        let mut index = Self::default();
        for (id, ledger) in ledgers.iter_enumerated() {
            index.by_pid.entry(ledger.header.pid).or_default().push(id);
            if !ledger.is_child {
                index.by_rank.entry(ledger.header.rank.into()).or_default().push(id);
                index.by_dir.entry(ledger.dir.clone()).or_default().push(id);
            }
        }
        index
    }

    pub(crate) fn with_pid(&self, pid: u64) -> &[LedgerId] {
        self.by_pid.get(&pid).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn with_rank(&self, rank: u64) -> &[LedgerId] {
        self.by_rank.get(&rank).map_or(&[], Vec::as_slice)
    }

    /// The ledger whose own directory holds `dir`. One that several share is nobody's own.
    pub(crate) fn owner_of(&self, dir: &Path) -> Option<LedgerId> {
        match dir.ancestors().find_map(|dir| self.by_dir.get(dir))?[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}
