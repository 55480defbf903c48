//! Deciding which event of the trace is which event of the ledger.
//!
//! Events that lie in their brackets on the right thread are paired first. What is left is paired
//! by ever weaker evidence, so that one misplaced event is not reported as one lost and one invented.

use std::ops::Range;

use bitcode::{Decode, Encode};
use strum::EnumCount;
use tracewitness_profile::OwnEvents;
use tracewitness_trace::Span;
use tracewitness_trace::collections::{Column, IdVec, List, blocks, id_vec};

use super::scope::Scope;
use super::seen::{GroupId, Groups, Seen, SeenId};
use super::spans::{by_end, contain, nearest};
use super::threads::ThreadMap;
use crate::subject::Subject;
use crate::truth::{EntryId, LaneId};

/// What became of an event of the ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, Encode, Decode)]
pub(crate) enum Fate {
    OutOfScope,
    Missing,
    Exact,
    /// It is in its bracket, but on another thread.
    OtherThread,
    /// It is on its thread, but outside its bracket.
    Displaced,
}

impl Fate {
    /// Those of an entry that has a partner.
    pub(crate) const PAIRED: [Self; 3] = [Self::Exact, Self::OtherThread, Self::Displaced];
    /// Those of an entry whose partner lies in its bracket.
    pub(crate) const IN_BRACKET: [Self; 2] = [Self::Exact, Self::OtherThread];
}

pub(crate) struct Matching {
    pub(crate) fates: Column<EntryId, Fate>,
    pub(crate) partners: Column<EntryId, Option<SeenId>>,
    taken: Column<SeenId, bool>,
    /// How many entries of each lane have each fate.
    counts: IdVec<LaneId, [usize; Fate::COUNT]>,
    /// How many events of each group have no partner.
    free: IdVec<GroupId, usize>,
}

impl Matching {
    pub(super) fn new(
        subject: &Subject<'_>,
        scope: &Scope,
        groups: &Groups,
        threads: &ThreadMap,
    ) -> Self {
        let truth = subject.truth;
        let matching = Self {
            fates: Column::filled(truth.entries.len(), Fate::Missing),
            partners: Column::filled(truth.entries.len(), None),
            taken: Column::filled(groups.total(), false),
            counts: id_vec![[0; Fate::COUNT]; truth.lanes.count()],
            free: groups.keys.ids().map(|group| groups.size(group)).collect(),
        };
        let mut matcher = Matcher { subject, scope, groups, matching };
        let group = |lane: LaneId| threads.group(truth.lanes[lane], groups);
        let fitting = subject.for_each(truth.lanes.count(), |lane: LaneId| {
            group(lane)
                .filter(|&own| scope.compares(lane) && fits_one_to_one(subject, groups, lane, own))
        });
        let fitting: IdVec<LaneId, _> = fitting.collect();
        for name in truth.names.ids() {
            let mut lacking = Vec::new();
            for &lane in &truth.lanes_by_name[name] {
                let (matching, size) = (&mut matcher.matching, truth.in_lane(lane).len());
                if !scope.compares(lane) {
                    matching.counts[lane][Fate::OutOfScope as usize] = size;
                    matching.fates.fill(truth.range(lane), |_| Fate::OutOfScope);
                    continue;
                }
                if let Some(group) = fitting[lane].filter(|&group| matching.free[group] == size) {
                    matcher.one_to_one(lane, group);
                    continue;
                }
                matching.counts[lane][Fate::Missing as usize] = size;
                if !group(lane).is_some_and(|group| matcher.on_its_thread(lane, group)) {
                    lacking.push(lane);
                }
            }
            // Weaker evidence would take one of the profiler's own events for one that was lost.
            if !lacking.is_empty()
                && !matches!(scope.own_events[name], Some(OwnEvents::Any | OwnEvents::Outside))
                && !matcher.in_brackets(&lacking, &groups.by_name[name], Fate::OtherThread)
            {
                lacking.iter().for_each(|&lane| matcher.by_nearness(lane, group(lane).as_slice()));
            }
        }
        matcher.matching
    }

    pub(crate) fn count(&self, fate: Fate) -> usize {
        self.counts.iter().map(|counts| counts[fate as usize]).sum()
    }

    pub(crate) fn count_in(&self, lane: LaneId, fate: Fate) -> usize {
        self.counts[lane][fate as usize]
    }

    /// How many entries of some lanes have any of these fates.
    pub(crate) fn count_among(&self, lanes: &[LaneId], fates: &[Fate]) -> usize {
        lanes.iter().flat_map(|&lane| fates.iter().map(move |&f| self.count_in(lane, f))).sum()
    }

    /// The events of a group that have no partner. With each, whether it repeats one that has.
    pub(crate) fn left_over<'a>(
        &'a self,
        groups: &'a Groups,
        group: GroupId,
    ) -> impl Iterator<Item = (SeenId, Seen, bool)> + 'a {
        // Equal events are neighbours, and the first of them is the one that gets taken.
        const MOST_COPIES: usize = 16;
        let mut last_taken: Option<(usize, Span)> = None;
        let all = groups.members(group).zip(self.taken.range(groups.range(group)));
        let size = if self.free[group] > 0 { groups.size(group) } else { 0 };
        all.take(size).filter_map(move |((id, seen), is_taken)| {
            if is_taken {
                last_taken = Some((id.into(), seen.span()));
                return None;
            }
            let repeats = |(at, span)| span == seen.span() && usize::from(id) - at <= MOST_COPIES;
            Some((id, seen, last_taken.is_some_and(repeats)))
        })
    }
}

struct Matcher<'a> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    groups: &'a Groups,
    matching: Matching,
}

/// An entry or an event that has no partner, with its lane or its group.
type Free<Id, Of> = List<(Span, (Id, Of))>;

impl Matcher<'_> {
    fn free_entries(&self, lanes: &[LaneId]) -> Free<EntryId, LaneId> {
        let truth = self.subject.truth;
        let of_lane = |&lane: &LaneId| {
            let entries = truth.in_lane(lane).zip(truth.entries_in(lane));
            let all = entries.zip(self.matching.fates.range(truth.range(lane)));
            all.filter(|(_, fate)| *fate == Fate::Missing)
                .map(move |((id, entry), _)| (entry.bracket(), (id, lane)))
        };
        by_end(lanes.iter().flat_map(of_lane))
    }

    /// Duplicates are not among them.
    fn free_events(
        &self,
        groups: &[GroupId],
        keep: impl Fn(Span) -> bool,
    ) -> Free<SeenId, GroupId> {
        let all = groups.iter().flat_map(|&group| self.matching.left_over(self.groups, group));
        let free = all.filter(|(_, seen, is_duplicate)| !is_duplicate && keep(seen.span()));
        by_end(free.map(|(id, seen, _)| (seen.span(), (id, seen.group))))
    }

    #[inline]
    fn pair(
        &mut self,
        (entry, lane): (EntryId, LaneId),
        (seen, group): (SeenId, GroupId),
        fate: Fate,
    ) {
        let matching = &mut self.matching;
        matching.fates.set(entry, fate);
        matching.partners.set(entry, Some(seen));
        matching.taken.set(seen, true);
        matching.counts[lane][Fate::Missing as usize] -= 1;
        matching.counts[lane][fate as usize] += 1;
        matching.free[group] -= 1;
    }

    /// The first try for a lane: [`in_brackets`](Self::in_brackets) with its thread's group. If all
    /// of both is free and in order, it needs no copies.
    fn on_its_thread(&mut self, id: LaneId, group: GroupId) -> bool {
        let (truth, groups) = (self.subject.truth, self.groups);
        let (lane, brackets) = (truth.lanes[id], truth.entries_in(id).map(|entry| entry.bracket()));
        let is_free = self.matching.free[group] == groups.size(group);
        if lane.encloses || !is_free || !brackets.clone().is_sorted_by_key(|(t0, t1)| (t1, t0)) {
            return self.in_brackets(&[id], &[group], Fate::Exact);
        }
        let events = groups.members(group).map(|(id, seen)| (seen.span(), id));
        contain(
            brackets.zip(truth.in_lane(id)),
            events.filter(|((start, end), _)| start <= end),
            self.subject.reading.tolerance(truth.layer(lane.name)),
            |entry, seen| self.pair((entry, id), (seen, group), Fate::Exact),
        );
        self.matching.count_in(id, Fate::Missing) == 0
    }

    /// Pairs events with the brackets that they fit. `true` if no bracket is left.
    fn in_brackets(&mut self, lanes: &[LaneId], groups: &[GroupId], fate: Fate) -> bool {
        let truth = self.subject.truth;
        let lane = truth.lanes[lanes[0]];
        let tolerance = self.subject.reading.tolerance(truth.layer(lane.name));
        let events = self.free_events(groups, |(start, end)| start <= end);
        if events.is_empty() {
            return false;
        }
        let entries = self.free_entries(lanes);
        if lane.encloses {
            contain(&events, &entries, tolerance, |seen, entry| self.pair(entry, seen, fate));
        } else {
            contain(&entries, &events, tolerance, |entry, seen| self.pair(entry, seen, fate));
        }
        self.matching.count_among(lanes, &[Fate::Missing]) == 0
    }

    /// Pairs a lane with a group that [`fits_one_to_one`].
    fn one_to_one(&mut self, lane: LaneId, group: GroupId) {
        let (matching, entries) = (&mut self.matching, self.subject.truth.range(lane));
        let (events, size) = (self.groups.range(group), self.groups.size(group));
        let first = usize::from(events.start);
        matching.fates.fill(entries.clone(), |_| Fate::Exact);
        matching.partners.fill(entries, move |place| Some((first + place).into()));
        matching.taken.fill(events, |_| true);
        matching.counts[lane][Fate::Exact as usize] = size;
        matching.free[group] = 0;
    }

    /// Pairs what is left on one thread, keeping the order and choosing the nearest.
    fn by_nearness(&mut self, lane: LaneId, group: &[GroupId]) {
        let truth = self.subject.truth;
        let mut events = self.free_events(group, |span| {
            !self.scope.is_the_runtimes_own(truth, truth.lanes[lane].name, &[lane], span)
        });
        if events.is_empty() {
            return;
        }
        let entries = self.free_entries(&[lane]);
        if !truth.summary.is_whole() {
            // The event may well be one that the ledger never got to.
            let mut next = 0;
            events.retain(|&mut ((start, end), _)| {
                next = entries.partition_point(entries.all(), next, |e| e.0.1 < start.min(end));
                entries.try_get(next).is_some_and(|((t0, _), _)| t0 <= start.max(end))
            });
        }
        if entries.len() <= events.len() {
            nearest(&entries, &events, |entry, seen| self.pair(entry, seen, Fate::Displaced));
        } else {
            nearest(&events, &entries, |seen, entry| self.pair(entry, seen, Fate::Displaced));
        }
    }
}

/// The usual case, without copies: the k-th event lies in the k-th bracket.
fn fits_one_to_one(subject: &Subject<'_>, groups: &Groups, lane: LaneId, group: GroupId) -> bool {
    let truth = subject.truth;
    let tolerance = subject.reading.tolerance(truth.layer(truth.lanes[lane].name));
    let (mut events, mut ids) = (groups.cursor(), usize::from(groups.range(group).start)..);
    let fit = |block: Range<EntryId>| {
        truth.entries.slice(block).iter().zip(&mut ids).all(|(entry, id)| {
            let (start, end) = events.get(id.into()).span();
            entry.t0 - tolerance <= start && start <= end && end <= entry.t1 + tolerance
        })
    };
    !truth.lanes[lane].encloses
        && truth.in_lane(lane).len() == groups.size(group)
        && blocks(truth.range(lane)).all(fit)
}
