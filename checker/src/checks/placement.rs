//! The properties `thread`, `time` and `duration`.

use tracewitness_report::{Cause, Detail, Edge, Finding, Property, Reason};
use tracewitness_trace::Track;

use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::survey::Placement;
use crate::align::{Shift, rate_error};
use crate::truth::{Entry, EntryId, NameId};

pub(super) fn thread(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    let mut faults = Faults::new(pairs, name);
    for (id, entry, _) in pairs.placed(name, &[Placement::OtherThread]) {
        let actual = || {
            Some(Detail::OnTrack { actual: pairs.subject.process.tracks[pairs.event(id)?.track] })
        };
        faults.entry(Cause::OtherThread, Reach::Layer, (id, &entry), actual);
    }
    if on_parents_thread(pairs, name) > 0 {
        faults.reported_elsewhere();
    }
    faults.conclude(pairs.none_found(name))
}

/// How many of a forked child's own events have its parent's thread id.
fn on_parents_thread(pairs: &Pairs<'_>, name: NameId) -> usize {
    let Some(parent) = pairs.subject.parent.map(Track::Thread) else { return 0 };
    let is_right = |id: EntryId| pairs.placements.of.get(id) != Placement::OtherThread;
    let mut count = 0;
    pairs.in_brackets(name, |id, _, event| {
        count += usize::from(is_right(id) && pairs.subject.process.tracks[event.track] == parent);
    });
    count
}

/// What a forked child's output has of its parent's.
pub(super) fn inherited(pairs: &Pairs<'_>) -> Option<Finding> {
    let subject = pairs.subject;
    let misplaced: usize =
        subject.truth.names.ids().map(|name| on_parents_thread(pairs, name)).sum();
    let count = pairs.aligned.inherited + misplaced as u64;
    (count > 0 || subject.parent.is_some() && subject.process.pid == subject.parent).then(|| {
        Finding::new(Cause::InheritedFromParent { children: vec![subject.header.pid] }, count)
    })
}

pub(super) fn time(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    let mut faults = Faults::new(pairs, name);
    for (id, entry, placement) in pairs.placed(name, Placement::WRONG) {
        match placement {
            Placement::NeverEnds => {
                faults.entry(Cause::NeverEnds, Reach::Name, (id, &entry), || None)
            }
            Placement::Backwards | Placement::OutsideBracket | Placement::Overreaching => {
                faults.entry(Cause::ImpossibleTime, Reach::Name, (id, &entry), || {
                    impossibility(pairs, (id, &entry), placement)
                });
            }
            Placement::Swapped | Placement::CutOff => faults.reported_elsewhere(),
            _ => {}
        }
    }
    let none_found = pairs.none_found(name);
    if none_found.is_none() && matches!(pairs.aligned.shift, Shift::Unexpected(_)) {
        faults.reported_elsewhere();
    }
    let is_free = pairs.compared < 2 && !matches!(pairs.aligned.shift, Shift::Known(_));
    faults.conclude(none_found.or(is_free.then_some(Reason::ClockUnconstrained)))
}

fn impossibility(
    pairs: &Pairs<'_>,
    (id, entry): (EntryId, &Entry),
    placement: Placement,
) -> Option<Detail> {
    let truth = pairs.subject.truth;
    let (lane, (t0, t1), (start, end)) =
        (truth.lanes[entry.lane], entry.bracket(), pairs.aligned.seen(id)?.span());
    let tolerance_ns = pairs.subject.reading.tolerance(truth.layer(lane.name));
    Some(match (placement, lane.encloses, start < t0) {
        (Placement::Overreaching, ..) => pairs.placements.overreach(id, entry)?,
        (Placement::Backwards, ..) => {
            Detail::Backwards { by_ns: pairs.event(id).map(|e| e.start - e.end)? }
        }
        (_, false, true) => {
            Detail::OutsideBracket { edge: Edge::Start, by_ns: t0 - start, tolerance_ns }
        }
        (_, false, false) => {
            Detail::OutsideBracket { edge: Edge::End, by_ns: end - t1, tolerance_ns }
        }
        (_, true, true) => Detail::InsideWork { edge: Edge::End, by_ns: t1 - end, tolerance_ns },
        (_, true, false) => {
            Detail::InsideWork { edge: Edge::Start, by_ns: start - t0, tolerance_ns }
        }
    })
}

/// A bracket bounds a length from above. Only the ledger's `min`, or a bracket that lies inside
/// its event, bounds it from below.
pub(super) fn duration(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    let (truth, mut faults) = (pairs.subject.truth, Faults::new(pairs, name));
    let (tolerance, rate_error) =
        (pairs.subject.reading.tolerance(truth.layer(name)), rate_error(pairs.subject));
    let is_collapsed = pairs.placements.collapsed.contains(&truth.layer(name));
    let ways: &[_] = if is_collapsed {
        &[Placement::TooShort, Placement::Right]
    } else {
        &[Placement::TooShort]
    };
    for (id, entry, placement) in pairs.placed(name, ways) {
        if placement == Placement::TooShort {
            faults.entry(Cause::TooShort, Reach::Name, (id, &entry), || {
                let actual_ns = pairs.event(id).map(|event| event.end - event.start)?;
                let tolerance_ns = tolerance + rate_error.of(entry.min);
                Some(Detail::Lasts { actual_ns, expected_ns: entry.min, tolerance_ns })
            });
        } else if !truth.lanes[entry.lane].instant {
            faults.entry(Cause::NoDuration, Reach::Layer, (id, &entry), || None);
        }
    }
    let (mut marks, mut bounded, mut unbounded) = (0, 0, 0);
    for &lane in &truth.lanes_by_name[name] {
        let in_lane = &pairs.placements.lanes[lane];
        marks += in_lane.count(Placement::Mark);
        bounded += in_lane.count(Placement::OpenTask);
        if !truth.lanes[lane].instant && !is_collapsed {
            bounded += in_lane.bounded;
            unbounded += in_lane.count(Placement::Right) - in_lane.bounded;
        }
    }
    let gap = match () {
        () if marks > 0 => Some(Reason::OnlyAMark),
        () if unbounded > 0 => Some(Reason::NoLowerBound),
        () => (bounded == 0).then_some(Reason::NoEventInPlace),
    };
    faults.conclude(pairs.none_found(name).or(gap))
}
