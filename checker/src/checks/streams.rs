//! The property `stream`.

use tracewitness_report::{Cause, Detail, Property, Reason};

use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::survey::Placement;
use crate::truth::NameId;

/// A wrong order is a fault. A right one does not verify the property, because events of one name
/// could still have changed streams.
pub(super) fn check(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    let (truth, mut faults) = (pairs.subject.truth, Faults::new(pairs, name));
    let order = pairs
        .stream_orders
        .iter()
        .find(|(layer, _)| *layer == truth.layer(name))
        .map(|(_, order)| order);
    for (id, placement) in pairs.placed(name) {
        if placement == Placement::Swapped {
            faults.entry(Cause::OutOfOrder, Reach::Layer, id, || {
                pairs.placements.details.get(&id).cloned()
            });
        } else if let Some(&other) = order.and_then(|order| order.as_ref().ok()?.0.get(&id)) {
            let detail = || Some(Detail::ReplacedOnStream { other: truth.name(other).1.into() });
            faults.entry(Cause::OutOfOrder, Reach::Layer, id, detail);
        }
    }
    let unknown = order.and_then(|order| order.as_ref().err().cloned());
    faults.conclude(pairs.none_found(name).or(unknown).or(Some(Reason::OnlyStreamOrder)))
}
