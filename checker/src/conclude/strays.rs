//! Outputs that are in the wrong place, or nobody's.

use std::path::Path;

use tracewitness_report::{Cause, Evidence, Finding, Intruder, NotChecked, Reason};
use tracewitness_trace::Format;
use tracewitness_trace::collections::{HashMap, IndexSet};

use super::credit::{Account, Accounts};
use super::run::Run;
use crate::digest::{Owner, ProcessDigest};
use crate::discover::{LedgerId, SourceId};
use crate::error::Error;

/// What a file is, apart from what its comparisons found.
enum Standing {
    /// It should be one ledger's alone, and holds another process's events.
    Intruded(LedgerId, Box<Finding>),
    /// It is this run's.
    Owned,
    /// Damage has taken its identity. It stands for its home's output, or else for all that are absent.
    DamagedBeyondRecognition,
    Foreign(Reason),
    /// It was found by its name alone, outside the given paths.
    Irrelevant,
}

pub(super) fn report(
    run: &Run<'_>,
    accounts: &mut Accounts,
    evidence: &mut Evidence,
) -> Result<(), Error> {
    let (inventory, beside) = (&run.inventory, beside_merged(run, accounts));
    let bare = inventory.judged().map(|(id, _)| id).filter(|&id| accounts[id].outputs.is_empty());
    let mut bare: Vec<LedgerId> = bare.collect();
    let any_is_bare = !bare.is_empty();
    for (id, located, source) in run.each().filter(|(.., source)| !source.processes.is_empty()) {
        let home = located.home.filter(|&home| inventory.is_judged(home));
        let note = |reason| NotChecked::new(reason).at(None, located.path());
        match classify(run, id, accounts, any_is_bare) {
            Standing::Intruded(host, finding) => {
                evidence.findings.push(run.place(*finding, Some(inventory.rank(host)), id));
                accounts[host].explained = true;
            }
            Standing::Owned if source.processes.iter().any(|process| process.is_credited) => {
                let strangers = source
                    .processes
                    .iter()
                    .filter(|process| process.ledger().is_none() && process.intruding > 0);
                evidence.not_checked.extend(
                    strangers
                        .map(|process| note(Reason::ProcessWithoutLedger { pid: process.pid })),
                );
            }
            Standing::DamagedBeyondRecognition => {
                let rank = home.map(|home| inventory.rank(home));
                evidence.findings.extend(
                    source.findings.iter().map(|finding| run.place(finding.clone(), rank, id)),
                );
                let ledgers = home.map_or_else(|| std::mem::take(&mut bare), |home| vec![home]);
                ledgers.into_iter().for_each(|ledger| accounts[ledger].explained = true);
            }
            Standing::Foreign(reason) => {
                evidence.not_checked.push(note(reason));
                home.into_iter().for_each(|home| accounts[home].has_stale = true);
            }
            Standing::Owned | Standing::Irrelevant => {}
        }
        evidence.findings.extend(left_out_of_merge(run, id, accounts, &beside));
    }
    unconverted(run, accounts, evidence)
}

fn classify(run: &Run<'_>, id: SourceId, accounts: &Accounts, any_is_bare: bool) -> Standing {
    let (inventory, located, source) =
        (&run.inventory, &run.inventory.sources[id], &run.sources[id]);
    let home = located.home.filter(|&home| inventory.is_judged(home));
    if let Some(host) =
        home.or_else(|| source.processes.iter().find_map(ProcessDigest::compared_with))
        && let Some(finding) = intruders(run, id, host, &accounts[host])
    {
        return Standing::Intruded(host, Box::new(finding));
    }
    if source.processes.iter().any(|process| process.ledger().is_some()) {
        return Standing::Owned;
    }
    let is_unidentified = source
        .processes
        .iter()
        .all(|process| process.owner == Owner::Unknown || process.concurrent);
    let may_be_ours = located.given || source.is_named_merged || home.is_some() || any_is_bare;
    if source.damaged && is_unidentified && may_be_ours {
        return Standing::DamagedBeyondRecognition;
    }
    match source.processes[0].owner {
        _ if !located.given && located.source.by_name_only() => Standing::Irrelevant,
        Owner::Unknown if is_unidentified => Standing::Foreign(Reason::OwnerUnknown),
        _ => Standing::Foreign(Reason::OtherRun),
    }
}

/// Events of other processes in a file that should be `host`'s alone.
fn intruders(run: &Run<'_>, id: SourceId, host: LedgerId, account: &Account) -> Option<Finding> {
    let (ledgers, located, source) =
        (&run.inventory.ledgers, &run.inventory.sources[id], &run.sources[id]);
    let at_home = located.home == Some(host);
    if source.processes.len() > 1
        && (source.capabilities.many_ranks || !at_home && !source.capabilities.interleaves)
    {
        return None;
    }
    let holds_host = source.processes.iter().any(|process| process.compared_with() == Some(host));
    let takes_its_place = at_home && !account.has(located.format()) && !source.damaged;
    let intrudes = |process: &&ProcessDigest| match process.ledger().map(|other| &ledgers[other]) {
        Some(other) => {
            other.run == ledgers[host].run && other.header.rank != ledgers[host].header.rank
        }
        None => process.intruding > 0 && (holds_host || takes_its_place && process.concurrent),
    };
    let intruders = source.processes.iter().filter(intrudes);
    let first = intruders.clone().next()?;
    let other = first
        .ledger()
        .map_or(Intruder::Process(first.pid), |other| Intruder::Rank(ledgers[other].header.rank));
    let cause =
        if holds_host { Cause::SharedOutput { other } } else { Cause::WrongDirectory { other } };
    Some(Finding::new(
        cause,
        intruders.map(|process| process.intruding).fold(0, u64::saturating_add),
    ))
}

/// The ranks that have an output in each directory and format.
type Beside<'a> = HashMap<(&'a Path, Format), IndexSet<LedgerId>>;

/// Empty if no file is a merged one.
fn beside_merged<'a>(run: &'a Run<'_>, accounts: &Accounts) -> Beside<'a> {
    let (mut beside, any) = (Beside::default(), run.sources.iter().any(|s| s.is_named_merged));
    for (id, _) in run.inventory.judged().filter(|(_, ledger)| any && !ledger.is_child) {
        for output in &accounts[id].outputs {
            let dir = &run.inventory.sources[output.source].dir;
            beside.entry((dir, output.format)).or_default().insert(id);
        }
    }
    beside
}

/// The ranks that have a file of their own beside a merged one, and are not in that.
fn left_out_of_merge(
    run: &Run<'_>,
    id: SourceId,
    accounts: &Accounts,
    beside: &Beside<'_>,
) -> Vec<Finding> {
    let (inventory, merged) = (&run.inventory, &run.inventory.sources[id]);
    let source = &run.sources[id];
    // A merged file with no rank of this run is an earlier run's, unless it has no process at all.
    let is_current = source.processes.iter().any(|p| p.ledger().is_some())
        || source.processes.iter().all(|p| p.pid.is_none());
    if !source.is_named_merged || source.damaged || !is_current {
        return Vec::new();
    }
    let ranks = beside.get(&(&*merged.dir, merged.format())).into_iter().flatten().copied();
    let left_out = ranks.filter(|&rank| accounts[rank].outputs.iter().all(|own| own.source != id));
    let finding = |ledger| {
        run.place(
            Finding::new(Cause::NotMerged, run.summaries[&ledger].events()),
            Some(inventory.rank(ledger)),
            id,
        )
    };
    left_out.map(finding).collect()
}

/// A profiler's raw file is an error only where its conversion is absent.
fn unconverted(run: &Run<'_>, accounts: &Accounts, evidence: &mut Evidence) -> Result<(), Error> {
    let (inventory, mut unneeded) = (&run.inventory, Vec::new());
    for located in &inventory.sources {
        let Some((format, _)) = located.format().conversion() else { continue };
        let needs_it = |ledger: LedgerId| {
            let account = &accounts[ledger];
            let lacks = if located.home.is_some() {
                !account.has(format)
            } else {
                account.outputs.is_empty()
            };
            inventory.is_judged(ledger)
                && lacks
                && !account.explained
                && run.attached(ledger).is_none_or(|writer| writer.writes(format))
        };
        let any_needs_it = || !unneeded.contains(&format) && accounts.keys().any(needs_it);
        if inventory.request.ignore.contains(&format) {
            evidence
                .not_checked
                .push(NotChecked::new(Reason::Ignored { format }).at(None, located.path()));
        } else if located.home.map_or_else(any_needs_it, needs_it) {
            return Err(Error::unconverted(located.path(), located.format()));
        } else if located.home.is_none() && !unneeded.contains(&format) {
            unneeded.push(format);
        }
    }
    Ok(())
}
