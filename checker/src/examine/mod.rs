//! Reading each source, and reducing it to a digest.
//!
//! Sources that belong to one rank form a job, so that a ledger is read once and only the ranks in
//! flight are in memory.

mod against_ledgers;
mod contents;
mod pairing;
mod truths;

use std::path::Path;
use std::time::Duration;

use indicatif::ProgressBar;
use rayon::prelude::*;
use tracewitness_report::Reason;
use tracewitness_trace::Process;
use tracewitness_trace::collections::IndexMap;

use self::pairing::{Pairing, likely_ledger};
use self::truths::Truths;
use crate::checks::{counters, statistics};
use crate::digest::{Digest, Examined, Owner, ProcessDigest};
use crate::discover::{Inventory, LedgerId, Located, Role, SourceId};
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

/// Examines the jobs and ledgers whose places in the inventory are `chosen`. The digests of any
/// division of the places conclude alike.
pub(crate) fn examine(
    inventory: Inventory,
    profilers: &Profilers,
    chosen: impl Fn(usize) -> bool,
) -> Result<Digest, Error> {
    let traces = inventory.sources.iter().map(|located| located.source.bytes());
    let progress =
        progress::bar(traces.chain(inventory.judged().map(|(_, ledger)| size(&ledger.path))).sum());
    let examiner = Examiner {
        inventory: &inventory,
        profilers,
        truths: Truths::new(&inventory, &progress),
        progress: &progress,
    };
    let mut jobs: IndexMap<JobKey<'_>, Vec<SourceId>> = IndexMap::default();
    for (id, located) in inventory.sources.iter_enumerated() {
        let numbered =
            located.trailing_number().map(|number| JobKey::Numbered(&located.dir, number));
        let key = likely_ledger(located, &examiner.truths).map(JobKey::Ledger).or(numbered);
        jobs.entry(key.unwrap_or(JobKey::Alone(id))).or_default().push(id);
    }
    let jobs: Vec<_> = jobs
        .into_iter()
        .enumerate()
        .filter(|(place, _)| chosen(*place))
        .map(|(_, job)| job)
        .collect();
    let examined =
        jobs.into_par_iter().with_max_len(1).map(|(key, sources)| examiner.job(&key, sources));
    let sources = examined.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    let ledgers: Vec<LedgerId> =
        inventory.judged().map(|(id, _)| id).filter(|&id| chosen(id.into())).collect();
    let summaries =
        ledgers.into_par_iter().map(|id| Ok((id, examiner.truths.summary(id)?.clone())));
    let summaries = summaries.collect::<Result<_, Error>>()?;
    let lists = inventory
        .agent_lists
        .iter()
        .enumerate()
        .filter(|(place, _)| !inventory.has_ledgers && chosen(*place));
    let agents =
        lists.map(|(_, file)| sniff::agents(file)).collect::<Result<Vec<_>, _>>()?.concat();
    Ok(Digest { inventory, summaries, sources, agents })
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

struct Examiner<'a> {
    inventory: &'a Inventory,
    profilers: &'a Profilers,
    truths: Truths<'a>,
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
            let mut done = Vec::new();
            for id in sources {
                let located = &self.inventory.sources[id];
                done.push((id, self.source(located, self.companion(located, &done))?));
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

    /// `Err` says that a source need not be read, and whether that is worth a note.
    fn is_worth_reading(&self, located: &Located) -> Result<(), Option<Reason>> {
        let inventory = self.inventory;
        match likely_ledger(located, &self.truths).map(|id| inventory.ledgers[id].role) {
            _ if !inventory.has_ledgers => Ok(()),
            _ if located.format().conversion().is_some() => Err(None),
            _ if located.home.is_none()
                && inventory.broken.iter().any(|dir| located.dir.starts_with(dir)) =>
            {
                Err(Some(Reason::LedgerUnreadable))
            }
            Some(Role::Leftover) => Err(Some(Reason::EarlierRun)),
            Some(Role::Sibling) if !located.given => Err(None),
            _ => Ok(()),
        }
    }

    fn source(&self, located: &Located, companion: Option<Owner>) -> Result<Examined, Error> {
        if let Err(reason) = self.is_worth_reading(located) {
            return Ok(Examined { not_checked: Vec::from_iter(reason), ..Examined::default() });
        }
        let trace = located.source.read(self.progress)?;
        let ledger = likely_ledger(located, &self.truths).or(self
            .inventory
            .judged()
            .next()
            .map(|(id, _)| id));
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
                contents: Some(contents::of(&reading, process)),
                ..ProcessDigest::default()
            };
            examined.processes = trace.processes.iter().map(digest).collect();
        } else if trace.sums_ranks {
            examined.not_checked.push(Reason::SumsRanks);
        } else if examined.is_statistics && !(reading.has_only_samples() && has_planted_time()?) {
            examined.not_checked.push(Reason::Statistics);
        } else {
            let pairing = Pairing { located, reading: &reading, truths: &self.truths, companion };
            against_ledgers::examine(&pairing, self.inventory, &mut examined)?;
        }
        let (findings, not_checked) = counters::check(&trace);
        examined.findings.extend(findings.into_iter().chain(statistics::check(&trace)));
        examined.not_checked.extend(not_checked);
        Ok(examined)
    }
}
