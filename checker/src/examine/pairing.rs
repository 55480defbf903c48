//! Whose output is this? By host, pid and time where the file has them; else by rank, thread ids,
//! then directory. Real ambiguity is an error, never a guess.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use tracewitness_trace::Process;

use super::truths::Truths;
use crate::digest::Owner;
use crate::discover::{LedgerId, Located, Role};
use crate::error::Error;
use crate::paths::numbers_in;
use crate::subject::Reading;
use crate::truth::span_of;

/// For file systems and archives that keep only whole seconds.
const COARSE_TIME_SLACK: Duration = Duration::from_secs(2);
/// A file's time comes from a clock that ticks only this often.
const FILE_TIME_SLACK: Duration = Duration::from_millis(10);
/// Smaller numbers in a file's name are ranks or counters more often than pids.
const LEAST_PID: u64 = 300;

/// The ledger that a source probably belongs to, before it has been read.
pub(super) fn likely_ledger(located: &Located, truths: &Truths<'_>) -> Option<LedgerId> {
    match located.leading_number().map(|pid| truths.index.with_pid(pid)) {
        Some(&[only]) => Some(only),
        _ => located.home,
    }
}

/// Whether a source was written before a ledger's run began, by the host's clock and by the file
/// system's, which may differ. Copying makes files look newer, not older.
pub(super) fn predates(located: &Located, ledger: LedgerId, truths: &Truths<'_>) -> bool {
    let span = truths.summary(ledger).ok().and_then(|summary| summary.span);
    let (lasted, ledger) = (
        span.map(|(start, end)| Duration::from_nanos(end.abs_diff(start))),
        &truths.ledgers[ledger],
    );
    let started =
        ledger.header.started_ms.map(|ms| SystemTime::UNIX_EPOCH + Duration::from_millis(ms));
    located.modified.zip(ledger.modified).zip(started).is_some_and(|((trace, ledger), started)| {
        let since_1970 = trace.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let slack = match lasted.filter(|_| since_1970.subsec_nanos() > 0) {
            Some(lasted) => COARSE_TIME_SLACK.min(lasted + FILE_TIME_SLACK),
            None => COARSE_TIME_SLACK,
        };
        trace < started && trace + slack < ledger
    })
}

pub(super) struct Pairing<'a> {
    pub(super) located: &'a Located,
    pub(super) reading: &'a Reading<'a>,
    pub(super) truths: &'a Truths<'a>,
    /// The owner of a file that was written together with this one, and names its process.
    pub(super) companion: Option<Owner>,
}

fn same_host(a: &str, b: &str) -> bool {
    let short = |host: &str| host.split('.').next().unwrap_or_default().to_lowercase();
    a.is_empty() || b.is_empty() || short(a) == short(b)
}

impl Pairing<'_> {
    pub(super) fn owner(&self, process: &Process) -> Result<Owner, Error> {
        let proven = |ledger: Option<LedgerId>| {
            ledger.map_or(Owner::Stranger, |id| Owner::Proven(self.or_its_child(id)))
        };
        if let Some(pid) = process.pid {
            return self.by_pid(pid, process).map(proven);
        }
        let (index, trace) = (&self.truths.index, self.reading.trace);
        let is_one_profile = !trace.capabilities.events && trace.processes.len() == 1;
        if let Some(owner) = self.companion.filter(|_| is_one_profile) {
            return Ok(owner);
        }
        let number = self.located.trailing_number().filter(|_| is_one_profile);
        if let Some(pid) = number.filter(|&number| index.with_rank(number).is_empty()) {
            return self.by_pid(pid, process).map(proven);
        }
        if let Some(rank) = process.rank.map(u64::from).or(number) {
            return self.presumed(index.with_rank(rank).iter().copied(), process);
        }
        let tids = process.tracks.values().filter_map(|track| track.tid());
        let tids: Vec<u64> = tids.filter(|_| !self.reading.profiler.anonymous_threads).collect();
        if tids.is_empty() {
            self.by_place(process)
        } else {
            self.by_threads(&tids, process).map(proven)
        }
    }

    /// A file that is named for a rank's child is the child's, even if it has the rank's own ids.
    fn or_its_child(&self, rank: LedgerId) -> LedgerId {
        let named =
            numbers_in(&self.located.name).filter(|_| self.reading.trace.processes.len() == 1);
        let mut named = named.flat_map(|pid| self.truths.index.with_pid(pid)).copied();
        named.find(|&child| self.truths.parent(child) == Some(rank)).unwrap_or(rank)
    }

    fn by_pid(&self, pid: u64, process: &Process) -> Result<Option<LedgerId>, Error> {
        let ledgers = self.truths.ledgers;
        let on_host = |&id: &LedgerId| {
            process.host.as_ref().is_none_or(|host| same_host(host, &ledgers[id].header.host))
        };
        let mut candidates: Vec<LedgerId> =
            self.truths.index.with_pid(pid).iter().copied().filter(on_host).collect();
        // A container gives every run the same pids, and only the time tells them apart.
        let during =
            process.lifetime.or_else(|| (candidates.len() > 1).then(|| process.extent()).flatten());
        if let Some((start, end)) = during {
            let mut alive = Vec::new();
            for &id in &candidates {
                let span = span_of(self.truths.summary(id)?)
                    .filter(|_| ledgers[id].header.clock == "boottime");
                // A later run would have replaced the ledger beside its output.
                let at_home = self.located.home == Some(id) && candidates.len() == 1;
                alive.extend(
                    span.is_none_or(|(from, to)| (at_home || start <= to) && from <= end)
                        .then_some(id),
                );
            }
            if process.lifetime.is_some() || !alive.is_empty() {
                candidates = alive;
            }
        }
        self.nearest(candidates)
    }

    /// A main thread's id is the pid. Any other has to be looked for in the ledgers.
    fn by_threads(&self, tids: &[u64], process: &Process) -> Result<Option<LedgerId>, Error> {
        let ledgers = self.truths.ledgers;
        let has_any = |id: LedgerId| -> Result<bool, Error> {
            let truth = self.truths.get(id)?;
            Ok(tids
                .iter()
                .any(|tid| *tid == ledgers[id].header.pid || truth.threads.find(tid).is_some()))
        };
        if let Some(home) = self.located.home.filter(|_| self.reading.trace.processes.len() == 1)
            && has_any(home)?
        {
            return Ok(Some(home));
        }
        if let Some(&pid) = tids.iter().find(|&&tid| !self.truths.index.with_pid(tid).is_empty()) {
            return self.by_pid(pid, process);
        }
        let mut candidates = Vec::new();
        for id in ledgers.keys().filter(|&id| ledgers[id].role == Role::Judged) {
            candidates.extend(has_any(id)?.then_some(id));
        }
        self.nearest(candidates)
    }

    /// Nothing in the file says whose it is.
    fn by_place(&self, process: &Process) -> Result<Owner, Error> {
        let ledgers = self.truths.ledgers;
        let has_no_layer =
            || process.occurrences().all(|(label, _)| self.reading.layers[label].is_none());
        match (likely_ledger(self.located, self.truths), self.located.leading_number()) {
            (Some(ledger), Some(pid)) if ledgers[ledger].header.pid == pid => {
                Ok(Owner::Proven(ledger))
            }
            (_, Some(LEAST_PID..)) => Ok(Owner::Stranger),
            (Some(ledger), _) => self.presumed([ledger].into_iter(), process),
            (None, _) if has_no_layer() => Ok(Owner::Unknown),
            (None, _) => self.presumed(ledgers.keys().filter(|&id| !ledgers[id].is_child), process),
        }
    }

    /// With so little to go on, anything that speaks against a ledger rules it out.
    fn presumed(
        &self,
        candidates: impl Iterator<Item = LedgerId>,
        process: &Process,
    ) -> Result<Owner, Error> {
        let possible = |&id: &LedgerId| {
            let (ledger, writer) = (&self.truths.ledgers[id], self.reading.profiler.name.as_str());
            let program = ledger.header.argv.first().and_then(|path| path.rsplit('/').next());
            let at_home = self.located.home == Some(id);
            ledger.role != Role::Leftover
                && (at_home
                    || ledger
                        .output_dir
                        .as_ref()
                        .is_none_or(|dir| self.located.dir.starts_with(dir)))
                && ledger
                    .attached()
                    .is_none_or(|attached| attached == writer || at_home && writer == "generic")
                && process
                    .program
                    .as_deref()
                    .zip(program)
                    .is_none_or(|(a, b)| a == b || a == ledger.header.workload)
                && !predates(self.located, id, self.truths)
        };
        Ok(self
            .nearest(candidates.filter(possible).collect())?
            .map_or(Owner::Stranger, Owner::Presumed))
    }

    /// The one candidate that lies nearest to the file.
    fn nearest(&self, mut candidates: Vec<LedgerId>) -> Result<Option<LedgerId>, Error> {
        let nearness = |&id: &LedgerId| {
            let (ledger, dir) = (&self.truths.ledgers[id], &self.located.dir);
            let shared = ledger.dir.iter().zip(dir).take_while(|(a, b)| a == b).count();
            let pointed_to =
                ledger.output_dir.as_ref().is_some_and(|output| dir.starts_with(output));
            (self.located.home == Some(id), ledger.role != Role::Leftover, shared, pointed_to)
        };
        candidates.sort_by_key(|id| Reverse(nearness(id)));
        match &candidates[..] {
            [first, second, ..] if nearness(first) == nearness(second) => {
                let [first, second] =
                    [first, second].map(|&id| self.truths.ledgers[id].path.display());
                let reason = format!(
                    "it may belong to {first} or to {second}: move it into its rank's directory"
                );
                Err(Error::file(self.located.path(), reason))
            }
            _ => Ok(candidates.first().copied()),
        }
    }
}
