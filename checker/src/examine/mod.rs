//! Reading each source, and reducing it to a digest.
//!
//! Sources that belong to one rank form a job, so that a ledger is read once and only the ranks in
//! flight are in memory.

mod against_ledgers;
mod contents;
mod pairing;
mod truths;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::ProgressBar;
use rayon::prelude::*;
use tracewitness_ledger::Summary;
use tracewitness_report::Reason;
use tracewitness_trace::Process;
use tracewitness_trace::collections::{IdVec, IndexMap, id_vec};

use self::pairing::Pairing;
use self::truths::Truths;
use crate::checks::{Pool, counters, damage, messages, statistics};
use crate::digest::{Digest, Examined, Owner, ProcessDigest};
use crate::discover::{Inventory, LedgerId, Located, SourceId};
use crate::error::Error;
use crate::profilers::Profilers;
use crate::progress;
use crate::read::{capabilities, sniff};
use crate::subject::{Loss, Reading};

/// A ledger of this size is read on a thread of its own, beside the first trace.
const LARGE_LEDGER_BYTES: u64 = 1 << 20;
/// One process writes all its files within this time.
const WRITTEN_TOGETHER: Duration = Duration::from_secs(60);

/// What the sources of one job have in common.
#[derive(PartialEq, Eq, Hash)]
enum JobKey<'a> {
    Ledger(LedgerId),
    /// A directory, and the number at the end of their names.
    Numbered(&'a Path, u64),
    Alone(SourceId),
}

/// How much of a source is examined.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Take {
    Nothing,
    /// It is read, and compared with the share's ledgers only.
    OwnRanks,
    Whole,
}

/// The part of an inventory that is examined.
pub(crate) struct Share {
    pub(crate) sources: IdVec<SourceId, Take>,
    pub(crate) ledgers: IdVec<LedgerId, bool>,
    /// The run may have ledgers that the inventory lacks.
    pub(crate) is_partial: bool,
}

pub(crate) fn examine(inventory: Inventory, profilers: &Profilers) -> Result<Digest, Error> {
    let share = Share {
        sources: id_vec![Take::Whole; inventory.sources.len()],
        ledgers: id_vec![true; inventory.ledgers.len()],
        is_partial: false,
    };
    let (sources, pool) = (id_vec![Examined::default(); inventory.sources.len()], Pool::default());
    let sources: Mutex<IdVec<SourceId, _>> = Mutex::new(sources);
    let keep = |id: SourceId, mut examined: Examined| {
        examined.compact(&inventory, &pool);
        sources.lock().unwrap_or_else(PoisonError::into_inner)[id] = examined;
    };
    let summaries =
        examine_share(&inventory, profilers, &share, &keep)?.expect("no ledger is lacking");
    let sources = sources.into_inner().unwrap_or_else(PoisonError::into_inner);
    let lists = inventory.agent_lists.iter().filter(|_| !inventory.has_ledgers);
    let agents = lists.map(|file| sniff::agents(file)).collect::<Result<Vec<_>, _>>()?.concat();
    Ok(Digest { inventory, summaries, sources, agents, pool })
}

/// Hands each source that a share takes to `keep`, and gives the summaries of its judged ledgers.
/// `None` if the share is partial, and the ledgers that it lacks could change a result.
pub(crate) fn examine_share(
    inventory: &Inventory,
    profilers: &Profilers,
    share: &Share,
    keep: &(dyn Fn(SourceId, Examined) + Sync),
) -> Result<Option<BTreeMap<LedgerId, Summary>>, Error> {
    let taken = || {
        inventory.sources.iter_enumerated().filter(|&(id, _)| share.sources[id] != Take::Nothing)
    };
    let ledgers: Vec<LedgerId> =
        inventory.judged().map(|(id, _)| id).filter(|&id| share.ledgers[id]).collect();
    let bytes = taken().map(|(_, located)| located.source.bytes());
    let bytes = bytes.chain(ledgers.iter().map(|&id| size(&inventory.ledgers[id].path)));
    let progress = progress::bar(bytes.sum());
    let truths = Truths::new(inventory, share, &progress);
    let first_judged = inventory.first_judged();
    let examiner = Examiner { inventory, profilers, truths, first_judged, progress: &progress };
    let mut jobs: IndexMap<JobKey<'_>, Vec<SourceId>> = IndexMap::default();
    for (id, located) in taken() {
        let numbered =
            located.trailing_number().map(|number| JobKey::Numbered(&located.dir, number));
        let key = located.likely.map(JobKey::Ledger).or(numbered);
        jobs.entry(key.unwrap_or(JobKey::Alone(id))).or_default().push(id);
    }
    let jobs = Vec::from_iter(jobs).into_par_iter().with_max_len(1);
    let failure = jobs.filter(|_| !examiner.truths.lack_others()).find_map_first(|(key, ids)| {
        let done = examiner.job(&key, ids);
        done.map(|done| done.into_iter().for_each(|(id, examined)| keep(id, examined))).err()
    });
    failure.map_or(Ok(()), Err)?;
    let truths = examiner.truths;
    if truths.lack_others() {
        return Ok(None);
    }
    ledgers.par_iter().find_map_first(|&id| truths.summary(id).err()).map_or(Ok(()), Err)?;
    Ok(Some(truths.into_summaries().filter(|(id, _)| ledgers.binary_search(id).is_ok()).collect()))
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

struct Examiner<'a> {
    inventory: &'a Inventory,
    profilers: &'a Profilers,
    truths: Truths<'a>,
    first_judged: Option<LedgerId>,
    progress: &'a ProgressBar,
}

impl Examiner<'_> {
    fn job(
        &self,
        key: &JobKey<'_>,
        mut sources: Vec<SourceId>,
    ) -> Result<Vec<(SourceId, Examined)>, Error> {
        let _share = tracewitness_spill::Share::take();
        // A profile may not name its process, so the traces that were written with it come first.
        sources.sort_by_key(|&id| !capabilities(self.inventory.sources[id].format()).events);
        let examine = || {
            let mut done = Vec::with_capacity(sources.len());
            for id in sources {
                let located = &self.inventory.sources[id];
                done.push((id, self.source(id, self.companion(located, &done))?));
            }
            Ok(done)
        };
        // The loaded ledger is held until the job's last source is done.
        match *key {
            JobKey::Ledger(ledger) if !self.inventory.is_judged(ledger) => examine(),
            JobKey::Ledger(ledger)
                if size(&self.inventory.ledgers[ledger].path) >= LARGE_LEDGER_BYTES =>
            {
                std::thread::scope(|scope| {
                    let held = scope.spawn(move || self.truths.get(ledger));
                    let examined = tracewitness_spill::catch(examine);
                    held.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))?;
                    examined?
                })
            }
            JobKey::Ledger(ledger) => {
                let _held = self.truths.get(ledger)?;
                examine()
            }
            JobKey::Numbered(..) | JobKey::Alone(_) => examine(),
        }
    }

    /// The owner of the latest file that has a pid, and shares this one's directory, number and time.
    fn companion(&self, located: &Located, done: &[(SourceId, Examined)]) -> Option<Owner> {
        done.iter().rev().find_map(|(id, examined)| {
            let other = &self.inventory.sources[*id];
            let apart = located
                .modified
                .zip(other.modified)
                .and_then(|(a, b)| a.max(b).duration_since(a.min(b)).ok());
            let is_companion = other.dir == located.dir
                && other.trailing_number() == located.trailing_number()
                && apart.is_some_and(|apart| apart < WRITTEN_TOGETHER);
            match &examined.processes[..] {
                [only] if is_companion && only.pid.is_some() && !examined.is_named_merged => {
                    Some(only.owner)
                }
                _ => None,
            }
        })
    }

    fn source(&self, id: SourceId, companion: Option<Owner>) -> Result<Examined, Error> {
        let located = &self.inventory.sources[id];
        if let Err(reason) = self.inventory.is_worth_reading(located) {
            return Ok(Examined::unread(reason));
        }
        let trace = located.source.read(self.progress)?;
        let ledger = self.truths.index.informant(located).or(self.first_judged);
        let attached = ledger.and_then(|id| self.inventory.ledgers[id].header.attached.as_ref());
        let writer = self.profilers.recognise(located.format(), &trace, attached);
        let profiler = self.profilers.get(&writer);
        let reading = Reading::new(&trace, located.format(), &profiler);
        let mut examined = Examined {
            writer: Some(writer),
            capabilities: trace.capabilities,
            not_checked: trace
                .unread
                .iter()
                .map(|part| Reason::UnreadPart { part: part.clone() })
                .collect(),
            damaged: !Loss::of(&trace).is_nothing(),
            asked: trace.asked.clone(),
            has_samples: reading.has_samples(),
            has_counters: !trace.counters.is_empty(),
            is_statistics: trace.sums_ranks || reading.has_only_statistics(),
            shares_with_sampler: trace.labels().any(|(category, _)| {
                reading.rules.lists(|output| &output.shared_with_samples, category)
            }),
            is_numbered: located.trailing_number().is_some()
                && reading.rules.lists(|output| &output.numbered, &located.name),
            is_named_merged: reading.rules.lists(|output| &output.merged, &located.name),
            records: trace.records.clone(),
            ..Examined::default()
        };
        let has_planted_time = || {
            ledger.map_or(Ok::<_, Error>(false), |id| {
                Ok(!self.truths.summary(id)?.planted.is_empty())
            })
        };
        if !self.inventory.has_ledgers {
            examined.findings = contents::findings(&reading);
            let digest = |process: &Process| ProcessDigest {
                pid: process.pid,
                contents: Some(contents::of(&reading, process).into()),
                ..ProcessDigest::default()
            };
            examined.processes = trace.processes.iter().map(digest).collect();
        } else if trace.sums_ranks {
            examined.not_checked.push(Reason::SumsRanks);
        } else if examined.is_statistics && !(reading.has_only_samples() && has_planted_time()?) {
            examined.not_checked.push(Reason::Statistics);
        } else {
            let (truths, take) = (&self.truths, self.truths.share.sources[id]);
            let pairing = Pairing { located, reading: &reading, truths, take, companion };
            against_ledgers::examine(&pairing, self.inventory, &mut examined)?;
            for process in &mut examined.processes {
                let size = process.ledger().map_or(1, |id| self.inventory.ledgers[id].header.size);
                process.comparison.iter_mut().for_each(|comparison| comparison.waits.trim(size));
            }
            // What the damage has cost is known once all the file's ranks are.
            examined.findings = damage::findings(&trace, 0, false);
        }
        if trace.capabilities.global_clock && !examined.damaged {
            examined.early = messages::early(&trace.processes);
        }
        let (findings, not_checked) = counters::check(&trace);
        examined.findings.extend(findings.into_iter().chain(statistics::check(&trace)));
        examined.not_checked.extend(not_checked);
        Ok(examined)
    }
}
