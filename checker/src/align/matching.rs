//! Deciding which event of the trace is which event of the ledger.
//!
//! Events that lie in their brackets on the right thread are paired first. What is left is paired
//! by ever weaker evidence, so that one misplaced event is not reported as one lost and one invented.

use tracewitness_profile::OwnEvents;
use tracewitness_trace::collections::{IdVec, id_vec};
use tracewitness_trace::{Span, Time};

use super::scope::{Demand, Scope};
use super::seen::{GroupId, Groups, SeenId};
use super::spans::{by_end, contain, nearest};
use super::threads::ThreadMap;
use crate::subject::Subject;
use crate::truth::{EntryId, LaneId};

/// What became of an event of the ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    OutOfScope,
    Missing,
    Exact,
    /// It is in its bracket, but on another thread.
    OtherThread,
    /// It is on its thread, but outside its bracket.
    Displaced,
}

pub(crate) struct Matching {
    pub(crate) fates: IdVec<EntryId, Fate>,
    pub(crate) partners: IdVec<EntryId, Option<SeenId>>,
    pub(crate) taken: IdVec<SeenId, bool>,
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
            fates: id_vec![Fate::OutOfScope; truth.entries.len()],
            partners: id_vec![None; truth.entries.len()],
            taken: id_vec![false; groups.seen.len()],
        };
        let mut matcher = Matcher { subject, scope, groups, matching };
        let group = |lane: LaneId| threads.group(truth.lanes[lane], groups);
        for name in truth.names.ids() {
            let mut lacking = Vec::new();
            for &lane in truth.lanes_by_name[name].iter().filter(|&&lane| scope.compares(lane)) {
                matcher.matching.fates[truth.range(lane)].raw.fill(Fate::Missing);
                if !matcher.in_brackets(&[lane], group(lane).as_slice(), Fate::Exact) {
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
        self.fates.iter().filter(|&&other| other == fate).count()
    }

    /// Whether an entry has no partner, though the output owes it one.
    #[inline]
    pub(crate) fn lacks(&self, scope: &Scope, lane: LaneId, entry: EntryId) -> bool {
        self.fates[entry] == Fate::Missing && matches!(scope.demands[lane], Demand::All)
    }

    /// Whether a seen event that has no partner repeats one that has.
    pub(crate) fn is_duplicate(&self, groups: &Groups, id: SeenId) -> bool {
        // Equal events are neighbours, and the first of them is the one that gets taken.
        const MOST_COPIES: usize = 16;
        let own = groups.seen[id];
        let equal = |&other: &SeenId| {
            (groups.seen[other].span(), groups.seen[other].group) == (own.span(), own.group)
        };
        let earlier = (0..usize::from(id)).rev().take(MOST_COPIES).map(SeenId::from);
        earlier.take_while(equal).any(|other| self.taken[other])
    }
}

struct Matcher<'a> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    groups: &'a Groups,
    matching: Matching,
}

impl Matcher<'_> {
    /// The entries that have no partner.
    fn free_entries(&self, lanes: &[LaneId]) -> Vec<(Span, EntryId)> {
        let truth = self.subject.truth;
        let all = lanes.iter().flat_map(|&lane| truth.in_lane(lane));
        by_end(
            all.filter(|&id| self.matching.partners[id].is_none())
                .map(|id| (truth.entries[id].bracket(), id)),
        )
    }

    /// The seen events that have no partner and are no duplicates.
    fn free_events(&self, groups: &[GroupId]) -> Vec<(Span, SeenId)> {
        let all = groups.iter().flat_map(|&group| self.groups.members(group));
        let free = all
            .filter(|&id| !self.matching.taken[id] && !self.matching.is_duplicate(self.groups, id));
        by_end(free.map(|id| (self.groups.seen[id].span(), id)))
    }

    #[inline]
    fn pair(&mut self, entry: EntryId, seen: SeenId, fate: Fate) {
        (self.matching.fates[entry], self.matching.partners[entry]) = (fate, Some(seen));
        self.matching.taken[seen] = true;
    }

    /// Pairs events with the brackets that they fit. `true` if no bracket is left.
    fn in_brackets(&mut self, lanes: &[LaneId], groups: &[GroupId], fate: Fate) -> bool {
        let truth = self.subject.truth;
        let lane = truth.lanes[lanes[0]];
        let tolerance = self.subject.reading.tolerance(truth.layer(lane.name));
        if let ([lane_id], [group], Fate::Exact, false) = (lanes, groups, fate, lane.encloses)
            && self.one_to_one(*lane_id, *group, tolerance)
        {
            return true;
        }
        let (entries, mut events) = (self.free_entries(lanes), self.free_events(groups));
        events.retain(|((start, end), _)| start <= end);
        let mut pairs = 0;
        let mut pair = |entry: EntryId, seen: SeenId| {
            pairs += 1;
            self.pair(entry, seen, fate);
        };
        if lane.encloses {
            contain(&events, &entries, tolerance, |seen, entry| pair(entry, seen));
        } else {
            contain(&entries, &events, tolerance, pair);
        }
        pairs == entries.len()
    }

    /// The usual case, without copies: the k-th event lies in the k-th bracket.
    fn one_to_one(&mut self, lane: LaneId, group: GroupId, tolerance: Time) -> bool {
        let (entries, events) = (self.subject.truth.in_lane(lane), self.groups.members(group));
        let fits = |(entry, seen): (EntryId, SeenId)| {
            let (bracket, (start, end)) =
                (&self.subject.truth.entries[entry], self.groups.seen[seen].span());
            bracket.t0 - tolerance <= start
                && start <= end
                && end <= bracket.t1 + tolerance
                && !self.matching.taken[seen]
        };
        let all_fit =
            entries.len() == events.len() && entries.clone().zip(events.clone()).all(fits);
        if all_fit {
            entries.zip(events).for_each(|(entry, seen)| self.pair(entry, seen, Fate::Exact));
        }
        all_fit
    }

    /// Pairs what is left on one thread, keeping the order and choosing the nearest.
    fn by_nearness(&mut self, lane: LaneId, group: &[GroupId]) {
        let (entries, mut events) = (self.free_entries(&[lane]), self.free_events(group));
        let truth = self.subject.truth;
        events.retain(|&(span, _)| {
            !self.scope.is_the_runtimes_own(truth, truth.lanes[lane].name, &[lane], span)
        });
        if !truth.summary.is_whole() {
            // The event may well be one that the ledger never got to.
            events.retain(|&((start, end), _)| {
                let next = entries.partition_point(|entry| entry.0.1 < start.min(end));
                entries.get(next).is_some_and(|&((t0, _), _)| t0 <= start.max(end))
            });
        }
        if entries.len() <= events.len() {
            nearest(&entries, &events, |entry, seen| self.pair(entry, seen, Fate::Displaced));
        } else {
            nearest(&events, &entries, |seen, entry| self.pair(entry, seen, Fate::Displaced));
        }
    }
}
