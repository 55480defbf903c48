//! How each entry's partner lies in thread and time.

use bitcode::{Decode, Encode};
use strum::VariantArray;
use tracewitness_ledger::Layer;
use tracewitness_report::Detail;
use tracewitness_trace::collections::{Column, IdVec, IndexMap, List, Sparse};
use tracewitness_trace::{Span, Time};

use super::FEW;
use super::neighbours::Neighbours;
use super::regions::Regions;
use crate::align::spans::{by_end, contain};
use crate::align::{Aligned, Fate, Matched, RateError, Scope, Seen, rate_error};
use crate::subject::{Loss, Subject};
use crate::truth::{Entry, EntryId, LaneId, NameId, Truth};

/// A coarse clock may give a short call no duration, but not every call when some take this long.
const LONG_CALL: Time = 100_000;

/// Each entry gets the first of these that fits, so that one fault gives one finding.
#[derive(Clone, Copy, PartialEq, VariantArray, Encode, Decode)]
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

impl Placement {
    /// All but the first and the last.
    pub(crate) const WRONG: &[Self] = match Self::VARIANTS {
        [Self::Unpaired, wrong @ .., Self::Right] => wrong,
        _ => unreachable!(),
    };
}

/// What a lane has, so that a check need not go through one in which it would find nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct InLane {
    counts: [usize; Placement::VARIANTS.len()],
    /// How many of the right ones have a length that the ledger bounds from below.
    pub(crate) bounded: usize,
    /// Some partner that is no mere mark has a length, or is not right.
    has_lengths: bool,
}

impl InLane {
    pub(crate) fn count(&self, placement: Placement) -> usize {
        self.counts[placement as usize]
    }
}

pub(crate) struct Placements<'a> {
    pub(crate) of: Column<EntryId, Placement>,
    pub(crate) lanes: IdVec<LaneId, InLane>,
    /// The layers in which no event has any duration.
    pub(crate) collapsed: Vec<Layer>,
    judge: Judge<'a>,
}

impl<'a> Placements<'a> {
    pub(crate) fn new(subject: &'a Subject<'a>, scope: &'a Scope, aligned: &'a Aligned) -> Self {
        let (truth, rate_error) = (subject.truth, rate_error(subject));
        let judge = Judge {
            subject,
            scope,
            aligned,
            swaps: swaps(subject, aligned),
            regions: Regions::new(subject, scope, aligned),
            neighbours: Neighbours::new(truth),
            rate_error,
        };
        let (mut of, mut lanes) =
            (Column::filled(truth.entries.len(), Placement::Right), IdVec::new());
        for (in_lane, others) in subject.for_each(truth.lanes.count(), |lane| judge.lane(lane)) {
            others.iter().for_each(|(id, placement)| of.set(id, placement));
            lanes.push(in_lane);
        }
        let mut placements = Self { of, lanes, collapsed: Vec::new(), judge };
        let layers = truth.summary.layers().map(|(layer, _)| layer);
        placements.collapsed = layers.filter(|&it| placements.is_collapsed(truth, it)).collect();
        placements
    }

    /// The entries of a name whose partners lie in one of these ways.
    #[inline]
    pub(crate) fn those(
        &self,
        truth: &'a Truth,
        name: NameId,
        ways: &'static [Placement],
    ) -> impl Iterator<Item = (EntryId, Entry, Placement)> {
        truth.lanes_by_name[name].iter().flat_map(move |&lane| self.in_lane(truth, lane, ways))
    }

    #[inline]
    pub(crate) fn in_lane(
        &self,
        truth: &'a Truth,
        lane: LaneId,
        ways: &'static [Placement],
    ) -> impl Iterator<Item = (EntryId, Entry, Placement)> {
        let wanted = ways.iter().map(|&way| self.lanes[lane].count(way)).sum();
        let all =
            truth.in_lane(lane).zip(truth.entries_in(lane)).zip(self.of.range(truth.range(lane)));
        all.filter(|(_, way)| ways.contains(way))
            .map(|((id, entry), way)| (id, entry, way))
            .take(wanted)
    }

    /// What is wrong with an entry that is swapped.
    pub(crate) fn swap(&self, entry: EntryId) -> Option<Detail> {
        let other = self.judge.subject.truth.name_of(self.judge.swaps.get(entry)?);
        Some(Detail::InPlaceOf { other: other.into() })
    }

    /// What is wrong with an entry that is overreaching.
    pub(crate) fn overreach(&self, id: EntryId, entry: &Entry) -> Option<Detail> {
        let seen = self.judge.aligned.seen(id)?;
        self.judge.overreach(id, *entry, seen.span(), seen.event.open)
    }

    /// A call has no least duration, so one without any fits its bracket. A whole layer of them is a
    /// profiler that has lost the ends.
    fn is_collapsed(&self, truth: &'a Truth, layer: Layer) -> bool {
        let of_layer =
            truth.lanes.iter().filter(|(_, it)| !it.instant && truth.layer(it.name) == layer);
        let lanes = of_layer.map(|(id, _)| id);
        let mut right =
            lanes.clone().flat_map(|lane| self.in_lane(truth, lane, &[Placement::Right]));
        layer != Layer::Memory
            && lanes.clone().all(|lane| !self.lanes[lane].has_lengths)
            && lanes.map(|lane| self.lanes[lane].count(Placement::Right) as u64).sum::<u64>() > FEW
            && right.any(|(_, entry, _)| entry.t1 - entry.t0 > LONG_CALL)
    }
}

struct Judge<'a> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    aligned: &'a Aligned,
    swaps: Sparse<EntryId, EntryId>,
    regions: Regions<'a>,
    neighbours: Neighbours<'a>,
    rate_error: RateError,
}

impl Judge<'_> {
    /// What a lane has, and its entries that are not right.
    fn lane(&self, id: LaneId) -> (InLane, List<(EntryId, Placement)>) {
        let (truth, lane) = (self.subject.truth, self.subject.truth.lanes[id]);
        let tolerance = self.subject.reading.tolerance(truth.layer(lane.name));
        let (mut in_lane, mut others) = (InLane::default(), List::default());
        let mut events = self.aligned.groups.cursor();
        self.aligned.visit(
            truth,
            id,
            #[inline(always)]
            |matched| {
                let mut placement = Placement::Unpaired;
                if let Some(seen) = matched.partner.map(|id| events.get(id)) {
                    let least =
                        matched.entry.min - tolerance - self.rate_error.of(matched.entry.min);
                    placement = self.place(&matched, &seen, lane.encloses, least);
                    let is_right = placement == Placement::Right;
                    in_lane.bounded += usize::from(is_right && (lane.encloses || least > 0));
                    in_lane.has_lengths |= placement != Placement::Mark
                        && (!is_right || seen.event.start != seen.event.end);
                }
                if placement != Placement::Right {
                    in_lane.counts[placement as usize] += 1;
                    others.push((matched.id, placement));
                }
            },
        );
        in_lane.counts[Placement::Right as usize] = truth.in_lane(id).len() - others.len();
        (in_lane, others)
    }

    /// `least` is the shortest that the event may be.
    #[inline(always)]
    fn place(&self, matched: &Matched, seen: &Seen, encloses: bool, least: Time) -> Placement {
        let (Matched { id, entry, fate, .. }, event) = (*matched, seen.event);
        let (truth, lasted) = (self.subject.truth, event.end - event.start);
        let overreaches = encloses
            && fate == Fate::Exact
            && self.overreach(id, entry, seen.span(), event.open).is_some();
        let is_of_tasks = || truth.is_of_tasks(truth.lanes[entry.lane]);
        match fate {
            Fate::Exact if event.open && is_of_tasks() && !overreaches => Placement::OpenTask,
            _ if event.open && self.subject.loss == Loss::Unbounded => Placement::CutOff,
            _ if event.open && (!is_of_tasks() || fate == Fate::Exact) => Placement::NeverEnds,
            Fate::Displaced if self.swaps.contains(id) => Placement::Swapped,
            Fate::OtherThread => Placement::OtherThread,
            _ if lasted < 0 => Placement::Backwards,
            Fate::Displaced => Placement::OutsideBracket,
            _ if overreaches => Placement::Overreaching,
            _ if lasted == 0 && self.scope.marks.contains(&event.label) => Placement::Mark,
            _ if lasted < least => Placement::TooShort,
            _ => Placement::Right,
        }
    }

    /// How an event that contains its bracket reaches too far.
    fn overreach(&self, id: EntryId, entry: Entry, span: Span, is_open: bool) -> Option<Detail> {
        let Subject { truth, reading, .. } = *self.subject;
        let lane = truth.lanes[entry.lane];
        let tolerance = reading.tolerance(truth.layer(lane.name));
        if truth.is_of_tasks(lane) {
            let escape =
                || self.regions.escape((id, &entry), span, tolerance + self.rate_error.of(0));
            return self.regions.overreach(id, span, tolerance).or_else(escape);
        }
        self.neighbours.intrusion(id, span, tolerance, &self.aligned.shift).filter(|_| !is_open)
    }
}

/// Displaced events that have taken each other's places, each with the entry whose place it has.
fn swaps(subject: &Subject<'_>, aligned: &Aligned) -> Sparse<EntryId, EntryId> {
    let truth = subject.truth;
    let mut threads: IndexMap<_, Vec<LaneId>> = IndexMap::default();
    for (id, lane) in truth.lanes.iter() {
        if !lane.encloses && aligned.matching.count_in(id, Fate::Displaced) > 0 {
            threads.entry(lane.thread).or_default().push(id);
        }
    }
    let mut swapped = Sparse::default();
    for lanes in threads.into_values() {
        let all = lanes.iter().flat_map(|&lane| aligned.lane(truth, lane));
        let displaced = all.filter(|it| it.fate == Fate::Displaced).filter_map(|it| {
            let seen = aligned.groups.get(it.partner?);
            (seen.start <= seen.end).then_some((it.id, it.entry.bracket(), seen.span()))
        });
        let brackets = by_end(displaced.clone().map(|(id, bracket, _)| (bracket, id)));
        let (events, mut places) =
            (by_end(displaced.map(|(id, _, span)| (span, id))), List::default());
        contain(&brackets, &events, 0, |place, id| _ = places.push((id, place)));
        // A few may land in another's bracket by chance; a swap leaves no bracket empty.
        if places.len() == events.len() {
            places.sort();
            swapped.extend(&places);
        }
    }
    swapped
}
