//! Whose output is this? By host, pid and time where the file has them; else by rank, thread ids,
//! then directory. Real ambiguity is an error, never a guess.
//!
//! What a file's own place or name settles comes first, as a shard knows only its own ledgers. Any
//! answer that other ledgers could change says so with [`Truths::need_all`].

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use tracewitness_trace::{Capabilities, Process, Span};

use super::Take;
use super::truths::Truths;
use crate::digest::Owner;
use crate::discover::{LEAST_PID, Ledger, LedgerId, Located, Role, short_host};
use crate::error::Error;
use crate::paths::numbers_in;
use crate::subject::Reading;
use crate::truth::span_of;

/// For file systems and archives that keep only whole seconds.
const COARSE_TIME_SLACK: Duration = Duration::from_secs(2);
/// A file's time comes from a clock that ticks only this often.
const FILE_TIME_SLACK: Duration = Duration::from_millis(10);

/// Whether a source was written before a ledger's run began, by the host's clock and by the file
/// system's, which may differ. Copying makes files look newer, not older.
pub(super) fn predates(located: &Located, ledger: LedgerId, truths: &Truths<'_>) -> bool {
    let Ledger { header, modified, .. } = &truths.ledgers[ledger];
    let started = header.started_ms.map(|ms| SystemTime::UNIX_EPOCH + Duration::from_millis(ms));
    let slack = |trace: SystemTime| {
        let since_1970 = trace.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let span = truths.summary(ledger).ok().and_then(|summary| summary.span);
        match span.filter(|_| since_1970.subsec_nanos() > 0) {
            Some((start, end)) => {
                COARSE_TIME_SLACK.min(Duration::from_nanos(end.abs_diff(start)) + FILE_TIME_SLACK)
            }
            None => COARSE_TIME_SLACK,
        }
    };
    let times = located.modified.zip(*modified).zip(started);
    times.is_some_and(|((trace, ledger), started)| trace < started && trace + slack(trace) < ledger)
}

pub(super) struct Pairing<'a> {
    pub(super) located: &'a Located,
    pub(super) reading: &'a Reading<'a>,
    pub(super) truths: &'a Truths<'a>,
    pub(super) take: Take,
    /// The owner of a file that was written together with this one, and names its process.
    pub(super) companion: Option<Owner>,
}

fn same_host(a: &str, b: &str) -> bool {
    a.is_empty() || b.is_empty() || short_host(a) == short_host(b)
}

impl Pairing<'_> {
    /// Whether a ledger's part of the file is compared here.
    pub(super) fn compares(&self, ledger: LedgerId) -> bool {
        self.truths.ledgers[ledger].role == Role::Judged
            && (self.take == Take::Whole || self.truths.share.ledgers[ledger])
    }

    /// In a file of many ranks that every shard reads, each need only know which are its own.
    fn need_all_unless_shared(&self) {
        let trace = self.reading.trace;
        if self.take == Take::Whole || !trace.capabilities.many_ranks || trace.processes.len() == 1
        {
            self.truths.need_all();
        }
    }

    pub(super) fn owner(&self, process: &Process) -> Result<Owner, Error> {
        let proven = |ledger: Option<LedgerId>| {
            ledger.map_or(Owner::Stranger, |id| Owner::Proven(self.or_its_child(id)))
        };
        if self.take == Take::OwnRanks {
            self.need_all_unless_shared();
        }
        // Its name may be the pid of a ledger that an earlier run has left.
        if let Some(pid @ LEAST_PID..) = self.located.leading_number()
            && self.located.home.is_some()
            && self.truths.index.designated(self.located, pid).is_none()
        {
            self.truths.need_all();
        }
        if let Some(pid) = process.pid {
            return self.by_pid(pid, process).map(proven);
        }
        let (index, trace) = (&self.truths.index, self.reading.trace);
        let Capabilities { events, states_ranks, .. } = trace.capabilities;
        let goes_by_name = !events && !states_ranks && trace.processes.len() == 1;
        if let Some(owner) = self.companion.filter(|_| goes_by_name) {
            return Ok(owner);
        }
        let number = self.located.trailing_number().filter(|_| goes_by_name);
        if let Some(pid) = number.filter(|&number| index.with_rank(number).is_empty()) {
            if self.truths.ledgers.first().is_none_or(|own| pid < own.header.size.into()) {
                self.truths.need_all();
            }
            return self.by_pid(pid, process).map(proven);
        }
        if let Some(rank) = process.rank.map(u64::from).or(number) {
            let home = self.located.home.filter(|&id| {
                u64::from(self.truths.ledgers[id].header.rank) == rank
                    && self.is_possible(id, process)
            });
            let candidates = home.as_ref().map_or(index.with_rank(rank), std::slice::from_ref);
            let owner = self.presumed(candidates.iter().copied(), process)?;
            if owner == Owner::Stranger || self.located.home != home {
                self.need_all_unless_shared();
            }
            return Ok(owner);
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
        let index = &self.truths.index;
        let beside = |pid| index.child_in(&self.truths.ledgers[rank].dir, pid);
        named.filter_map(beside).find(|&child| index.parent(child) == Some(rank)).unwrap_or(rank)
    }

    fn by_pid(&self, pid: u64, process: &Process) -> Result<Option<LedgerId>, Error> {
        let (ledgers, index) = (self.truths.ledgers, &self.truths.index);
        let host = process.host.as_deref().unwrap_or_default();
        if let Some(id) = index.designated(self.located, pid)
            && same_host(host, &ledgers[id].header.host)
            && process.lifetime.map_or(Ok(true), |during| self.was_alive(id, during))?
        {
            return Ok(Some(id));
        }
        self.need_all_unless_shared();
        let mut candidates = match host {
            "" => index.with_pid(pid).to_vec(),
            host => [index.with_pid_on(host, pid), index.with_pid_on("", pid)].concat(),
        };
        // A container gives every run the same pids, and only the time tells them apart.
        let during =
            process.lifetime.or_else(|| (candidates.len() > 1).then(|| process.extent()).flatten());
        if let Some(during) = during {
            let mut alive = Vec::new();
            for &id in &candidates {
                alive.extend(self.was_alive(id, during)?.then_some(id));
            }
            if process.lifetime.is_some() || !alive.is_empty() {
                candidates = alive;
            }
        }
        self.nearest(candidates)
    }

    /// Whether a ledger's process can have run at some time in a span.
    fn was_alive(&self, id: LedgerId, (start, end): Span) -> Result<bool, Error> {
        let span = span_of(self.truths.summary(id)?)
            .filter(|_| self.truths.ledgers[id].header.clock == "boottime");
        // A later run would have replaced the ledger beside its output.
        let at_home = self.located.home == Some(id);
        Ok(span.is_none_or(|(from, to)| (at_home || start <= to) && from <= end))
    }

    /// A main thread's id is the pid. Any other has to be looked for in the ledgers.
    fn by_threads(&self, tids: &[u64], process: &Process) -> Result<Option<LedgerId>, Error> {
        let (ledgers, index) = (self.truths.ledgers, &self.truths.index);
        let has_any = |id: LedgerId| -> Result<bool, Error> {
            let truth = self.truths.get(id)?;
            Ok(tids
                .iter()
                .any(|tid| *tid == ledgers[id].header.pid || truth.threads.find(tid).is_some()))
        };
        let likely = self.located.home.or_else(|| index.informant(self.located));
        if let Some(likely) = likely.filter(|_| self.reading.trace.processes.len() == 1)
            && has_any(likely)?
        {
            return Ok(Some(likely));
        }
        self.truths.need_all();
        match tids.iter().find(|&&tid| !index.with_pid(tid).is_empty()) {
            Some(&pid) => self.by_pid(pid, process),
            None => self.nearest(self.truths.with_threads(tids)?),
        }
    }

    /// Nothing in the file says whose it is.
    fn by_place(&self, process: &Process) -> Result<Owner, Error> {
        let ledgers = self.truths.ledgers;
        let has_no_layer =
            || process.occurrences().all(|(label, _)| self.reading.layers[label].is_none());
        let owner = match (self.located.likely, self.located.leading_number()) {
            (Some(ledger), Some(pid)) if ledgers[ledger].header.pid == pid => Owner::Proven(ledger),
            (_, Some(LEAST_PID..)) => Owner::Stranger,
            (Some(ledger), _) => self.presumed([ledger].into_iter(), process)?,
            (None, _) if has_no_layer() => Owner::Unknown,
            (None, _) => {
                self.truths.need_all();
                let kinds = self.truths.index.kinds_for(&self.located.dir);
                let kinds = kinds.filter(|kind| self.may_be_like(kind[0], process));
                self.presumed(kinds.flatten().copied(), process)?
            }
        };
        if owner == Owner::Stranger
            || (owner == Owner::Unknown && self.located.leading_number().is_some())
        {
            self.truths.need_all();
        }
        Ok(owner)
    }

    fn presumed(
        &self,
        candidates: impl Iterator<Item = LedgerId>,
        process: &Process,
    ) -> Result<Owner, Error> {
        let possible = candidates.filter(|&id| self.is_possible(id, process));
        Ok(self.nearest(possible.collect())?.map_or(Owner::Stranger, Owner::Presumed))
    }

    /// With so little to go on, anything that speaks against a ledger rules it out.
    fn is_possible(&self, id: LedgerId, process: &Process) -> bool {
        self.truths.ledgers[id].role != Role::Leftover
            && self.may_be_like(id, process)
            && !predates(self.located, id, self.truths)
    }

    /// Whether the file fits a ledger's output directory, profiler and program.
    fn may_be_like(&self, id: LedgerId, process: &Process) -> bool {
        let (ledger, writer) = (&self.truths.ledgers[id], self.reading.profiler.name.as_str());
        let at_home = self.located.home == Some(id);
        let programs = process.program.as_deref().zip(ledger.program());
        (at_home || ledger.output_dir.as_ref().is_none_or(|dir| self.located.dir.starts_with(dir)))
            && ledger.attached().is_none_or(|own| own == writer || at_home && writer == "generic")
            && programs.is_none_or(|(a, b)| a == b || a == ledger.header.workload)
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
        candidates.sort_by_cached_key(|id| (Reverse(nearness(id)), *id));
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
