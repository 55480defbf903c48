//! Crediting each ledger with the outputs that were held against it, and reporting on those.

use std::mem::take;
use std::sync::Arc;

use tracewitness_profile::Profiler;
use tracewitness_report::{
    Answer, Cause, Checked, Evidence, Finding, NotChecked, Property, Reason,
};
use tracewitness_trace::Format;
use tracewitness_trace::collections::{HashMap, HashSet, IdVec};

use super::notes::Notes;
use super::run::Run;
use crate::checks::{Comparison, Shared};
use crate::digest::Owner;
use crate::discover::{LedgerId, SourceId};
use crate::names::is_local_call;

/// An output that counts for its ledger.
pub(super) struct Output {
    pub(super) source: SourceId,
    pub(super) format: Format,
    pub(super) profiler: Arc<Profiler>,
    pub(super) comparison: Box<Comparison>,
    /// The comparison's first entries of what was not checked.
    not_checked: Option<Shared<Vec<NotChecked>>>,
    /// It is part of a merged file, and the rank has a file of its own too.
    pub(super) is_copy: bool,
}

/// What one ledger has been given.
#[derive(Default)]
pub(super) struct Account {
    pub(super) outputs: Vec<Output>,
    /// Another finding already says why an output is absent.
    pub(super) explained: bool,
    /// An output that lay with it is some other run's.
    pub(super) has_stale: bool,
}

impl Account {
    pub(super) fn has(&self, format: Format) -> bool {
        self.outputs.iter().any(|output| output.format == format)
    }
}

pub(super) type Accounts = IdVec<LedgerId, Account>;

/// Takes the comparisons out of the sources.
pub(super) fn accounts(run: &mut Run<'_>) -> Accounts {
    let mut accounts: Accounts = run.inventory.ledgers.iter().map(|_| Account::default()).collect();
    let copies: HashSet<(SourceId, usize)> = {
        let is_copy = run.copies();
        let processes = run.each().flat_map(|(id, _, source)| {
            source.processes.iter().enumerate().map(move |(place, process)| (id, place, process))
        });
        processes.filter(|&(id, _, p)| is_copy(id, p)).map(|(id, place, _)| (id, place)).collect()
    };
    for (id, located) in run.inventory.sources.iter_enumerated() {
        let Some(profiler) = run.profiler(id) else { continue };
        let source = &mut run.sources[id];
        for (place, process) in source.processes.iter_mut().enumerate() {
            let Some((ledger, mut comparison)) = process.ledger().zip(process.comparison.take())
            else {
                continue;
            };
            process.is_credited = true;
            let outputs = &mut accounts[ledger].outputs;
            if let Some(first) = outputs.last_mut().filter(|first| {
                first.source == id
                    && process.pid.is_some()
                    && comparison.compared > 0
                    && first.comparison.compared > 0
            }) {
                first
                    .comparison
                    .findings
                    .push(Finding::new(Cause::ProcessTwice, comparison.compared));
                continue;
            }
            // On the ledger's own clock, the times prove which run it is of.
            let has_no_proof = comparison.offset.is_some() || !source.capabilities.events;
            if process.owner == Owner::Presumed(ledger) && has_no_proof {
                comparison.not_checked.reserve_exact(1);
                comparison.not_checked.push(NotChecked::new(Reason::OwnerPresumed));
            }
            outputs.reserve_exact(1);
            outputs.push(Output {
                source: id,
                format: located.format(),
                profiler: profiler.clone(),
                comparison,
                not_checked: process.not_checked.take(),
                is_copy: copies.contains(&(id, place)),
            });
        }
    }
    accounts
}

/// A local call that an output lacks is lost after all if another rank's output has such calls.
pub(super) fn local_calls_lost(run: &Run<'_>, accounts: &mut Accounts) {
    let gap = Answer::Skipped(Reason::LocalCall);
    let mut recorded = HashSet::default();
    for (id, account) in accounts.iter_enumerated() {
        for output in &account.outputs {
            let verified = output
                .comparison
                .table
                .rows()
                .filter(|row| row.answers.get(Property::Count) == Some(&Answer::Verified));
            let local = verified.filter_map(|row| {
                row.name.as_ref().filter(|name| is_local_call((row.layer, name)))
            });
            recorded.extend(
                local.map(|name| (run.inventory.ledgers[id].run, output.format, name.clone())),
            );
        }
    }
    for (ledger, account) in
        run.inventory.ledgers.iter().zip(accounts).filter(|(ledger, _)| !ledger.is_child)
    {
        for output in
            account.outputs.iter_mut().filter(|output| !run.sources[output.source].damaged)
        {
            let Comparison { table, findings, .. } = &mut *output.comparison;
            if !table.rows().any(|row| row.answers.get(Property::Count) == Some(&gap)) {
                continue;
            }
            for row in table.rows_mut().filter(|row| row.answers.get(Property::Count) == Some(&gap))
            {
                if row
                    .name
                    .clone()
                    .is_some_and(|name| recorded.contains(&(ledger.run, output.format, name)))
                {
                    row.answers.revise_skipped(|p, _| {
                        Some(if p == Property::Count {
                            Answer::Faulty
                        } else {
                            Answer::Skipped(Reason::NoEventInPlace)
                        })
                    });
                    let finding =
                        Finding { expected: row.events, ..Finding::new(Cause::Lost, row.events) };
                    findings.push(finding.about(Some(row.layer), row.name.as_deref()));
                }
            }
            table.share(&run.pool);
        }
    }
}

/// Moves the outputs' findings into the evidence, after those about their files.
pub(super) fn report(run: &Run<'_>, accounts: &mut Accounts, evidence: &mut Evidence) {
    let (copies, mut firsts) = (report_files(run, accounts, evidence), HashMap::default());
    let mut notes = Notes::default();
    for (ledger, account) in run.inventory.ledgers.iter().zip(accounts) {
        let (rank, child) =
            (Some(ledger.header.rank), ledger.is_child.then_some(ledger.header.pid));
        for place in 0..account.outputs.len() {
            if account.outputs[place].is_copy {
                let mut findings = take(&mut account.outputs[place].comparison.findings);
                findings.retain(|finding| is_news(finding, &account.outputs[place], account));
                account.outputs[place].comparison.findings = findings;
            }
        }
        for output in &mut account.outputs {
            for finding in take(&mut output.comparison.findings) {
                let finding = Finding { child, ..run.place(finding, rank, output.source) };
                add_once_for_each_rank(finding, &mut evidence.findings, &mut firsts);
            }
            if !output.is_copy {
                let file = run.inventory.sources[output.source].path();
                let shared = output.not_checked.iter().flat_map(|entries| entries.iter());
                for entry in shared.chain(&output.comparison.not_checked) {
                    notes.add(entry.clone(), ledger.header.rank, file);
                }
                evidence.checked.push(Checked {
                    rank,
                    file: file.display().to_string(),
                    format: output.format,
                    profiler: output.profiler.name.clone(),
                    version: output.profiler.version.as_ref().map(ToString::to_string),
                    compared: output.comparison.compared,
                });
            }
        }
    }
    evidence.not_checked.extend(notes.finish().chain(copies));
}

/// Adds what the credited files show as a whole. It gives the notes on those that are only copies.
fn report_files(run: &Run<'_>, accounts: &Accounts, evidence: &mut Evidence) -> Vec<NotChecked> {
    let mut files: HashMap<SourceId, (Option<u32>, bool)> = HashMap::default();
    for (ledger, account) in run.inventory.ledgers.iter().zip(accounts) {
        for output in &account.outputs {
            let source = &run.sources[output.source];
            let is_its_own = source.processes.len() == 1 && !source.is_named_merged;
            let only_rank = is_its_own.then_some(ledger.header.rank);
            files.entry(output.source).or_insert((only_rank, true)).1 &= output.is_copy;
        }
    }
    let mut copies = Vec::new();
    for (id, located, source) in run.each() {
        let Some(&(rank, is_copy)) = files.get(&id) else { continue };
        let own = source.findings.iter().filter(|finding| !is_copy || finding.is_error());
        evidence.findings.extend(own.map(|finding| run.place(finding.clone(), rank, id)));
        copies
            .extend(is_copy.then(|| NotChecked::new(Reason::MergedCopy).at(None, located.path())));
    }
    copies
}

/// Whether a merged file has a fault that the rank's own file has not.
fn is_news(finding: &Finding, copy: &Output, account: &Account) -> bool {
    let originals =
        account.outputs.iter().filter(|output| !output.is_copy && output.format == copy.format);
    let is_same = |known: &Finding| {
        (known.cause.word(), &known.name, known.count)
            == (finding.cause.word(), &finding.name, finding.count)
    };
    finding.is_error() && !originals.flat_map(|output| &output.comparison.findings).any(is_same)
}

/// What a profiler gets wrong about a rank as a whole shows in all of its files, and its children's.
/// `firsts` has the place in `all` of each rank's first finding of such a cause.
fn add_once_for_each_rank(
    finding: Finding,
    all: &mut Vec<Finding>,
    firsts: &mut HashMap<(Option<u32>, &'static str), usize>,
) {
    if !matches!(finding.cause, Cause::WrongRank { .. } | Cause::InheritedFromParent { .. }) {
        return all.push(finding);
    }
    let first = *firsts.entry((finding.rank, finding.cause.word())).or_insert(all.len());
    match (all.get_mut(first), &finding.cause) {
        (None, _) => all.push(Finding { child: None, ..finding }),
        (
            Some(Finding { cause: Cause::InheritedFromParent { children }, count, .. }),
            Cause::InheritedFromParent { children: more },
        ) => {
            if !more.iter().all(|child| children.contains(child)) {
                children.extend(more);
                *count += finding.count;
            }
        }
        (Some(_), _) => {}
    }
}
