//! The ledgers of a verification: their headers at once, their events only while they are needed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::SystemTime;

use indicatif::ProgressBar;
use rayon::prelude::*;
use tracewitness_ledger::{Header, ReadError, Reader};

use super::runs;
use crate::collections::{HashMap, HashSet};
use crate::error::Error;
use crate::read::{input, sniff};
use crate::report::{Evidence, Finding, Kind, Workload};
use crate::search::real_dir;
use crate::truth::{Facts, Truth};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Judged,
    /// Another rank of a judged run, known only so that its outputs are recognised.
    Sibling,
    /// A later run in the same directory has replaced some of its run's ledgers.
    Leftover,
}

pub(super) struct Ledger {
    pub(super) path: PathBuf,
    /// Its real directory, and that of the profiler's output if the header names one that exists.
    pub(super) dir: PathBuf,
    pub(super) output_dir: Option<PathBuf>,
    pub(super) header: Header,
    pub(super) modified: Option<SystemTime>,
    pub(super) role: Role,
    /// The same for all ledgers of one run.
    pub(super) run: usize,
    truth: Mutex<Weak<Truth>>,
    facts: OnceLock<Facts>,
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

impl Ledger {
    fn open(path: &Path, role: Role) -> Result<Result<Self, Finding>, Error> {
        let header = match Reader::new(input::text(path, &ProgressBar::hidden())?) {
            Ok(reader) => reader.header().clone(),
            Err(error @ ReadError::Newer(_)) => return Err(Error::file(path, error)),
            Err(_) if path.metadata().is_ok_and(|file| file.len() == 0) => {
                let message = "a ledger is empty: its process died at once, or the disk was full";
                return Ok(Err(Finding::error(Kind::Incomplete, 0, message).at(None, path)));
            }
            Err(error) => {
                return Ok(Err(
                    damaged(format!("a ledger cannot be read: {error}"), 0).at(None, path)
                ));
            }
        };
        let dir = real_dir(path);
        let output = header.attached.as_ref().and_then(|attached| attached.output.as_ref());
        let output_dir = output.and_then(|output| dir.join(output).canonicalize().ok());
        let (truth, facts, modified) = (Mutex::default(), OnceLock::new(), modified(path));
        Ok(Ok(Self {
            path: path.to_owned(),
            dir,
            output_dir,
            header,
            modified,
            role,
            run: 0,
            truth,
            facts,
        }))
    }

    /// A child process has its parent's rank, and is never meant by a rank or a directory alone.
    pub(super) fn is_child(&self) -> bool {
        sniff::plain_name(&self.path) == format!("ledger.{}.jsonl", self.header.pid)
    }

    pub(super) fn attached(&self) -> Option<&str> {
        self.header.attached.as_ref().map(|attached| attached.profiler.as_str())
    }

    /// The events, which stay in memory as long as someone holds them.
    pub(super) fn truth(&self, progress: &ProgressBar) -> Result<Arc<Truth>, Error> {
        let mut cached = self.truth.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(truth) = cached.upgrade() {
            return Ok(truth);
        }
        let hidden = ProgressBar::hidden();
        let truth = Arc::new(Truth::load(
            &self.path,
            if self.facts.get().is_some() { &hidden } else { progress },
        )?);
        self.facts.get_or_init(|| truth.facts.clone());
        *cached = Arc::downgrade(&truth);
        Ok(truth)
    }

    pub(super) fn facts(&self) -> Result<&Facts, Error> {
        match self.facts.get() {
            Some(facts) => Ok(facts),
            None => self
                .truth(&ProgressBar::hidden())
                .map(|truth| self.facts.get_or_init(|| truth.facts.clone())),
        }
    }
}

pub(super) fn damaged(message: String, count: u64) -> Finding {
    Finding::error(Kind::Malformed, count, message)
        .advising("the profiler is not at fault: run the workload again")
}

pub(super) struct Ledgers {
    pub(super) all: Vec<Ledger>,
    /// The directories of ledgers whose header is unusable.
    pub(super) broken: Vec<PathBuf>,
    by_pid: HashMap<u64, Vec<usize>>,
    by_rank: HashMap<u64, Vec<usize>>,
    by_dir: HashMap<PathBuf, Vec<usize>>,
}

impl Ledgers {
    /// Reads the headers, and reports ledgers that are unusable, left over or absent.
    pub(super) fn open(
        files: &[PathBuf],
        given: &[PathBuf],
        evidence: &mut Evidence,
    ) -> Result<Self, Error> {
        let opened: Vec<_> = files
            .par_iter()
            .map(|file| Ledger::open(file, Role::Judged))
            .collect::<Result<_, _>>()?;
        let (mut all, mut broken) = (Vec::new(), Vec::new());
        for (file, opened) in files.iter().zip(opened) {
            match opened {
                Ok(ledger) => all.push(ledger),
                Err(finding) => {
                    evidence.findings.push(finding);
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

        let given: Vec<PathBuf> = given
            .iter()
            .filter(|path| path.is_dir())
            .filter_map(|p| p.canonicalize().ok())
            .collect();
        let siblings = siblings(&all, &given);
        all.extend(siblings);
        runs::sort_out(&mut all, &broken, &given, evidence);

        let (mut by_pid, mut by_rank, mut by_dir) =
            <(HashMap<_, Vec<_>>, HashMap<_, Vec<_>>, HashMap<_, Vec<_>>)>::default();
        for (index, ledger) in all.iter().enumerate() {
            by_pid.entry(ledger.header.pid).or_default().push(index);
            if !ledger.is_child() {
                by_rank.entry(ledger.header.rank.into()).or_default().push(index);
                by_dir.entry(ledger.dir.clone()).or_default().push(index);
            }
        }
        Ok(Self { all, broken, by_pid, by_rank, by_dir })
    }

    pub(super) fn judged(&self) -> impl Iterator<Item = &Ledger> {
        self.all.iter().filter(|ledger| ledger.role == Role::Judged)
    }

    /// Each distinct run that is judged.
    pub(super) fn workloads(&self) -> Vec<Workload> {
        let workload = |Ledger { header, .. }: &Ledger| Workload {
            name: header.workload.clone(),
            ranks: header.size,
            argv: header.argv.clone(),
            attached: header.attached.clone().map(|attached| attached.profiler),
        };
        let mut runs = HashSet::default();
        self.judged().filter(|l| !l.is_child() && runs.insert(l.run)).map(workload).collect()
    }

    pub(super) fn with_pid(&self, pid: u64) -> &[usize] {
        self.by_pid.get(&pid).map_or(&[], Vec::as_slice)
    }

    pub(super) fn with_rank(&self, rank: u64) -> &[usize] {
        self.by_rank.get(&rank).map_or(&[], Vec::as_slice)
    }

    /// The ledger whose own directory holds `dir`. One that several share is nobody's own.
    pub(super) fn owner_of(&self, dir: &Path) -> Option<usize> {
        match dir.ancestors().find_map(|dir| self.by_dir.get(dir))?[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}

/// The other ranks' ledgers, beside a rank's directory that was given alone.
fn siblings(judged: &[Ledger], given: &[PathBuf]) -> Vec<Ledger> {
    let known: HashSet<&Path> = judged.iter().map(|ledger| ledger.dir.as_path()).collect();
    let runs: HashSet<_> = judged.iter().map(|ledger| runs::identity(&ledger.header)).collect();
    let parents = judged
        .iter()
        .filter(|ledger| ledger.header.size > 1)
        .filter_map(|ledger| ledger.dir.parent());
    let parents: HashSet<&Path> =
        parents.filter(|parent| !given.iter().any(|path| parent.starts_with(path))).collect();
    let dirs =
        parents.into_iter().flat_map(|parent| parent.read_dir().into_iter().flatten().flatten());
    let files = dirs
        .map(|dir| dir.path())
        .filter(|dir| !known.contains(dir.as_path()))
        .map(|dir| dir.join("ledger.jsonl"));
    let ledgers = files
        .filter(|file| file.is_file())
        .filter_map(|file| Ledger::open(&file, Role::Sibling).ok()?.ok());
    let ranks: HashSet<_> =
        judged.iter().map(|ledger| (runs::identity(&ledger.header), ledger.header.rank)).collect();
    let is_sibling = |ledger: &Ledger| {
        let identity = runs::identity(&ledger.header);
        runs.contains(&identity) && !ranks.contains(&(identity, ledger.header.rank))
    };
    ledgers.filter(is_sibling).collect()
}
