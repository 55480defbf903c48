//! How each entry's partner lies in thread and time.

use tracewitness_ledger::Layer;
use tracewitness_report::Detail;
use tracewitness_trace::Time;
use tracewitness_trace::collections::{HashMap, IdVec, IndexMap, id_vec};

use super::FEW;
use super::neighbours::Neighbours;
use super::regions::Regions;
use crate::align::spans::{by_end, contain};
use crate::align::{Aligned, Fate, Scope, rate_error};
use crate::subject::{Loss, Subject};
use crate::truth::EntryId;

/// A coarse clock may give a short call no duration, but not every call when some take this long.
const LONG_CALL: Time = 100_000;

/// Each entry gets the first of these that fits, so that one fault gives one finding.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placement {
    Unpaired,
    /// An implicit task that has no end, which a runtime need not report.
    OpenTask,
    /// It has no end, because the file is damaged.
    CutOff,
    NeverEnds,
    /// It has taken another event's place.
    Swapped,
    OtherThread,
    Backwards,
    OutsideBracket,
    /// An implicit task, or a call that is hooked from outside, that reaches too far.
    Overreaching,
    /// An instant that stands for a call.
    Mark,
    TooShort,
    Right,
}

pub(crate) struct Placements {
    pub(crate) of: IdVec<EntryId, Placement>,
    /// What is wrong with the entries that are swapped or overreaching.
    pub(crate) details: HashMap<EntryId, Detail>,
    /// The layers in which no event has any duration.
    pub(crate) collapsed: Vec<Layer>,
}

impl Placements {
    pub(crate) fn new(subject: &Subject<'_>, scope: &Scope, aligned: &Aligned) -> Self {
        let Subject { truth, reading, .. } = *subject;
        let (mut of, mut details) =
            (id_vec![Placement::Unpaired; truth.entries.len()], swaps(subject, aligned));
        let (regions, rate_error) = (Regions::new(subject, scope, aligned), rate_error(subject));
        let neighbours = Neighbours::new(truth);
        for (lane_id, lane) in truth.lanes.iter() {
            let tolerance = reading.tolerance(truth.layer(lane.name));
            for id in truth.in_lane(lane_id) {
                let Some(seen) = aligned.seen(id) else { continue };
                let (entry, event) = (&truth.entries[id], &subject.process.events[seen.event]);
                let (fate, lasted) = (aligned.matching.fates[id], event.end - event.start);
                let is_task = truth.is_of_tasks(*lane) && fate == Fate::Exact;
                let overreach = is_task.then(|| {
                    let escape = || regions.escape(id, seen.span(), tolerance + rate_error(0));
                    regions.overreach(id, seen.span(), tolerance).or_else(escape)
                });
                let intrusion = || neighbours.intrusion(id, seen.span(), tolerance, &aligned.shift);
                let is_hooked = lane.encloses && fate == Fate::Exact && !event.open;
                let overreach = overreach.or_else(|| is_hooked.then(intrusion));
                let overreaches =
                    overreach.flatten().map(|detail| details.insert(id, detail)).is_some();
                of[id] = match fate {
                    _ if event.open && is_task && !overreaches => Placement::OpenTask,
                    _ if event.open && subject.loss == Loss::Unbounded => Placement::CutOff,
                    _ if event.open && (!truth.is_of_tasks(*lane) || is_task) => {
                        Placement::NeverEnds
                    }
                    Fate::Displaced if details.contains_key(&id) => Placement::Swapped,
                    Fate::OtherThread => Placement::OtherThread,
                    _ if lasted < 0 => Placement::Backwards,
                    Fate::Displaced => Placement::OutsideBracket,
                    _ if overreaches => Placement::Overreaching,
                    _ if lasted == 0 && scope.marks.contains(&event.label) => Placement::Mark,
                    _ if lasted < entry.min - tolerance - rate_error(entry.min) => {
                        Placement::TooShort
                    }
                    _ => Placement::Right,
                };
            }
        }
        let layers = truth.summary.layers().map(|(layer, _)| layer);
        let collapsed =
            layers.filter(|&layer| is_collapsed(subject, aligned, &of, layer)).collect();
        Self { of, details, collapsed }
    }
}

/// Displaced events that have taken each other's places.
fn swaps(subject: &Subject<'_>, aligned: &Aligned) -> HashMap<EntryId, Detail> {
    let truth = subject.truth;
    let mut threads: IndexMap<_, (Vec<_>, Vec<_>)> = IndexMap::default();
    for (id, _) in
        aligned.matching.fates.iter_enumerated().filter(|(_, fate)| **fate == Fate::Displaced)
    {
        if let Some(seen) =
            aligned.seen(id).filter(|seen| seen.start <= seen.end && !truth.lane_of(id).encloses)
        {
            let (brackets, events) = threads.entry(truth.lane_of(id).thread).or_default();
            brackets.push((truth.entries[id].bracket(), id));
            events.push((seen.span(), id));
        }
    }
    let mut swapped = HashMap::default();
    for (brackets, events) in threads.into_values() {
        let (count, mut places) = (events.len(), Vec::new());
        contain(&by_end(brackets), &by_end(events), 0, |place, id| places.push((id, place)));
        // A few may land in another's bracket by chance; a swap leaves no bracket empty.
        if places.len() == count {
            swapped.extend(places.iter().map(|&(id, place)| {
                (id, Detail::InPlaceOf { other: truth.name_of(place).into() })
            }));
        }
    }
    swapped
}

/// A call has no least duration, so one without any fits its bracket. A whole layer of them is a
/// profiler that has lost the ends.
fn is_collapsed(
    subject: &Subject<'_>,
    aligned: &Aligned,
    placements: &IdVec<EntryId, Placement>,
    layer: Layer,
) -> bool {
    let truth = subject.truth;
    if layer == Layer::Memory {
        return false;
    }
    let lanes =
        truth.lanes.iter().filter(|(_, lane)| !lane.instant && truth.layer(lane.name) == layer);
    let entries =
        lanes.flat_map(|(id, _)| truth.in_lane(id)).filter(|&id| placements[id] != Placement::Mark);
    let mut pairs = entries.filter_map(|id| Some((id, aligned.event(subject, id)?)));
    pairs.clone().all(|(id, event)| placements[id] == Placement::Right && event.start == event.end)
        && pairs.clone().count() as u64 > FEW
        && pairs.any(|(id, _)| truth.entries[id].t1 - truth.entries[id].t0 > LONG_CALL)
}
