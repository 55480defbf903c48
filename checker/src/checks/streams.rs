//! The property `stream`.

use strum::VariantArray;
use tracewitness_report::{Cause, Detail, Property, Reason};

use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::survey::{Placement, StreamFault};
use crate::truth::NameId;

pub(super) fn check(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    let (truth, streams) = (pairs.subject.truth, &pairs.streams);
    let (mut faults, mut unverified) = (Faults::new(pairs, name), None);
    for (id, entry, placement) in pairs.placed(name, Placement::VARIANTS) {
        let mut fault =
            |cause, detail: &dyn Fn() -> _| faults.entry(cause, Reach::Layer, (id, &entry), detail);
        match streams.faults.get(id) {
            _ if placement == Placement::Swapped => {
                fault(Cause::OutOfOrder, &|| pairs.placements.swap(id))
            }
            Some(StreamFault::Astray) => fault(Cause::OtherStream, &|| None),
            Some(StreamFault::ReplacedBy(other)) => fault(Cause::OutOfOrder, &|| {
                Some(Detail::ReplacedOnStream { other: truth.name_of(other).into() })
            }),
            None if pairs.flaw(id) == Some(Property::Stream) => faults.reported_elsewhere(),
            None if !streams.verified.contains(id) => unverified = Some((id, entry)),
            None => {}
        }
    }
    let gap = unverified.map(|(id, entry)| match pairs.work(id).and_then(|work| work.stream) {
        _ if truth.launch_of(&entry).is_none_or(|launch| launch.stream.is_none()) => {
            Reason::NotInLedger
        }
        None => Reason::NotInTrace,
        Some(_) if streams.faults.is_empty() => Reason::InGraph,
        Some(_) => Reason::OrderUnknown,
    });
    faults.conclude(pairs.none_found(name).or(streams.gap.clone()).or(gap))
}
