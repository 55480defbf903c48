//! A digest, and the questions that all steps of concluding ask of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use tracewitness_ledger::Summary;
use tracewitness_profile::Profiler;
use tracewitness_report::{Finding, NotChecked};
use tracewitness_trace::Format;
use tracewitness_trace::collections::{HashSet, IdVec};

use crate::checks::Pool;
use crate::digest::{Digest, Examined, ProcessDigest};
use crate::discover::{Inventory, LedgerId, Located, SourceId};
use crate::profilers::{Profilers, Writer};

pub(super) struct Run<'a> {
    pub(super) inventory: Inventory,
    pub(super) summaries: BTreeMap<LedgerId, Summary>,
    pub(super) sources: IdVec<SourceId, Examined>,
    pub(super) agents: Vec<(String, String)>,
    pub(super) pool: Pool,
    pub(super) profilers: &'a Profilers,
}

impl<'a> Run<'a> {
    pub(super) fn new(digest: Digest, profilers: &'a Profilers) -> Self {
        let Digest { inventory, summaries, sources, agents, pool } = digest;
        Self { inventory, summaries, sources, agents, pool, profilers }
    }

    /// Each source, with where it lies.
    pub(super) fn each(&self) -> impl Iterator<Item = (SourceId, &Located, &Examined)> + Clone {
        self.sources.iter_enumerated().map(|(id, source)| (id, &self.inventory.sources[id], source))
    }

    pub(super) fn profiler(&self, source: SourceId) -> Option<Arc<Profiler>> {
        self.sources[source].writer.as_ref().map(|writer| self.profilers.get(writer))
    }

    /// The profiler that a ledger's process ran under, as far as the user or its header says.
    pub(super) fn attached(&self, ledger: LedgerId) -> Option<Arc<Profiler>> {
        let writer =
            self.profilers.attached(self.inventory.ledgers[ledger].header.attached.as_ref())?;
        Some(self.profilers.get(&writer))
    }

    /// The formats that a ledger's header says its profiler was asked for.
    pub(super) fn formats_asked(&self, ledger: LedgerId) -> impl Iterator<Item = Format> {
        let words = self.inventory.ledgers[ledger]
            .header
            .attached
            .iter()
            .flat_map(|attached| &attached.formats);
        words.filter_map(|word| word.parse().ok())
    }

    /// The profiler of the run as a whole: the writer of a judged file, else the attached one.
    pub(super) fn usual_writer(&self) -> Option<Writer> {
        let judged = self.sources.iter().find(|source| {
            source.processes.iter().any(|p| p.ledger().is_some() || p.contents.is_some())
        });
        let attached =
            || self.profilers.attached(self.inventory.judged().next()?.1.header.attached.as_ref());
        judged.and_then(|source| source.writer.clone()).or_else(attached)
    }

    /// Gives a finding its file and format.
    pub(super) fn place(&self, finding: Finding, rank: Option<u32>, source: SourceId) -> Finding {
        let located = &self.inventory.sources[source];
        Finding { format: Some(located.format()), ..finding.at(rank, located.path()) }
    }

    /// The files and parts of files that are left out.
    pub(super) fn not_checked(&self) -> Vec<NotChecked> {
        let of_sources = self.each().flat_map(|(_, located, source)| {
            source
                .not_checked
                .iter()
                .map(|reason| NotChecked::new(reason.clone()).at(None, located.path()))
        });
        of_sources.chain(self.inventory.evidence.not_checked.iter().cloned()).collect()
    }

    /// Gives the test of whether a process in a merged file also has a file of its own.
    pub(super) fn copies(&self) -> impl Fn(SourceId, &ProcessDigest) -> bool {
        let is_merged = |source: &Examined| {
            source.capabilities.many_ranks && source.processes.len() > 1 || source.is_named_merged
        };
        let own = self.each().filter(|(.., source)| !is_merged(source)).flat_map(
            |(_, located, source)| {
                source
                    .processes
                    .iter()
                    .filter(|p| p.pid.is_some())
                    .map(|p| (located.format(), p.pid, p.ledger()))
            },
        );
        let own: HashSet<_> = own.collect();
        move |id, process| {
            is_merged(&self.sources[id])
                && own.contains(&(
                    self.inventory.sources[id].format(),
                    process.pid,
                    process.ledger(),
                ))
        }
    }
}
