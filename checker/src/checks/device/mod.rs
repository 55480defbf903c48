//! What can be wrong with a process's kernels and copies, whatever a ledger says.

mod links;
mod order;

use strum::VariantArray;
use tracewitness_ledger::Layer;
use tracewitness_report::{Cause, Detail, Example, Finding, Property};
use tracewitness_trace::collections::{IndexMap, Sparse};
use tracewitness_trace::{Event, EventId, LabelId, Process, Work};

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
struct Operation {
    id: EventId,
    event: Event,
    layer: Layer,
    work: Work,
    standing: Standing,
}

/// What a finding needs of one, and whether it is a kernel.
type Culprit = (EventId, Event, bool);

impl Operation {
    fn culprit(&self) -> Culprit {
        (self.id, self.event, self.is_kernel())
    }

    fn is_kernel(&self) -> bool {
        self.layer == Layer::Kernel
    }
}

/// The events of one layer that have one cause.
struct Faulty {
    count: u64,
    /// The label that they all have, if they do.
    label: Option<LabelId>,
    earliest: Vec<(Event, Option<Detail>)>,
}

/// The first fault of each kernel and copy that has one.
#[derive(Default)]
pub(crate) struct Flaws {
    /// The place of each one's property among all properties.
    properties: Sparse<EventId, u8>,
    by_cause: IndexMap<(Cause, Layer), Faulty>,
}

impl Flaws {
    pub(crate) fn new(
        reading: &Reading<'_>,
        process: &Process,
        links: &Links,
        standing: impl Fn(EventId) -> Standing,
    ) -> Self {
        let mut flaws = Self::default();
        let layer_of = |label: LabelId| {
            reading.layers[label].filter(|layer| matches!(layer, Layer::Kernel | Layer::Copy))
        };
        if process.labels().all(|(label, _)| layer_of(label).is_none()) {
            return flaws;
        }
        let operations = process.events.enumerated().filter_map(|(id, event)| {
            let layer =
                layer_of(event.label).filter(|_| !event.open && event.start <= event.end)?;
            let standing = Some(standing(id)).filter(|&it| it != Standing::Reported)?;
            let work = process.work.get(id).unwrap_or_default();
            Some(Operation { id, event, layer, work, standing })
        });
        operations.clone().for_each(|operation| flaws.impossible(reading, &operation));
        links.check(reading, process, operations.clone(), &mut flaws);
        order::check(reading, links, operations, &mut flaws);
        flaws
    }

    fn add(
        &mut self,
        (id, event, is_kernel): Culprit,
        property: Property,
        cause: Cause,
        detail: Option<Detail>,
    ) {
        if self.properties.contains(id) {
            return;
        }
        self.properties.insert(id, property as u8);
        let layer = if is_kernel { Layer::Kernel } else { Layer::Copy };
        let new = || Faulty { count: 0, label: Some(event.label), earliest: Vec::new() };
        let faulty = self.by_cause.entry((cause, layer)).or_insert_with(new);
        faulty.count += 1;
        faulty.label.take_if(|label| *label != event.label);
        let place = faulty.earliest.partition_point(|(other, _)| other.start <= event.start);
        faulty.earliest.insert(place, (event, detail));
        faulty.earliest.truncate(EXAMPLES);
    }

    fn impossible(&mut self, reading: &Reading<'_>, operation: &Operation) {
        let (Operation { event, work, .. }, trace) = (*operation, reading.trace);
        if operation.is_kernel() && event.start == event.end && trace.rounding == 0 {
            self.add(operation.culprit(), Property::Duration, Cause::NoDuration, None);
        }
        if let Some(actual) = work.launch.filter(|_| operation.is_kernel())
            && (actual.items.total() == 0 || !(1..=LARGEST_GROUP).contains(&actual.group.total()))
        {
            let detail = Detail::Shape { actual, expected: None };
            self.add(operation.culprit(), Property::Shape, Cause::ImpossibleShape, Some(detail));
        }
        if let Some(device) = work.device.filter(|_| !trace.devices.gpus.is_empty())
            && trace.devices.get(device).is_none()
        {
            let detail = Detail::OnDevice { actual: device, expected: None };
            self.add(operation.culprit(), Property::Device, Cause::NoSuchDevice, Some(detail));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_cause.is_empty()
    }

    /// The property in which an event is faulty.
    pub(crate) fn of(&self, event: EventId) -> Option<Property> {
        self.properties.get(event).map(|place| Property::VARIANTS[usize::from(place)])
    }

    /// One for each cause.
    pub(crate) fn findings(&self, reading: &Reading<'_>, process: &Process) -> Vec<Finding> {
        let finding = |((cause, layer), faulty): (&(Cause, Layer), &Faulty)| {
            let is_alike = |&(label, _): &(LabelId, u64)| {
                faulty.label.map_or(reading.layers[label] == Some(*layer), |own| own == label)
            };
            Finding {
                expected: process.labels().filter(is_alike).map(|(_, count)| count).sum(),
                examples: faulty.earliest.iter().map(|it| example(reading, process, it)).collect(),
                ..Finding::new(cause.clone(), faulty.count)
                    .about(Some(*layer), faulty.label.map(|label| reading.trace.name(label)))
            }
        };
        self.by_cause.iter().map(finding).collect()
    }
}

fn example(
    reading: &Reading<'_>,
    process: &Process,
    (own, detail): &(Event, Option<Detail>),
) -> Example {
    let is_earlier = |other: &Event| other.label == own.label && other.start < own.start;
    Example {
        name: reading.trace.name(own.label).to_owned(),
        ordinal: Some(process.events.iter().filter(is_earlier).count() + 1),
        thread: None,
        at_ns: own.start - process.extent().unwrap_or_default().0,
        detail: detail.clone(),
    }
}
