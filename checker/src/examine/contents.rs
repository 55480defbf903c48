//! A trace by itself: what it holds, and what is wrong with it whatever really happened.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use tracewitness_ledger::Layer;
use tracewitness_report::{Cause, Finding};
use tracewitness_trace::collections::{HashSet, IdVec, id_vec};
use tracewitness_trace::{LabelId, Process, Span};

use crate::checks::device::{Flaws, Links, Standing};
use crate::checks::{damage, messages, unwitnessed};
use crate::digest::{Contents, LabelContents, Sum};
use crate::names::{is_collective, plain_name};
use crate::subject::{Loss, Reading};

pub(super) fn findings(reading: &Reading<'_>) -> Vec<Finding> {
    let trace = reading.trace;
    let events = || trace.processes.iter().flat_map(|process| &process.events);
    let mut findings = damage::findings(trace, 0, trace.overflowed);
    findings.extend(trace.overflowed.then(|| Finding::new(Cause::BufferFull, 0)));
    let irregular = || trace.processes.iter().flat_map(Process::irregular).map(|(_, event)| event);
    findings.extend(unwitnessed::backwards(reading, irregular()));
    findings.extend(unwitnessed::before_boot(reading, events()));
    findings.extend(
        unwitnessed::left_open(reading, irregular()).filter(|_| Loss::of(trace).is_nothing()),
    );
    for process in &trace.processes {
        let links = Links::new(reading, process);
        let flaws = Flaws::new(reading, process, &links, |_| Standing::Unknown);
        findings.extend(flaws.findings(reading, process));
        process.forget();
    }
    findings
}

pub(super) fn of(reading: &Reading<'_>, process: &Process) -> Contents {
    let (trace, hasher) = (reading.trace, foldhash::quality::FixedState::default());
    let mut sums: IdVec<LabelId, [Sum; 2]> = id_vec![Default::default(); reading.layers.len()];
    let events = process.events.iter().map(|event| {
        (
            event.label,
            event.start == event.end,
            Sum { count: 1, times: hasher.hash_one((event.start, event.end)) },
        )
    });
    let counts =
        process.counts.iter().map(|&(label, count)| (label, false, Sum { count, times: 0 }));
    let mut used: IdVec<LabelId, bool> = id_vec![false; sums.len()];
    for (label, is_instant, sum) in events.chain(counts) {
        sums[label][usize::from(is_instant)] = sums[label][usize::from(is_instant)] + sum;
        used[label] = true;
    }
    let lengths = process.events.iter().map(|e| (e.label, (e.end - e.start, e.end - e.start)));
    let mut times: IdVec<LabelId, Option<Span>> = id_vec![None; sums.len()];
    for (label, (least, most)) in lengths.chain(process.times.iter().copied()) {
        let sum = times[label].get_or_insert_default();
        *sum = (sum.0.saturating_add(least), sum.1.saturating_add(most));
    }
    let mut arguments = HashSet::default();
    for event in &process.events {
        arguments.extend(process.arguments_of(&event).iter().map(|a| (event.label, a.name)));
    }
    let mut names: IdVec<LabelId, BTreeSet<String>> = id_vec![BTreeSet::new(); sums.len()];
    for (label, name) in arguments {
        names[label].insert(trace.texts[name].to_owned());
    }
    let labels =
        names.into_iter_enumerated().filter(|(label, _)| used[*label]).map(|(label, arguments)| {
            let (layer, [ranges, instants]) = (reading.layers[label], sums[label]);
            let (category, name) =
                (trace.category(label).to_owned(), plain_name(layer, trace.name(label)).to_owned());
            LabelContents { layer, category, name, ranges, instants, time: times[label], arguments }
        });
    let collectives = collectives(reading, process);
    process.forget();
    Contents {
        pid: process.pid.or(process.tracks.values().filter_map(|track| track.tid()).min()),
        host: process.host.clone(),
        rank: process.rank,
        extent: process.lifetime.or(process.extent()),
        messages: process.messages.as_ref().map(messages::ends),
        collectives,
        labels: labels.collect(),
    }
}

/// `None` if any collective call does not say on which communicator it was made.
fn collectives(reading: &Reading<'_>, process: &Process) -> Option<BTreeMap<String, u64>> {
    let (trace, world) = (reading.trace, process.world?);
    let comm = trace.texts.find("comm")?;
    let is_one = |(label, &layer): (LabelId, _)| {
        layer == Some(Layer::Mpi) && is_collective(trace.name(label))
    };
    let is_one: IdVec<LabelId, bool> = reading.layers.iter_enumerated().map(is_one).collect();
    let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
    for event in process.events.iter().filter(|event| is_one[event.label]) {
        let given = process.argument(&event, Some(comm))?;
        *counts.entry(trace.name(event.label)).or_default() += u64::from(given == world);
    }
    Some(counts.into_iter().map(|(name, count)| (name.to_owned(), count)).collect())
}
