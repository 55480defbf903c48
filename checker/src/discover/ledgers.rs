//! The ledgers of a verification, by their headers.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::{Header, child_pid};
use tracewitness_report::{Evidence, Finding};
use tracewitness_trace::collections::HashSet;
use tracewitness_trace::id;

use super::sighting::{Found, Sighting};
use crate::read::sniff;

id! {
    /// A [`Ledger`].
    #[derive(Serialize, Deserialize)]
    pub(crate) struct LedgerId
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Judged,
    /// Another rank of a judged run, known only so that its outputs are recognised.
    Sibling,
    /// A later run in the same directory has replaced some of its run's ledgers.
    Leftover,
}

#[derive(Debug)]
pub(crate) struct Ledger {
    pub(crate) path: PathBuf,
    /// Its real directory, and that of the profiler's output if the header names one that exists.
    pub(crate) dir: PathBuf,
    pub(crate) output_dir: Option<PathBuf>,
    pub(crate) header: Box<Header>,
    pub(crate) modified: Option<SystemTime>,
    /// A child process has its parent's rank, and is never meant by a rank or a directory alone.
    pub(crate) is_child: bool,
    pub(crate) role: Role,
    /// The same for all ledgers of one run.
    pub(crate) run: usize,
}

impl Ledger {
    /// `None` if the file has no usable header.
    pub(super) fn new(file: Sighting, role: Role) -> Option<Self> {
        let Sighting { path, dir, stamp, found: Found::Ledger { header, output_dir }, .. } = file
        else {
            return None;
        };
        let (is_child, modified) =
            (child_pid(sniff::plain_name(&path)) == Some(header.pid), stamp.modified);
        Some(Self { path, dir, output_dir, header, modified, is_child, role, run: 0 })
    }

    /// The name of the profiler that its process saw.
    pub(crate) fn attached(&self) -> Option<&str> {
        self.header.attached.as_ref().map(|attached| attached.profiler.as_str())
    }

    /// The name of its executable.
    pub(crate) fn program(&self) -> Option<&str> {
        self.header.argv.first().and_then(|path| path.rsplit('/').next())
    }

    /// What all headers of a run agree on. Programs may differ within a run that has an id.
    pub(crate) fn identity(&self) -> (&str, &str, u32) {
        let header = &self.header;
        (&header.run, if header.run.is_empty() { &header.workload } else { "" }, header.size)
    }
}

/// The ledgers by rank. It reports those that are unusable, and gives their directories.
pub(super) fn usable(files: Vec<Sighting>, evidence: &mut Evidence) -> (Vec<Ledger>, Vec<PathBuf>) {
    let (mut all, mut broken) = (Vec::with_capacity(files.len()), Vec::new());
    for file in files {
        if let Found::BrokenLedger(cause) = file.found {
            evidence.findings.push(Finding::new(*cause, 0).at(None, &file.path));
            broken.push(file.dir);
        } else {
            all.extend(Ledger::new(file, Role::Judged));
        }
    }
    // A copy beside a ledger is not a second process.
    all.sort_by_cached_key(|l| (l.header.rank, !sniff::named_like_a_ledger(&l.path)));
    let mut distinct: HashSet<(&Path, _, _)> = HashSet::default();
    let firsts = all.iter().map(|l| distinct.insert((&l.dir, l.header.pid, l.header.rank)));
    let mut firsts = firsts.collect::<Vec<bool>>().into_iter();
    all.retain(|_| firsts.next() == Some(true));
    (all, broken)
}
