//! Whose output is this? By host, pid and time where the file has them; else by rank, thread ids,
//! then directory. Real ambiguity is an error, never a guess.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use indicatif::ProgressBar;

use super::ledgers::{Ledger, Ledgers, Role, modified};
use crate::check::Reading;
use crate::error::Error;
use crate::model::{Process, Thread};
use crate::read::{Source, sniff};
use crate::search::real_dir;

/// For file systems and archives that keep only whole seconds.
const COARSE_TIME_SLACK: Duration = Duration::from_secs(2);
/// A file's time comes from a clock that ticks only this often.
const FILE_TIME_SLACK: Duration = Duration::from_millis(10);

/// A source, and where it lies.
pub(super) struct Placed<'a> {
    pub(super) source: &'a Source,
    pub(super) dir: PathBuf,
    /// The ledger in whose own directory it lies.
    pub(super) home: Option<usize>,
    /// The number that its name starts with, as in rocprofv3's `4242_results.db`.
    pub(super) named_pid: Option<u64>,
    /// It lies in a path that the user gave.
    pub(super) given: bool,
}

impl<'a> Placed<'a> {
    pub(super) fn new(source: &'a Source, given: bool, ledgers: &Ledgers) -> Self {
        let dir = real_dir(source.path());
        let name = sniff::plain_name(source.path());
        let named_pid = name.split_once('_').and_then(|(pid, _)| pid.parse().ok());
        Self { source, home: ledgers.owner_of(&dir), dir, named_pid, given }
    }

    /// The ledger that it probably belongs to, before it has been read.
    pub(super) fn likely_ledger(&self, ledgers: &Ledgers) -> Option<usize> {
        match self.named_pid.map(|pid| ledgers.with_pid(pid)) {
            Some(&[only]) => Some(only),
            _ => self.home,
        }
    }

    /// Whether it was written before a ledger's run began, by the host's clock and by the file
    /// system's, which may differ. Copying makes files look newer, not older.
    pub(super) fn predates(&self, ledger: &Ledger) -> bool {
        let started =
            ledger.header.started_ms.map(|ms| SystemTime::UNIX_EPOCH + Duration::from_millis(ms));
        let span = ledger.facts().ok().and_then(|facts| facts.span);
        let lasted = span.map(|(start, end)| Duration::from_nanos(end.abs_diff(start)));
        let written = modified(self.source.path()).zip(ledger.modified).zip(started);
        written.is_some_and(|((trace, ledger), started)| {
            let since_1970 = trace.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            let slack = match lasted.filter(|_| since_1970.subsec_nanos() > 0) {
                Some(lasted) => COARSE_TIME_SLACK.min(lasted + FILE_TIME_SLACK),
                None => COARSE_TIME_SLACK,
            };
            trace < started && trace + slack < ledger
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    /// The file names the process.
    Proven(usize),
    /// Only a rank or a directory ties the two together.
    Presumed(usize),
    /// It is some other process's.
    Stranger,
    /// Nothing in or about the file says whose it is.
    Unknown,
}

pub(super) struct Pairing<'a> {
    pub(super) placed: &'a Placed<'a>,
    pub(super) reading: Reading<'a>,
    pub(super) ledgers: &'a Ledgers,
    pub(super) progress: &'a ProgressBar,
}

fn same_host(a: &str, b: &str) -> bool {
    let short = |host: &str| host.split('.').next().unwrap_or_default().to_lowercase();
    a.is_empty() || b.is_empty() || short(a) == short(b)
}

impl Pairing<'_> {
    pub(super) fn owner(&self, process: &Process) -> Result<Owner, Error> {
        let ledgers = self.ledgers;
        if let Some(pid) = process.pid {
            return Ok(self.by_pid(pid, process)?.map_or(Owner::Stranger, Owner::Proven));
        }
        if let Some(number) =
            process.rank_or_pid.filter(|&number| ledgers.with_rank(number).is_empty())
        {
            return Ok(self.by_pid(number, process)?.map_or(Owner::Stranger, Owner::Proven));
        }
        if let Some(rank) = process.rank.map(u64::from).or(process.rank_or_pid) {
            return self.presumed(ledgers.with_rank(rank).iter().copied(), process);
        }
        let ids = process.threads.iter().filter_map(|thread| match thread {
            Thread::Id(tid) if !self.reading.profiler.anonymous_threads => Some(*tid),
            _ => None,
        });
        let ids: Vec<u64> = ids.collect();
        if !ids.is_empty() {
            return Ok(self.by_threads(&ids, process)?.map_or(Owner::Stranger, Owner::Proven));
        }
        match (self.placed.likely_ledger(ledgers), self.placed.named_pid) {
            (Some(ledger), Some(pid)) if ledgers.all[ledger].header.pid == pid => {
                Ok(Owner::Proven(ledger))
            }
            // Smaller numbers in a name are ranks or counters more often than pids.
            (_, Some(300..)) => Ok(Owner::Stranger),
            (Some(ledger), _) => self.presumed([ledger].into_iter(), process),
            (None, _)
                if process
                    .occurrences()
                    .all(|(label, _)| self.reading.layers[label as usize].is_none()) =>
            {
                Ok(Owner::Unknown)
            }
            (None, _) => self
                .presumed((0..ledgers.all.len()).filter(|&i| !ledgers.all[i].is_child()), process),
        }
    }

    fn by_pid(&self, pid: u64, process: &Process) -> Result<Option<usize>, Error> {
        let on_host = |&index: &usize| {
            process
                .host
                .as_ref()
                .is_none_or(|host| same_host(host, &self.ledgers.all[index].header.host))
        };
        let mut candidates: Vec<usize> =
            self.ledgers.with_pid(pid).iter().copied().filter(on_host).collect();
        // A container gives every run the same pids, and only the time tells them apart.
        let during =
            process.lifetime.or_else(|| (candidates.len() > 1).then(|| process.extent()).flatten());
        if let Some((start, end)) = during {
            let mut alive = Vec::new();
            for &index in &candidates {
                let span = self.ledgers.all[index].truth(self.progress)?.facts.span;
                let comparable = self.ledgers.all[index].header.clock == "boottime";
                // A later run would have replaced the ledger beside its output.
                let at_home = self.placed.home == Some(index) && candidates.len() == 1;
                let fits = |span: (i64, i64)| (at_home || start <= span.1) && span.0 <= end;
                alive.extend((!comparable || span.is_none_or(fits)).then_some(index));
            }
            if process.lifetime.is_some() || !alive.is_empty() {
                candidates = alive;
            }
        }
        self.nearest(candidates)
    }

    /// A main thread's id is the pid. Any other has to be looked for in the ledgers.
    fn by_threads(&self, ids: &[u64], process: &Process) -> Result<Option<usize>, Error> {
        let has_any = |index: usize| -> Result<bool, Error> {
            let ledger = &self.ledgers.all[index];
            let truth = ledger.truth(self.progress)?;
            Ok(ids.iter().any(|tid| *tid == ledger.header.pid || truth.threads.find(tid).is_some()))
        };
        if let Some(home) = self.placed.home.filter(|_| self.reading.trace.processes.len() == 1)
            && has_any(home)?
        {
            return Ok(Some(home));
        }
        if let Some(&pid) = ids.iter().find(|&&tid| !self.ledgers.with_pid(tid).is_empty()) {
            return self.by_pid(pid, process);
        }
        let mut candidates = Vec::new();
        for index in (0..self.ledgers.all.len())
            .filter(|&index| self.ledgers.all[index].role == Role::Judged)
        {
            candidates.extend(has_any(index)?.then_some(index));
        }
        self.nearest(candidates)
    }

    /// With so little to go on, anything that speaks against a ledger rules it out.
    fn presumed(
        &self,
        candidates: impl Iterator<Item = usize>,
        process: &Process,
    ) -> Result<Owner, Error> {
        let possible = |&index: &usize| {
            let ledger = &self.ledgers.all[index];
            let program = ledger.header.argv.first().and_then(|path| path.rsplit('/').next());
            let at_home = self.placed.home == Some(index);
            let in_output =
                ledger.output_dir.as_ref().is_none_or(|dir| self.placed.dir.starts_with(dir));
            let named = self.reading.profiler.name.as_str();
            ledger.role != Role::Leftover
                && (at_home || in_output)
                && ledger
                    .attached()
                    .is_none_or(|attached| attached == named || at_home && named == "generic")
                && process
                    .program
                    .as_deref()
                    .zip(program)
                    .is_none_or(|(a, b)| a == b || a == ledger.header.workload)
                && !self.placed.predates(ledger)
        };
        Ok(self
            .nearest(candidates.filter(possible).collect())?
            .map_or(Owner::Stranger, Owner::Presumed))
    }

    /// The one candidate that lies nearest to the file.
    fn nearest(&self, mut candidates: Vec<usize>) -> Result<Option<usize>, Error> {
        let nearness = |&index: &usize| {
            let ledger = &self.ledgers.all[index];
            let shared =
                ledger.dir.iter().zip(&self.placed.dir).take_while(|(a, b)| a == b).count();
            let pointed_to =
                ledger.output_dir.as_ref().is_some_and(|dir| self.placed.dir.starts_with(dir));
            (self.placed.home == Some(index), ledger.role != Role::Leftover, shared, pointed_to)
        };
        candidates.sort_by_key(|index| std::cmp::Reverse(nearness(index)));
        match &candidates[..] {
            [first, second, ..] if nearness(first) == nearness(second) => {
                let [first, second] =
                    [first, second].map(|&index| self.ledgers.all[index].path.display());
                let reason = format!(
                    "it may belong to {first} or to {second}: move it into its rank's directory"
                );
                Err(Error::file(self.placed.source.path(), reason))
            }
            _ => Ok(candidates.first().copied()),
        }
    }
}
