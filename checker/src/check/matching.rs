//! Deciding which event of the trace is which event of the ledger.
//!
//! Events that lie in their brackets on the right thread are paired first. What is left is paired
//! by ever weaker evidence, so that one misplaced event is not reported as one lost and one invented.

use std::collections::BTreeSet;

use super::scope::Scope;
use super::seen::Groups;
use super::threads::ThreadMap;
use super::{Span, Subject};
use crate::model::Time;
use crate::profiler::OwnEvents;
use crate::truth::NONE;

/// What became of an event of the ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    OutOfScope,
    Missing,
    Exact,
    /// It is in its bracket, but on another thread.
    OtherThread,
    /// It is on its thread, but outside its bracket.
    Displaced,
}

pub(super) struct Matching {
    /// For each entry of the ledger.
    pub(super) fates: Vec<Fate>,
    /// For each entry of the ledger, an index into the seen events, or [`NONE`].
    pub(super) partners: Vec<u32>,
    /// For each seen event.
    pub(super) taken: Vec<bool>,
}

/// A span, and the index of what it belongs to.
pub(super) type Item = (Span, usize);

impl Matching {
    pub(super) fn new(
        subject: &Subject<'_>,
        scope: &Scope,
        groups: &Groups,
        threads: &ThreadMap,
    ) -> Self {
        let truth = subject.truth;
        let matching = Self {
            fates: vec![Fate::OutOfScope; truth.entries.len()],
            partners: vec![NONE; truth.entries.len()],
            taken: vec![false; groups.seen.len()],
        };
        let mut matcher = Matcher { subject, scope, groups, matching };
        for (name, (lanes, own_groups)) in
            truth.lanes_by_name.iter().zip(&groups.by_name).enumerate()
        {
            let lanes: Vec<u32> =
                lanes.iter().copied().filter(|&lane| scope.lanes[lane as usize]).collect();
            let group = |lane: u32| threads.group(truth.lanes[lane], groups);
            let mut lacking = Vec::new();
            for &lane in &lanes {
                matcher.matching.fates[truth.range(lane)].fill(Fate::Missing);
                if !matcher.in_brackets(&[lane], group(lane).as_slice(), Fate::Exact) {
                    lacking.push(lane);
                }
            }
            // Weaker evidence would take one of the profiler's own events for one that was lost.
            if !lacking.is_empty()
                && scope.own_events[name] != OwnEvents::Any
                && !matcher.in_brackets(&lacking, own_groups, Fate::OtherThread)
            {
                lacking.iter().for_each(|&lane| matcher.by_nearness(lane, group(lane).as_slice()));
            }
        }
        matcher.matching
    }

    /// Whether a seen event that has no partner repeats one that has.
    pub(super) fn is_duplicate(&self, groups: &Groups, index: usize) -> bool {
        // Equal events are neighbours, and the first of them is the one that gets taken.
        const MOST_COPIES: usize = 16;
        let own = groups.seen[index];
        let equal = |&other: &usize| {
            (groups.seen[other].span(), groups.seen[other].group) == (own.span(), own.group)
        };
        (0..index).rev().take(MOST_COPIES).take_while(equal).any(|other| self.taken[other])
    }
}

struct Matcher<'a> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    groups: &'a Groups,
    matching: Matching,
}

impl Matcher<'_> {
    /// The entries that have no partner, in order of their ends.
    fn free_entries(&self, lanes: &[u32]) -> Vec<Item> {
        let truth = self.subject.truth;
        let free = lanes
            .iter()
            .flat_map(|&lane| truth.range(lane))
            .filter(|&i| self.matching.partners[i] == NONE);
        by_end(
            free.map(|index| ((truth.entries[index].t0, truth.entries[index].t1), index)).collect(),
        )
    }

    /// The seen events that have no partner and are no duplicates, in order of their ends.
    fn free_events(&self, groups: &[u32]) -> Vec<Item> {
        let all = groups.iter().flat_map(|&group| self.groups.range(group));
        let free =
            all.filter(|&i| !self.matching.taken[i] && !self.matching.is_duplicate(self.groups, i));
        by_end(free.map(|index| (self.groups.seen[index].span(), index)).collect())
    }

    #[inline]
    fn pair(&mut self, entry: usize, seen: usize, fate: Fate) {
        (self.matching.fates[entry], self.matching.partners[entry]) = (fate, seen as u32);
        self.matching.taken[seen] = true;
    }

    /// Pairs events with the brackets that they fit. `true` if no bracket is left.
    fn in_brackets(&mut self, lanes: &[u32], groups: &[u32], fate: Fate) -> bool {
        let truth = self.subject.truth;
        let lane = truth.lanes[lanes[0]];
        let tolerance = self.subject.reading.profiler.tolerance(truth.name(lane.name).0);
        if let ([lane_id], [group], Fate::Exact, false) = (lanes, groups, fate, lane.encloses)
            && self.one_to_one(*lane_id, *group, tolerance)
        {
            return true;
        }
        let (entries, mut events) = (self.free_entries(lanes), self.free_events(groups));
        events.retain(|((start, end), _)| start <= end);
        let mut pairs = 0;
        let mut pair = |entry: usize, seen: usize| {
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
    fn one_to_one(&mut self, lane: u32, group: u32, tolerance: Time) -> bool {
        let (entries, events) = (self.subject.truth.range(lane), self.groups.range(group));
        let fits = |(entry, seen): (usize, usize)| {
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
    fn by_nearness(&mut self, lane: u32, group: &[u32]) {
        let (entries, mut events) = (self.free_entries(&[lane]), self.free_events(group));
        let truth = self.subject.truth;
        let name = truth.lanes[lane].name;
        events.retain(|&(span, _)| !self.scope.is_the_runtimes_own(truth, name, span));
        if !truth.facts.is_whole() {
            // The event may well be one that the ledger never got to.
            let overlaps = |&((start, end), _): &Item| {
                let next = entries.partition_point(|entry| entry.0.1 < start.min(end));
                entries.get(next).is_some_and(|entry| entry.0.0 <= start.max(end))
            };
            events.retain(overlaps);
        }
        if entries.len() <= events.len() {
            nearest(&entries, &events, |entry, seen| self.pair(entry, seen, Fate::Displaced));
        } else {
            nearest(&events, &entries, |seen, entry| self.pair(entry, seen, Fate::Displaced));
        }
    }
}

pub(super) fn by_end(mut items: Vec<Item>) -> Vec<Item> {
    items.sort_by_key(|&((start, end), _)| (end, start));
    items
}

/// Pairs as many inner spans as possible with outer ones that contain them. Both come in order of
/// their ends.
///
/// Each outer span takes, of those that end in time, the one that starts earliest within it. That
/// leaves the later ones, which more of the remaining outer spans can take.
pub(super) fn contain(
    outer: &[Item],
    inner: &[Item],
    tolerance: Time,
    mut pair: impl FnMut(usize, usize),
) {
    let (mut waiting, mut latest_waiting) = (BTreeSet::new(), Time::MIN);
    let mut inner = inner.iter().peekable();
    for &((from, to), outer_index) in outer {
        let (from, to) = (from - tolerance, to + tolerance);
        while let Some(&((start, _), index)) = inner.next_if(|((_, end), _)| *end <= to) {
            let alone = latest_waiting < from && inner.peek().is_none_or(|((_, end), _)| *end > to);
            if alone && start >= from {
                pair(outer_index, index);
            } else {
                waiting.insert((start, index));
                latest_waiting = latest_waiting.max(start);
            }
        }
        if latest_waiting >= from
            && let Some(&found) = waiting.range((from, 0)..).next()
        {
            waiting.remove(&found);
            latest_waiting = waiting.last().map_or(Time::MIN, |last| last.0);
            pair(outer_index, found.1);
        }
    }
}

/// Gives each of `few` the nearest of `many` that keeps both in order.
fn nearest(few: &[Item], many: &[Item], mut pair: impl FnMut(usize, usize)) {
    let distance = |(a, b): (Span, Span)| a.0.abs_diff(b.0).min(a.1.abs_diff(b.1));
    let mut next = 0;
    for (position, &(span, index)) in few.iter().enumerate() {
        let last = many.len() - (few.len() - position);
        while next < last && distance((span, many[next + 1].0)) < distance((span, many[next].0)) {
            next += 1;
        }
        pair(index, many[next].1);
        next += 1;
    }
}
