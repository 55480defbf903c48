//! Holding each process of one trace against its ledger.

use rayon::prelude::*;
use tracewitness_report::{Cause, Finding};
use tracewitness_trace::collections::HashSet;
use tracewitness_trace::{LabelId, Process};

use super::pairing::{Pairing, predates};
use crate::checks::{self, Comparison};
use crate::digest::{Examined, Owner, ProcessDigest};
use crate::discover::{Inventory, LedgerId};
use crate::error::Error;
use crate::subject::{Loss, Subject};
use crate::truth::span_of;

pub(super) fn examine(
    pairing: &Pairing<'_>,
    inventory: &Inventory,
    examined: &mut Examined,
) -> Result<(), Error> {
    let trace = pairing.reading.trace;
    for process in &trace.processes {
        examined.processes.push(ProcessDigest {
            owner: pairing.owner(process)?,
            pid: process.pid,
            ..Default::default()
        });
    }
    measure_intruders(pairing, inventory, &mut examined.processes)?;
    compare_all(pairing, inventory, &mut examined.processes)
}

/// Sizes up the other processes in a file that lies with one ledger.
fn measure_intruders(
    pairing: &Pairing<'_>,
    inventory: &Inventory,
    digests: &mut [ProcessDigest],
) -> Result<(), Error> {
    let judged =
        || digests.iter().filter_map(ProcessDigest::ledger).find(|&id| inventory.is_judged(id));
    let Some(host) = pairing.located.home.or_else(judged) else { return Ok(()) };
    for (digest, process) in digests
        .iter_mut()
        .zip(&pairing.reading.trace.processes)
        .filter(|(d, _)| d.ledger() != Some(host))
    {
        let summary = pairing.truths.summary(host)?;
        let is_witnessed = |label: LabelId| {
            pairing.reading.layers[label].is_some_and(|layer| summary.events_in(layer) > 0)
        };
        let counts =
            process.occurrences().filter(|&(label, _)| is_witnessed(label)).map(|(_, count)| count);
        digest.intruding = counts.fold(0, u64::saturating_add);
        digest.concurrent =
            process.extent().zip(span_of(summary)).is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1);
    }
    Ok(())
}

fn compare_all(
    pairing: &Pairing<'_>,
    inventory: &Inventory,
    digests: &mut [ProcessDigest],
) -> Result<(), Error> {
    let (trace, home) = (pairing.reading.trace, pairing.located.home);
    let holds_one = !trace.capabilities.many_ranks;
    let owners: HashSet<LedgerId> = digests.iter().filter_map(ProcessDigest::ledger).collect();
    let is_mixed = holds_one && owners.len() > 1;
    let loss = if is_mixed && home.is_none() && trace.capabilities.interleaves {
        // Several ranks wrote over each other. The mix is the finding, and not the gaps.
        Loss::Unbounded
    } else {
        // Events that were filed under a pid of nobody's are the same ones that their owner lacks.
        let strays = digests.iter().filter(|digest| holds_one && digest.owner == Owner::Stranger);
        strays.fold(Loss::of(trace), |loss, stray| loss.plus(stray.intruding))
    };
    let belongs = |&id: &LedgerId| {
        pairing.compares(id)
            && (!is_mixed || home.is_none_or(|home| inventory.rank(home) == inventory.rank(id)))
    };
    let compare = |(digest, process): (&mut ProcessDigest, &Process)| {
        if let Some(ledger) = digest.ledger().filter(belongs) {
            let mut comparison = compare(pairing, inventory, (ledger, process), loss)?;
            comparison.findings.extend(wrong_rank(pairing, digest.owner, process));
            digest.predates_owner =
                comparison.from_another_time && predates(pairing.located, ledger, pairing.truths);
            digest.comparison = Some(comparison.into());
        }
        Ok::<(), Error>(())
    };
    match digests {
        [only] => compare((only, &trace.processes[0])),
        several => several.par_iter_mut().zip(&trace.processes).try_for_each(compare),
    }
}

fn compare(
    pairing: &Pairing<'_>,
    inventory: &Inventory,
    (ledger, process): (LedgerId, &Process),
    loss: Loss,
) -> Result<Comparison, Error> {
    let truths = pairing.truths;
    Ok(checks::compare(&Subject {
        reading: pairing.reading,
        process,
        header: &inventory.ledgers[ledger].header,
        truth: &**truths.get(ledger)?,
        parent: truths.index.parent(ledger).map(|parent| inventory.ledgers[parent].header.pid),
        is_foreign: &|tid| truths.is_anothers_pid(tid, ledger),
        loss,
        with_timelines: inventory.request.timelines,
    }))
}

/// A file that is proven to be one rank's, and gives that rank another number in its content or its name.
fn wrong_rank(pairing: &Pairing<'_>, owner: Owner, process: &Process) -> Option<Finding> {
    let (Owner::Proven(ledger), Pairing { located, reading, .. }) = (owner, pairing) else {
        return None;
    };
    let header = &Some(&pairing.truths.ledgers[ledger]).filter(|ledger| !ledger.is_child)?.header;
    let is_numbered = reading.trace.processes.len() == 1
        && reading.rules.lists(|output| &output.numbered, &located.name);
    let named = located
        .trailing_number()
        .filter(|&number| is_numbered && number != header.pid && number < header.size.into());
    let actual = process
        .rank
        .map(u64::from)
        .into_iter()
        .chain(named)
        .find(|&rank| rank != u64::from(header.rank))?;
    Some(Finding::new(Cause::WrongRank { actual }, 0))
}
