//! Absent evidence never passes: processes, formats and layers that have no output.

use tracewitness_ledger::Layer;
use tracewitness_report::timeline::Timeline;
use tracewitness_report::{Answer, Cause, Evidence, Finding, NotChecked, Property, Reason};
use tracewitness_trace::Format;
use tracewitness_trace::collections::{HashMap, HashSet, IndexMap, IndexSet};

use super::credit::{Account, Accounts, Output};
use super::run::Run;
use crate::discover::{LedgerId, SourceId};
use crate::paths::numbers_in;
use crate::truth::span_of;

/// What all the ranks of each run have between them.
struct Others {
    layers: HashSet<(usize, Layer)>,
    /// The layers in which something was verified or found faulty.
    checked: HashSet<(usize, Layer)>,
    /// Formats that hold events, each with the first rank that has it.
    formats: HashMap<usize, IndexMap<Format, u32>>,
    /// An output of one rank whose place and name say nothing of that rank, so that any could have
    /// written it.
    contested: HashMap<usize, (SourceId, u32)>,
    /// The runs whose ranks share a directory, and tell their files apart by a number.
    numbered: HashSet<usize>,
    /// The first file in a format that cannot be read.
    unread: Option<NotChecked>,
    any_is_ignored: bool,
}

pub(super) fn report(run: &Run<'_>, accounts: &mut Accounts, evidence: &mut Evidence) {
    let others = Others::new(run, accounts);
    for (id, ledger) in run.inventory.judged() {
        let account = &mut accounts[id];
        let mut findings = absent_layers(run, id, account, &others, evidence);
        account.outputs.iter_mut().for_each(|output| output.comparison.table.share(&run.pool));
        if !account.explained && account.outputs.is_empty() {
            findings.extend(no_output(run, id, account, &others, evidence));
        } else if !account.explained && !run.inventory.named_traces {
            findings.extend(absent_formats(run, id, account, &others));
        }
        let span = span_of(&run.summaries[&id]).filter(|_| run.inventory.request.timelines);
        evidence.findings.extend(findings.into_iter().map(|finding| Finding {
            rank: Some(ledger.header.rank),
            child: ledger.is_child.then_some(ledger.header.pid),
            timeline: span.map(|(from, to)| Timeline::of_absence(finding.count, to - from).into()),
            ..finding
        }));
    }
}

impl Others {
    fn new(run: &Run<'_>, accounts: &Accounts) -> Self {
        let (inventory, (mut layers, mut checked, mut formats)) =
            (&run.inventory, <(HashSet<_>, HashSet<_>, HashMap<_, IndexMap<_, _>>)>::default());
        for (id, ledger) in inventory.judged() {
            for output in &accounts[id].outputs {
                for &layer in &output.comparison.shown {
                    layers.insert((ledger.run, layer));
                    if output.comparison.table.has_checked(layer) {
                        checked.insert((ledger.run, layer));
                    }
                }
                if !ledger.is_child && run.sources[output.source].capabilities.events {
                    formats
                        .entry(ledger.run)
                        .or_default()
                        .entry(output.format)
                        .or_insert(ledger.header.rank);
                }
            }
        }
        let contested = run.each().filter(|(_, located, _)| located.home.is_none()).filter_map(
            |(id, located, source)| {
                let [only] = &source.processes[..] else { return None };
                let owner = &inventory.ledgers[only.ledger()?];
                let common = located.dir.iter().zip(&owner.dir).take_while(|(a, b)| a == b).count();
                let mut place = located.dir.iter().skip(common).chain(located.path().file_stem());
                let is_its_own =
                    |number| number == owner.header.pid || number == u64::from(owner.header.rank);
                let names_it =
                    place.any(|word| numbers_in(&word.to_string_lossy()).any(is_its_own));
                (!names_it).then_some((owner.run, (id, owner.header.rank)))
            },
        );
        let numbered =
            run.each().filter(|(_, located, source)| located.home.is_none() && source.is_numbered);
        let numbered = numbered.filter_map(|(.., source)| {
            Some(inventory.ledgers[source.processes.first()?.ledger()?].run)
        });
        let left_out = || inventory.evidence.not_checked.iter();
        Self {
            layers,
            checked,
            formats,
            contested: contested.collect(),
            numbered: numbered.collect(),
            unread: left_out().find(|it| matches!(it.reason, Reason::UnreadFormat { .. })).cloned(),
            any_is_ignored: left_out().any(|it| matches!(it.reason, Reason::Ignored { .. })),
        }
    }
}

fn no_output(
    run: &Run<'_>,
    id: LedgerId,
    account: &Account,
    others: &Others,
    evidence: &mut Evidence,
) -> Option<Finding> {
    let (ledger, summary) = (&run.inventory.ledgers[id], &run.summaries[&id]);
    // An interposer sees only MPI, so the profiler may have had nothing to write.
    let asked = ledger.header.attached.as_ref().and_then(|attached| attached.layers.as_ref());
    let owes_none = ledger.header.interposed && asked.is_some_and(|all| !all.contains(&Layer::Mpi));
    if owes_none || summary.stopped().is_some() && summary.events() == 0 {
        return None;
    }
    if let Some(&(source, survivor)) =
        others.contested.get(&ledger.run).filter(|_| !account.has_stale)
    {
        return Some(run.place(
            Finding::new(Cause::Overwritten { survivor }, summary.events()),
            None,
            source,
        ));
    }
    // The profiler may well have done its work, in a format that cannot be read, unless it was asked
    // for events in one that can.
    let layers = ledger.header.attached.as_ref().and_then(|attached| attached.layers.as_ref());
    let is_owed =
        layers.is_some_and(|layers| !layers.is_empty()) && run.formats_asked(id).count() > 0;
    let none_was_read = others.formats.is_empty() && others.layers.is_empty();
    if let Some(unread) = others.unread.as_ref().filter(|_| none_was_read && !is_owed) {
        evidence.no_verdict.get_or_insert_with(|| unread.clone());
        return None;
    }
    let hint = run.attached(id).and_then(|profiler| profiler.advice.clone());
    let cause = if account.has_stale {
        Cause::StaleOutput
    } else if others.any_is_ignored {
        Cause::AllIgnored
    } else if summary.outcome.is_none() {
        Cause::NoOutputUnfinished
    } else if others.numbered.contains(&ledger.run) && !ledger.is_child {
        Cause::NoOutputByItsNumber
    } else if hint.is_none() && !ledger.header.argv.is_empty() && ledger.attached().is_none() {
        Cause::NotProfiled
    } else {
        Cause::NoOutput { hint }
    };
    Some(Finding::new(cause, summary.events()))
}

/// The formats that the profiler was asked for; or else those that another rank has.
fn absent_formats(run: &Run<'_>, id: LedgerId, account: &Account, others: &Others) -> Vec<Finding> {
    let ledger = &run.inventory.ledgers[id];
    let lacks =
        |format: &Format| !run.inventory.request.ignore.contains(format) && !account.has(*format);
    let finding = |format, cause| Finding {
        format: Some(format),
        ..Finding::new(cause, run.summaries[&id].events())
    };
    let asked: IndexSet<Format> = run.formats_asked(id).filter(lacks).collect();
    if !asked.is_empty() || ledger.is_child {
        return asked
            .into_iter()
            .map(|format| finding(format, Cause::FormatAbsent { format }))
            .collect();
    }
    let events_lost =
        account.outputs.iter().all(|output| !run.sources[output.source].capabilities.events);
    let elsewhere = others.formats.get(&ledger.run).into_iter().flatten();
    elsewhere
        .filter(|(format, _)| lacks(format))
        .map(|(&format, &other_rank)| {
            finding(format, Cause::FormatOnlyElsewhere { format, other_rank, events_lost })
        })
        .collect()
}

/// Whether the profiler was asked for a layer; `None` if nothing says.
fn was_asked(
    run: &Run<'_>,
    id: LedgerId,
    account: &Account,
    others: &Others,
    layer: Layer,
) -> Option<bool> {
    let ledger = &run.inventory.ledgers[id];
    let by_header = || ledger.header.attached.as_ref()?.layers.as_ref();
    let by_trace =
        || account.outputs.iter().find_map(|output| run.sources[output.source].asked.as_ref());
    let is_usual = || account.outputs.iter().any(|output| output.profiler.always.contains(&layer));
    let has = |layers: &Vec<Layer>| layers.contains(&layer);
    // A process cannot see all of its profiler's options, so the trace may know of more.
    let recorded = || by_header().map(has).max(by_trace().map(has));
    (run.inventory.request.expect.as_ref().map(has))
        .or_else(recorded)
        .or_else(|| (is_usual() || others.layers.contains(&(ledger.run, layer))).then_some(true))
}

fn absent_layers(
    run: &Run<'_>,
    id: LedgerId,
    account: &mut Account,
    others: &Others,
    evidence: &mut Evidence,
) -> Vec<Finding> {
    let (ledger, summary) = (&run.inventory.ledgers[id], &run.summaries[&id]);
    let expected = run.inventory.request.expect.as_deref().unwrap_or_default();
    let layers: IndexSet<Layer> =
        summary.layers().map(|(layer, _)| layer).chain(expected.iter().copied()).collect();
    let mut findings = Vec::new();
    for layer in layers.into_iter().filter(|_| !account.outputs.is_empty()).collect::<Vec<_>>() {
        let is_shown =
            account.outputs.iter().any(|output| output.comparison.shown.contains(&layer));
        let asked = if is_shown { Some(true) } else { was_asked(run, id, account, others, layer) };
        let absent = |output: &Output| {
            output
                .comparison
                .absent
                .iter()
                .find(|(absent, _)| *absent == layer)
                .map(|&(_, events)| events)
        };
        let is_covered = |output: &Output| {
            absent(output).is_some() || output.comparison.table.has_checked(layer)
        };
        // A rank may have no part in a layer, as long as the layer is checked on another.
        let is_idle = || {
            others.checked.contains(&(ledger.run, layer))
                && (summary.events_in(layer) == 0
                    || account.outputs.iter().any(|output| owes_nothing(output, layer)))
        };
        let is_carried = is_shown || account.outputs.iter().any(is_covered);
        if expected.contains(&layer) && !is_carried && !is_idle() {
            findings.push(
                Finding::new(Cause::LayerNotCarried { layer }, summary.events_in(layer))
                    .about(Some(layer), None),
            );
        }
        let mut is_reported = false;
        for (events, output) in
            account.outputs.iter_mut().filter_map(|output| Some((absent(output)?, output)))
        {
            let file = run.inventory.sources[output.source].path();
            let mut doubt = |reason| {
                evidence
                    .no_verdict
                    .get_or_insert(NotChecked::new(reason).at(Some(ledger.header.rank), file));
            };
            match asked {
                // The damage's finding counts these events.
                _ if run.sources[output.source].damaged => revise(output, layer, Answer::Faulty),
                None => doubt(Reason::LayerInDoubt { layer }),
                Some(false) => revise(output, layer, Answer::Skipped(Reason::LayerNotAsked)),
                Some(true) if ledger.header.no_plt && output.profiler.hooks_plt => {
                    doubt(Reason::NoPlt { profiler: output.profiler.name.clone() })
                }
                Some(true) => {
                    // If no format has the layer, that is one cause; and a hint on what is hooked fits only then.
                    if is_shown || !std::mem::replace(&mut is_reported, true) {
                        let hint = output.profiler.advice.clone().filter(|_| !is_shown);
                        let finding = Finding::new(Cause::LayerAbsent { layer, hint }, events)
                            .about(Some(layer), None);
                        findings.push(run.place(finding, None, output.source));
                    }
                    revise(output, layer, Answer::Faulty);
                }
            }
        }
    }
    findings
}

/// Whether an output could carry a layer, and is excused from each of the ledger's names in it.
fn owes_nothing(output: &Output, layer: Layer) -> bool {
    let rows = output.comparison.table.rows().filter(|row| row.layer == layer);
    let mut answers = rows.flat_map(|row| row.answers.iter()).peekable();
    answers.peek().is_some()
        && answers.all(|(_, answer)| {
            matches!(answer, Answer::Skipped(Reason::Unrecorded { .. } | Reason::LocalCall))
        })
}

/// Gives the rows of an absent layer their answer. Only the count can be faulty.
fn revise(output: &mut Output, layer: Layer, answer: Answer) {
    for row in output.comparison.table.rows_mut().filter(|row| row.layer == layer) {
        let applies = |property| property == Property::Count || answer != Answer::Faulty;
        row.answers.revise_skipped(|property, reason| {
            (*reason == Reason::LayerAbsent && applies(property)).then(|| answer.clone())
        });
    }
}
