//! What can be wrong with a process's kernels and copies, whatever a ledger says.

mod links;
mod order;

use tracewitness_ledger::Layer;
use tracewitness_report::{Cause, Detail, Example, Finding, Property};
use tracewitness_trace::collections::IndexMap;
use tracewitness_trace::{Event, EventId, Process, Work};

pub(crate) use self::links::{Links, is_of_cuda_or_hip};
use super::faults::EXAMPLES;
use crate::subject::Reading;

/// No GPU has more work-items in a group.
const LARGEST_GROUP: u64 = 1024;

/// What a ledger adds about one event.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    /// Nothing.
    Unknown,
    /// It was enqueued on the stream that the trace gives it.
    OnItsStream,
    /// Its stream is in doubt.
    Astray,
    /// It is faulty already, and anything else about it would only repeat that.
    Reported,
}

/// A kernel or a copy.
#[derive(Clone, Copy)]
struct Operation<'a> {
    id: EventId,
    event: &'a Event,
    is_kernel: bool,
    work: Work,
    standing: Standing,
}

/// The first fault of each kernel and copy that has one.
#[derive(Default)]
pub(crate) struct Flaws(IndexMap<EventId, (Property, Cause, Option<Detail>)>);

impl Flaws {
    pub(crate) fn new(
        reading: &Reading<'_>,
        process: &Process,
        links: &Links,
        standing: impl Fn(EventId) -> Standing,
    ) -> Self {
        let mut flaws = Self::default();
        let is_work = |layer: &Option<Layer>| matches!(layer, Some(Layer::Kernel | Layer::Copy));
        if !reading.layers.iter().any(is_work) {
            return flaws;
        }
        let events = process.events.iter_enumerated();
        let operations: Vec<Operation<'_>> = events
            .filter(|(_, e)| is_work(&reading.layers[e.label]) && !e.open && e.start <= e.end)
            .map(|(id, event)| Operation {
                id,
                event,
                is_kernel: reading.layers[event.label] == Some(Layer::Kernel),
                work: process.work_of(id).copied().unwrap_or_default(),
                standing: standing(id),
            })
            .filter(|operation| operation.standing != Standing::Reported)
            .collect();
        operations.iter().for_each(|operation| flaws.impossible(reading, operation));
        links.check(reading, process, &operations, &mut flaws);
        order::check(reading, process, links, &operations, &mut flaws);
        flaws
    }

    fn add(&mut self, event: EventId, property: Property, cause: Cause, detail: Option<Detail>) {
        self.0.entry(event).or_insert((property, cause, detail));
    }

    fn impossible(&mut self, reading: &Reading<'_>, operation: &Operation<'_>) {
        let (Operation { id, event, work, .. }, trace) = (*operation, reading.trace);
        if operation.is_kernel && event.start == event.end && trace.rounding == 0 {
            self.add(id, Property::Duration, Cause::NoDuration, None);
        }
        if let Some(actual) = work.launch.filter(|_| operation.is_kernel)
            && (actual.items.total() == 0 || !(1..=LARGEST_GROUP).contains(&actual.group.total()))
        {
            let detail = Detail::Shape { actual, expected: None };
            self.add(id, Property::Shape, Cause::ImpossibleShape, Some(detail));
        }
        if let Some(device) = work.device.filter(|_| !trace.devices.gpus.is_empty())
            && trace.devices.get(device).is_none()
        {
            let detail = Detail::OnDevice { actual: device, expected: None };
            self.add(id, Property::Device, Cause::NoSuchDevice, Some(detail));
        }
    }

    /// The property in which an event is faulty.
    pub(crate) fn of(&self, event: EventId) -> Option<Property> {
        self.0.get(&event).map(|flaw| flaw.0)
    }

    /// One for each cause.
    pub(crate) fn findings(&self, reading: &Reading<'_>, process: &Process) -> Vec<Finding> {
        let mut by_cause: IndexMap<(&Cause, Option<Layer>), Vec<EventId>> = IndexMap::default();
        for (&id, (_, cause, _)) in &self.0 {
            by_cause.entry((cause, reading.layers[process.events[id].label])).or_default().push(id);
        }
        let finding = |((cause, layer), mut faulty): ((&Cause, _), Vec<EventId>)| {
            faulty.sort_by_key(|&id| process.events[id].start);
            let first = process.events[faulty[0]].label;
            let is_one_name = faulty.iter().all(|&id| process.events[id].label == first);
            let is_alike = |event: &&Event| {
                if is_one_name {
                    event.label == first
                } else {
                    reading.layers[event.label] == layer
                }
            };
            let examples = faulty.iter().take(EXAMPLES);
            Finding {
                expected: process.events.iter().filter(is_alike).count() as u64,
                examples: examples.map(|&id| self.example(reading, process, id)).collect(),
                ..Finding::new(cause.clone(), faulty.len() as u64)
                    .about(layer, is_one_name.then(|| reading.trace.name(first)))
            }
        };
        by_cause.into_iter().map(finding).collect()
    }

    fn example(&self, reading: &Reading<'_>, process: &Process, id: EventId) -> Example {
        let own = &process.events[id];
        let is_earlier = |other: &&Event| other.label == own.label && other.start < own.start;
        Example {
            name: reading.trace.name(own.label).to_owned(),
            ordinal: Some(process.events.iter().filter(is_earlier).count() + 1),
            thread: None,
            at_ns: own.start - process.extent().unwrap_or_default().0,
            detail: self.0[&id].2.clone(),
        }
    }
}
