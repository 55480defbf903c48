//! The property `nesting`: a call made inside another's bracket was made inside that call.

use tracewitness_report::{Cause, Detail, Property};
use tracewitness_trace::Span;

use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::survey::Placement;
use crate::align::{Matched, rate_error};
use crate::truth::{Entry, EntryId, NameId};

pub(super) fn check(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    let Pairs { subject, aligned, placements, .. } = pairs;
    let (truth, mut faults) = (subject.truth, Faults::new(pairs, name));
    // A drifting clock is mapped in whole nanoseconds, at either end.
    let tolerance = subject.reading.tolerance(truth.layer(name)) + 2 * rate_error(subject).of(0);
    let gap = pairs.none_in_place(name);
    for &lane in &truth.lanes_by_name[name] {
        let is_nested =
            gap.is_none() && truth.has_parents[lane] && !truth.is_of_tasks(truth.lanes[lane]);
        if !is_nested && placements.lanes[lane].count(Placement::Swapped) == 0 {
            continue;
        }
        // Neighbours often have the same parent.
        let mut latest = (None, None);
        let (is_all_right, mut placed) = (
            placements.lanes[lane].count(Placement::Right) == truth.in_lane(lane).len(),
            placements.of.range(truth.range(lane)),
        );
        aligned.visit(
            truth,
            lane,
            #[inline(always)]
            |Matched { id, entry, .. }, seen| match (
                if is_all_right { Some(Placement::Right) } else { placed.next() },
                seen,
            ) {
                (Some(Placement::Swapped), _) => {
                    faults.entry(Cause::OutOfOrder, Reach::Layer, (id, &entry), || {
                        placements.swap(id)
                    });
                }
                (Some(Placement::Right), Some(inside)) if is_nested => {
                    if latest.0 != entry.parent {
                        latest = (entry.parent, enclosing(pairs, &entry));
                    }
                    if let Some((outer, (from, to))) = latest.1
                        && (inside.start < from - tolerance || inside.end > to + tolerance)
                    {
                        let detail =
                            || Some(Detail::NotInside { other: truth.name_of(outer).into() });
                        faults.entry(Cause::WronglyNested, Reach::Layer, (id, &entry), detail);
                    }
                }
                _ => {}
            },
        );
    }
    faults.conclude(gap)
}

/// The innermost enclosing entry that the output has, with its event's span, unless that one is
/// itself misplaced.
#[inline(always)]
fn enclosing(pairs: &Pairs<'_>, entry: &Entry) -> Option<(EntryId, Span)> {
    let mut ancestors =
        pairs.subject.truth.ancestors(entry).map(|id| (id, pairs.placements.of.get(id)));
    match ancestors.find(|(_, placement)| *placement != Placement::Unpaired)? {
        (id, Placement::Right) => Some((id, pairs.aligned.seen(id)?.span())),
        _ => None,
    }
}
