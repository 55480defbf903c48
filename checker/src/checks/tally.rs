//! From the faults of each name to findings: one for each cause.

use tracewitness_ledger::Layer;
use tracewitness_report::timeline::Timeline;
use tracewitness_report::{Cause, Finding, Kind};
use tracewitness_trace::collections::{HashMap, HashSet, IndexMap};

use super::excerpt;
use super::faults::{CULPRITS, EXAMPLES, Fault, Reach};
use super::pairs::Pairs;
use crate::truth::NameId;

/// Further names with the same cause share one finding.
const NAMES_PER_CAUSE: usize = 10;
/// Wrong times or surplus events in this many names have one cause: a clock, a unit, a second writer.
const WIDESPREAD: usize = 3;
/// Each timeline takes a pass over the events, and a page has no room for more.
const MOST_TIMELINES: usize = 16;

/// The faults of one finding, and whether they are of several names.
struct Merged {
    fault: Fault,
    has_many_names: bool,
}

impl Merged {
    fn absorb(&mut self, other: Fault) {
        let own = &mut self.fault;
        self.has_many_names |= own.name != other.name;
        own.count += other.count;
        own.thread = own.thread.filter(|_| own.thread == other.thread);
        own.examples.extend(other.examples.into_iter().take(EXAMPLES - own.examples.len()));
        own.culprits.extend(other.culprits.into_iter().take(CULPRITS - own.culprits.len()));
        own.spread.iter_mut().zip(&other.spread).for_each(|(own, other)| *own += other);
    }
}

type Findings = IndexMap<(Cause, Layer, Option<NameId>), Merged>;

fn merge(findings: &mut Findings, key: (Cause, Layer, Option<NameId>), merged: Merged) {
    match findings.get_mut(&key) {
        Some(known) => known.absorb(merged.fault),
        None => drop(findings.insert(key, merged)),
    }
}

pub(super) struct Tally<'a> {
    pairs: &'a Pairs<'a>,
    findings: Findings,
    /// How many names have each cause.
    names: HashMap<(Cause, Layer), usize>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(pairs: &'a Pairs<'a>) -> Self {
        Self { pairs, findings: Findings::default(), names: HashMap::default() }
    }

    pub(super) fn add(&mut self, faults: Vec<Fault>) {
        for fault in faults {
            let layer = self.pairs.subject.truth.layer(fault.name);
            let names = self.names.entry((fault.cause.clone(), layer)).or_default();
            *names += 1;
            // Of a call that is never recorded, the name is all that there is to say.
            let has_room = *names <= NAMES_PER_CAUSE || fault.cause == Cause::NeverRecorded;
            let name = (fault.reach == Reach::Name && has_room).then_some(fault.name);
            merge(
                &mut self.findings,
                (fault.cause.clone(), layer, name),
                Merged { fault, has_many_names: false },
            );
        }
    }

    pub(super) fn findings(self) -> Vec<Finding> {
        let mut findings = Findings::default();
        for ((cause, layer, name), mut merged) in self.findings {
            let is_widespread =
                matches!(cause.kind(), Kind::Time | Kind::Surplus | Kind::Malformed)
                    && self.names[&(cause.clone(), layer)] >= WIDESPREAD;
            if is_widespread && name.is_some() {
                merged.fault.examples.truncate(1);
            }
            merge(&mut findings, (cause, layer, name.filter(|_| !is_widespread)), merged);
        }
        let finding = |(index, merged)| finding(self.pairs, merged, index < MOST_TIMELINES);
        findings.into_values().enumerate().map(finding).collect()
    }
}

fn finding(
    pairs: &Pairs<'_>,
    Merged { fault, has_many_names }: Merged,
    with_timeline: bool,
) -> Finding {
    let truth = pairs.subject.truth;
    let (layer, name) = truth.name(fault.name);
    let is_concerned = |other: NameId| {
        if has_many_names { truth.layer(other) == layer } else { other == fault.name }
    };
    let lanes = truth.lanes.values().filter(|lane| is_concerned(lane.name));
    let timeline = (with_timeline && !fault.culprits.is_empty()).then(|| Timeline {
        spread: fault.spread,
        ..excerpt::around(pairs.subject, pairs.aligned, &fault.culprits)
    });
    Finding {
        thread: fault.thread,
        threads: lanes.filter_map(|lane| lane.thread).collect::<HashSet<_>>().len(),
        expected: if has_many_names {
            truth.summary.events_in(layer)
        } else {
            truth.count(fault.name)
        },
        examples: fault.examples,
        timeline: timeline.map(Box::new),
        ..Finding::new(fault.cause, fault.count)
            .about(Some(layer), (!has_many_names).then_some(name))
    }
}
