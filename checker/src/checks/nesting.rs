//! The property `nesting`: a call made inside another's bracket was made inside that call.

use tracewitness_report::{Cause, Detail, Property};

use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::survey::Placement;
use crate::align::rate_error;
use crate::truth::{EntryId, NameId};

pub(super) fn check(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    let (truth, mut faults) = (pairs.subject.truth, Faults::new(pairs, name));
    // A drifting clock is mapped in whole nanoseconds, at either end.
    let tolerance =
        pairs.subject.reading.tolerance(truth.layer(name)) + 2 * rate_error(pairs.subject)(0);
    let gap = pairs.none_in_place(name);
    for (id, placement) in pairs.placed(name) {
        if placement == Placement::Swapped {
            faults.entry(Cause::OutOfOrder, Reach::Layer, id, || {
                pairs.placements.details.get(&id).cloned()
            });
        } else if placement == Placement::Right
            && gap.is_none()
            && let Some(outer) = enclosing(pairs, id)
            && let Some((inside, around)) = pairs.aligned.seen(id).zip(pairs.aligned.seen(outer))
            && (inside.start < around.start - tolerance || inside.end > around.end + tolerance)
            && !truth.is_of_tasks(truth.lane_of(id))
        {
            let detail = || Some(Detail::NotInside { other: truth.name_of(outer).into() });
            faults.entry(Cause::WronglyNested, Reach::Layer, id, detail);
        }
    }
    faults.conclude(gap)
}

/// The innermost enclosing entry that the output has, unless that one is itself misplaced.
#[inline]
fn enclosing(pairs: &Pairs<'_>, entry: EntryId) -> Option<EntryId> {
    let (placements, mut ancestors) = (&pairs.placements.of, pairs.subject.truth.ancestors(entry));
    ancestors
        .find(|&id| placements[id] != Placement::Unpaired)
        .filter(|&id| placements[id] == Placement::Right)
}
