//! Finding the constant offset that puts a trace's events inside their brackets.
//!
//! An event fits a bracket for an interval of offsets. If nothing was lost, the k-th event belongs
//! to the k-th bracket and the intervals are simply intersected. Otherwise a sample of events votes
//! for every bracket that could be its own, and all events then decide among the best offsets.

use super::Span;
use crate::model::Time;

/// Samples, and the most brackets that each votes for: first a quick try, then a thorough one.
const BALLOTS: [(usize, usize); 2] = [(96, 4096), (16, 1 << 18)];
/// How far a duplicate or another thread can move an event from its place in the order.
const DISORDER: usize = 8;
const CANDIDATES: usize = 12;
/// How many events choose among the candidates.
const JURY: usize = 512;
/// The most brackets near one event that are tried.
const NEIGHBOURS: usize = 32;
/// A vote's winner is widened by this, in case a faulty event helped to narrow it.
const MARGIN: Time = 2000;

/// Spans that must each lie inside one of the others.
pub(super) struct Pool {
    /// Both in order of start.
    pub(super) outer: Vec<Span>,
    pub(super) inner: Vec<Span>,
    /// The latest end among the outer spans up to each.
    reach: Vec<Time>,
    /// The trace's events are the outer spans.
    pub(super) flipped: bool,
}

/// The offsets from `low` to `high` make `support` events fit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Fit {
    pub(super) low: Time,
    pub(super) high: Time,
    pub(super) support: usize,
}

impl Fit {
    pub(super) fn middle(self) -> Time {
        self.low.midpoint(self.high)
    }
}

impl Pool {
    pub(super) fn new(mut outer: Vec<Span>, mut inner: Vec<Span>, flipped: bool) -> Self {
        outer.sort();
        inner.sort();
        let running = outer.iter().scan(Time::MIN, |reach, span| {
            *reach = span.1.max(*reach);
            Some(*reach)
        });
        Self { reach: running.collect(), outer, inner, flipped }
    }

    /// Between shifts of the inner spans and offsets of the trace.
    fn orient(&self, (low, high): Span) -> Span {
        if self.flipped { (-high, -low) } else { (low, high) }
    }

    /// The offsets at which one span lies in another; empty if the first is above the second.
    fn offsets(&self, outer: Span, inner: Span) -> Span {
        self.orient((outer.0 - inner.0, outer.1 - inner.1))
    }

    /// The offsets allowed if nothing was lost.
    fn in_order(&self) -> Option<Span> {
        (self.outer.len() == self.inner.len()).then_some(())?;
        let ends = |spans: &[Span]| {
            let mut ends: Vec<Time> = spans.iter().map(|span| span.1).collect();
            ends.sort();
            ends
        };
        let low =
            self.outer.iter().zip(&self.inner).map(|(outer, inner)| outer.0 - inner.0).max()?;
        let high =
            ends(&self.outer).into_iter().zip(ends(&self.inner)).map(|(o, i)| o - i).min()?;
        Some(self.orient((low, high)))
    }

    /// The outer spans that can belong to the inner one at `index`, given how many were lost.
    fn possible(&self, index: usize, most: usize) -> impl Iterator<Item = Span> {
        let (outer, inner) = (self.outer.len(), self.inner.len());
        let first = index.saturating_sub(inner.saturating_sub(outer) + DISORDER).min(outer);
        let last = (index + outer.saturating_sub(inner) + DISORDER + 1).min(outer);
        let head = first..last.min(first + most / 2);
        let tail = last.saturating_sub(most / 2).max(head.end)..last;
        self.outer[head].iter().chain(&self.outer[tail]).copied()
    }

    /// The outer spans that `inner` fits at some offset in `region`.
    fn near(&self, inner: Span, region: Span) -> impl Iterator<Item = Span> {
        let (low, high) = self.orient(region);
        let after = self.outer.partition_point(|outer| outer.0 <= inner.0.saturating_add(high));
        let reaching = move |&index: &usize| self.reach[index] >= inner.1.saturating_add(low);
        (0..after).rev().take(NEIGHBOURS).take_while(reaching).map(|index| self.outer[index])
    }
}

/// Counts, for each offset, the events that accept it.
#[derive(Default)]
pub(super) struct Ballot {
    starts: Vec<Time>,
    ends: Vec<Time>,
    scratch: Vec<Span>,
}

impl Ballot {
    /// One event's vote. Where its intervals overlap it still counts once.
    pub(super) fn cast(&mut self, intervals: impl Iterator<Item = Span>) {
        self.scratch.clear();
        self.scratch.extend(intervals.filter(|(low, high)| low <= high));
        self.scratch.sort();
        let first = self.ends.len();
        for &(low, high) in &self.scratch {
            match self.ends[first..].last_mut() {
                Some(end) if low <= *end => *end = high.max(*end),
                _ => {
                    self.starts.push(low);
                    self.ends.push(high);
                }
            }
        }
    }

    /// The local maxima with the most votes, best first.
    pub(super) fn peaks(mut self, count: usize) -> Vec<Fit> {
        self.starts.sort_unstable();
        self.ends.sort_unstable();
        let (mut peaks, mut ended) = (Vec::<Fit>::new(), 0);
        for (index, &low) in self.starts.iter().enumerate() {
            ended += self.ends[ended..].iter().take_while(|&&end| end < low).count();
            let (high, support) = (self.ends[ended], index + 1 - ended);
            if self.starts.get(index + 1).is_none_or(|&next| next > high) {
                let place = peaks.partition_point(|peak| peak.support >= support);
                peaks.insert(place, Fit { low, high, support });
                peaks.truncate(count);
            }
        }
        peaks
    }
}

/// The offsets that most events accept; `None` if no event fits any bracket.
pub(super) fn fit(pools: &[Pool]) -> Option<Fit> {
    let total = pools.iter().map(|pool| pool.inner.len()).sum();
    let all = (Time::MIN, Time::MAX);
    let in_order =
        pools.iter().try_fold(all, |a, pool| pool.in_order().map(|b| (a.0.max(b.0), a.1.min(b.1))));
    if let Some((low, high)) = in_order.filter(|(low, high)| low <= high && total > 0) {
        return Some(Fit { low, high, support: total });
    }
    let (stride, mut best) = (total.div_ceil(JURY).max(1), None::<Fit>);
    let possible: usize = pools.iter().map(|pool| pool.inner.len().min(pool.outer.len())).sum();
    for (samples, most) in BALLOTS {
        let judged =
            vote(pools, samples, most).into_iter().filter_map(|peak| refine(pools, peak, stride));
        best =
            best.into_iter().chain(judged).reduce(|a, b| if b.support > a.support { b } else { a });
        if best.is_some_and(|best| 10 * best.support * stride >= 9 * possible) {
            break;
        }
    }
    refine(pools, best?, 1)
}

/// Near either end of a pool an event has few possible brackets, however many were lost.
fn vote(pools: &[Pool], samples: usize, most: usize) -> Vec<Fit> {
    let mut largest: Vec<&Pool> = pools.iter().filter(|pool| !pool.inner.is_empty()).collect();
    largest.sort_by_key(|pool| std::cmp::Reverse(pool.inner.len()));
    largest.truncate(samples);
    let mut ballot = Ballot::default();
    for pool in &largest {
        let (len, share) = (pool.inner.len(), (samples / largest.len() / 3).max(1));
        let picks =
            (0..share.min(len)).flat_map(|i| [i, len - 1 - i, (2 * i + 1) * len / (2 * share)]);
        let picks: std::collections::BTreeSet<usize> = picks.collect();
        for index in picks {
            ballot.cast(
                pool.possible(index, most).map(|outer| pool.offsets(outer, pool.inner[index])),
            );
        }
    }
    ballot.peaks(CANDIDATES)
}

/// Lets every `stride`-th event vote on the offsets around a candidate.
fn refine(pools: &[Pool], candidate: Fit, stride: usize) -> Option<Fit> {
    let margin = candidate.high.saturating_sub(candidate.low).saturating_add(MARGIN);
    let region = (
        candidate.low.saturating_sub(margin).max(-Time::MAX),
        candidate.high.saturating_add(margin),
    );
    let mut ballot = Ballot::default();
    let events = pools.iter().flat_map(|pool| pool.inner.iter().map(move |&inner| (pool, inner)));
    for (pool, inner) in events.step_by(stride) {
        let offsets = pool.near(inner, region).map(|outer| pool.offsets(outer, inner));
        ballot.cast(offsets.map(|(low, high)| (low.max(region.0), high.min(region.1))));
    }
    ballot.peaks(1).pop()
}
