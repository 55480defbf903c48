//! The property `nesting`: a call made inside another's bracket was made inside that call.

use tracewitness_report::{Cause, Detail, Property};
use tracewitness_trace::Span;
use tracewitness_trace::collections::Cursor;

use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::survey::Placement;
use crate::align::{Matched, SeenCursor, SeenId, rate_error};
use crate::truth::{EntryId, NameId, outwards};

pub(super) fn check(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    let Pairs { subject, aligned, placements, .. } = pairs;
    let (truth, mut faults) = (subject.truth, Faults::new(pairs, name));
    // A drifting clock is mapped in whole nanoseconds, at either end.
    let tolerance = subject.reading.tolerance(truth.layer(name)) + 2 * rate_error(subject).of(0);
    let (gap, mut enclosing) = (pairs.none_in_place(name), Enclosing::new(pairs));
    let (mut events, mut parents) = (aligned.groups.cursor(), truth.parents.cursor());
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
            |Matched { id, entry, partner, .. }| match (
                if is_all_right { Some(Placement::Right) } else { placed.next() },
                partner,
            ) {
                (Some(Placement::Swapped), _) => {
                    faults.entry(Cause::OutOfOrder, Reach::Layer, (id, &entry), || {
                        placements.swap(id)
                    });
                }
                (Some(Placement::Right), Some(partner)) if is_nested => {
                    let inside = events.get(partner);
                    let parent = parents.get(id);
                    if latest.0 != parent {
                        latest = (parent, enclosing.starting_at(parent));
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

/// Finds the innermost enclosing entry that the output has, with its event's span, unless that one
/// is itself misplaced.
struct Enclosing<'a> {
    parents: Cursor<'a, EntryId, Option<EntryId>>,
    placements: Cursor<'a, EntryId, Placement>,
    partners: Cursor<'a, EntryId, Option<SeenId>>,
    events: SeenCursor<'a>,
}

impl<'a> Enclosing<'a> {
    fn new(pairs: &'a Pairs<'_>) -> Self {
        Self {
            parents: pairs.subject.truth.parents.cursor(),
            placements: pairs.placements.of.cursor(),
            partners: pairs.aligned.matching.partners.cursor(),
            events: pairs.aligned.groups.cursor(),
        }
    }

    #[inline(always)]
    fn starting_at(&mut self, parent: Option<EntryId>) -> Option<(EntryId, Span)> {
        let ancestors = outwards(parent, |id| self.parents.get(id));
        let mut placed = ancestors.map(|id| (id, self.placements.get(id)));
        match placed.find(|(_, placement)| *placement != Placement::Unpaired)? {
            (id, Placement::Right) => Some((id, self.events.get(self.partners.get(id)?).span())),
            _ => None,
        }
    }
}
