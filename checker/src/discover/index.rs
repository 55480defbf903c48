//! Finding ledgers by what a trace or its place can say about them.

use std::path::Path;

use tracewitness_trace::collections::{HashMap, IdVec, IndexMap};

use super::{Ledger, LedgerId, Located};
use crate::paths::{number_of, numbers_in, rank_of_dir};

/// Smaller numbers in a file's name are ranks or counters more often than pids.
pub(crate) const LEAST_PID: u64 = 300;

pub(crate) struct LedgerIndex<'a> {
    ledgers: &'a IdVec<LedgerId, Ledger>,
    by_pid: HashMap<u64, Vec<LedgerId>>,
    by_host: HashMap<(String, u64), Vec<LedgerId>>,
    children: HashMap<(&'a Path, u64), LedgerId>,
    /// These three have no children.
    by_rank: HashMap<u64, Vec<LedgerId>>,
    by_dir: HashMap<&'a Path, Vec<LedgerId>>,
    by_output_dir: HashMap<Option<&'a Path>, IndexMap<Kind<'a>, Vec<LedgerId>>>,
}

/// A ledger's profiler, program and workload.
type Kind<'a> = (Option<&'a str>, Option<&'a str>, &'a str);

/// A host's name without its domain.
pub(crate) fn short_host(host: &str) -> String {
    host.split('.').next().unwrap_or_default().to_lowercase()
}

fn only(mut ledgers: impl Iterator<Item = LedgerId>) -> Option<LedgerId> {
    ledgers.next().filter(|_| ledgers.next().is_none())
}

impl<'a> LedgerIndex<'a> {
    pub(crate) fn new(ledgers: &'a IdVec<LedgerId, Ledger>) -> Self {
        let (by_pid, by_host, children, by_rank, by_dir, by_output_dir) = Default::default();
        let mut index = Self { ledgers, by_pid, by_host, children, by_rank, by_dir, by_output_dir };
        for (id, ledger @ Ledger { header, dir, is_child, .. }) in ledgers.iter_enumerated() {
            index.by_pid.entry(header.pid).or_default().push(id);
            index.by_host.entry((short_host(&header.host), header.pid)).or_default().push(id);
            if *is_child {
                index.children.insert((dir, header.pid), id);
            } else {
                index.by_rank.entry(header.rank.into()).or_default().push(id);
                index.by_dir.entry(dir).or_default().push(id);
                let kinds = index.by_output_dir.entry(ledger.output_dir.as_deref()).or_default();
                let kind = (ledger.attached(), ledger.program(), header.workload.as_str());
                kinds.entry(kind).or_default().push(id);
            }
        }
        index
    }

    pub(crate) fn with_pid(&self, pid: u64) -> &[LedgerId] {
        self.by_pid.get(&pid).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn with_pid_on(&self, host: &str, pid: u64) -> &[LedgerId] {
        self.by_host.get(&(short_host(host), pid)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn with_rank(&self, rank: u64) -> &[LedgerId] {
        self.by_rank.get(&rank).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn child_in(&self, dir: &Path, pid: u64) -> Option<LedgerId> {
        self.children.get(&(dir, pid)).copied()
    }

    /// The ranks whose profiler may write to a directory, in groups of one profiler and program.
    pub(crate) fn kinds_for<'b>(&'b self, dir: &'b Path) -> impl Iterator<Item = &'b [LedgerId]> {
        let by_output_dir: &HashMap<Option<&'b Path>, _> = &self.by_output_dir;
        let kinds = dir.ancestors().map(Some).chain([None]).filter_map(|d| by_output_dir.get(&d));
        kinds.flat_map(IndexMap::values).map(Vec::as_slice)
    }

    /// The ledger whose own directory holds `dir`. One that several share is nobody's own.
    pub(super) fn owner_of(&self, dir: &Path) -> Option<LedgerId> {
        only(dir.ancestors().find_map(|dir| self.by_dir.get(dir))?.iter().copied())
    }

    /// The rank whose child a ledger is.
    pub(crate) fn parent(&self, child: LedgerId) -> Option<LedgerId> {
        let child = Some(&self.ledgers[child]).filter(|ledger| ledger.is_child)?;
        let (beside, alike) =
            (self.by_dir.get(&*child.dir)?, self.with_rank(child.header.rank.into()));
        let fewer = if beside.len() < alike.len() { beside } else { alike };
        fewer.iter().copied().find(|&id| {
            self.ledgers[id].dir == child.dir && self.ledgers[id].header.rank == child.header.rank
        })
    }

    /// The ledger with this pid that a file's place or name stands for. In a large run, many hosts
    /// have a process with the same pid.
    pub(crate) fn designated(&self, located: &Located, pid: u64) -> Option<LedgerId> {
        let has_pid = |id: &LedgerId| self.ledgers[*id].header.pid == pid;
        if let Some(home) = located.home {
            let child = || self.child_in(&self.ledgers[home].dir, pid);
            return Some(home).filter(has_pid).or_else(child);
        }
        let by_rank = ranks_in(located)
            .find_map(|rank| only(self.with_rank(rank).iter().copied().filter(has_pid)));
        by_rank.or_else(|| {
            let mut dirs = located.dir.iter().rev().map(|dir| dir.to_string_lossy());
            let is_in = |name: &str| numbers_in(name).any(|number| number == pid);
            (is_in(&located.name) || dirs.clone().take(1).any(|dir| is_in(&dir))).then_some(())?;
            only(self.with_pid(pid).iter().copied())
                .or_else(|| dirs.find_map(|dir| only(self.with_pid_on(&dir, pid).iter().copied())))
        })
    }

    /// The ledger that a source probably belongs to, before it has been read.
    pub(super) fn likely(&self, located: &Located) -> Option<LedgerId> {
        let by_pid = located.leading_number().and_then(|pid| {
            let may_be_pid = located.home.is_none() || pid >= LEAST_PID;
            self.designated(located, pid)
                .or_else(|| only(self.with_pid(pid).iter().copied()).filter(|_| may_be_pid))
        });
        by_pid.or(located.home)
    }

    /// The ledger whose header says most about the profiler that wrote a source, if any does.
    pub(crate) fn informant(&self, located: &Located) -> Option<LedgerId> {
        let by_rank =
            || ranks_in(located).find_map(|rank| only(self.with_rank(rank).iter().copied()));
        let by_pid = || self.designated(located, number_of(&located.name)?);
        located.likely.or_else(by_pid).or_else(by_rank)
    }
}

/// The numbers in a file's path that may be its rank.
fn ranks_in(located: &Located) -> impl Iterator<Item = u64> {
    let by_dir = located.dir.ancestors().find_map(rank_of_dir).map(u64::from);
    let last = || numbers_in(&located.dir.file_name()?.to_string_lossy()).last();
    by_dir.into_iter().chain(number_of(&located.name).or_else(last))
}
