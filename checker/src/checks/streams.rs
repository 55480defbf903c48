//! The property `stream`.

use tracewitness_report::{Cause, Property, Reason};

use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::survey::Placement;
use crate::truth::NameId;

pub(super) fn check(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    let (truth, streams) = (pairs.subject.truth, &pairs.streams);
    let (mut faults, mut gap) = (Faults::new(pairs, name), None);
    for (id, placement) in pairs.placed(name) {
        if placement == Placement::Swapped {
            faults.entry(Cause::OutOfOrder, Reach::Layer, id, || {
                pairs.placements.details.get(&id).cloned()
            });
        } else if let Some((cause, detail)) = streams.faults.get(&id) {
            faults.entry(cause.clone(), Reach::Layer, id, || detail.clone());
        } else if pairs.flaw(id) == Some(Property::Stream) {
            faults.reported_elsewhere();
        } else if !streams.verified.contains(&id) {
            let is_in_ledger = truth.launch_of(id).is_some_and(|launch| launch.stream.is_some());
            gap = Some(match pairs.work(id).and_then(|work| work.stream) {
                _ if !is_in_ledger => Reason::NotInLedger,
                None => Reason::NotInTrace,
                Some(_) if streams.faults.is_empty() => Reason::InGraph,
                Some(_) => Reason::OrderUnknown,
            });
        }
    }
    faults.conclude(pairs.none_found(name).or(streams.gap.clone()).or(gap))
}
