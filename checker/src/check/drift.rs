//! Following a clock whose offset wanders, by at most 500 ppm.
//!
//! Events are paired with brackets in order of time, each narrowing what the offset can be at that
//! moment. Every pair bounds the offset from below at its start and from above at its end; the
//! bounds loosen with distance, and the offset runs midway between them.

use super::Span;
use super::offset::{Ballot, Pool};
use crate::model::Time;

/// The offset moves by at most one part in this many.
const PARTS: Time = 2000;
/// The first events vote for where the offset starts, each on this many of the first brackets.
const VOTERS: usize = 32;
const BRACKETS: usize = 4096;

/// How far the offset can move in a time.
pub(super) fn slack(time: Time) -> Time {
    time / PARTS + 1
}

/// Bounds from below, at points in time.
struct Envelope {
    times: Vec<Time>,
    /// The best bound among the points up to each, and among those from each on, both referred to
    /// time zero.
    before: Vec<Time>,
    after: Vec<Time>,
}

impl Envelope {
    fn new(mut points: Vec<(Time, Time)>) -> Self {
        points.sort();
        let running = |best: &mut Time, bound: Time| {
            *best = bound.max(*best);
            Some(*best)
        };
        let before = points.iter().map(|(at, bound)| bound + at / PARTS).scan(Time::MIN, running);
        let after =
            points.iter().rev().map(|(at, bound)| bound - at / PARTS).scan(Time::MIN, running);
        let (before, mut after): (Vec<Time>, Vec<Time>) = (before.collect(), after.collect());
        after.reverse();
        Self { times: points.iter().map(|point| point.0).collect(), before, after }
    }

    fn at(&self, time: Time) -> Time {
        let next = self.times.partition_point(|&at| at <= time);
        let before = next.checked_sub(1).map(|last| self.before[last] - time / PARTS);
        before.max(self.after.get(next).map(|bound| bound + time / PARTS)).unwrap_or(0)
    }
}

pub(super) struct Drift {
    low: Envelope,
    /// Of the negated upper bounds.
    high: Envelope,
    /// How many events fit.
    pub(super) support: usize,
}

impl Drift {
    pub(super) fn follow(pools: &[Pool]) -> Option<Self> {
        let pools: Vec<&Pool> = pools.iter().filter(|pool| !pool.flipped).collect();
        let spans =
            pools.iter().enumerate().flat_map(|(p, pool)| pool.inner.iter().map(move |&s| (s, p)));
        let mut events: Vec<(Span, usize)> = spans.collect();
        events.sort();
        let mut now = events.first()?.0.0;
        let (mut low, mut high) = starting_offsets(&pools, &events)?;
        let (mut next, mut lows, mut highs) = (vec![0; pools.len()], Vec::new(), Vec::new());
        for ((start, end), pool) in events {
            let (least, most) = (low - slack(start - now), high + slack(start - now));
            let bounds = |bracket: &Span| {
                (bracket.0 - start, (bracket.1 - end).saturating_add(slack(end - start)))
            };
            let unused = &pools[pool].outer[next[pool]..];
            let skipped = unused.iter().take_while(|bracket| bounds(bracket).1 < least).count();
            next[pool] += skipped;
            let Some(bracket) = unused.get(skipped) else { continue };
            let narrowed = (least.max(bounds(bracket).0), most.min(bounds(bracket).1));
            if narrowed.0 <= narrowed.1 {
                ((low, high), now) = (narrowed, start);
                next[pool] += 1;
                lows.push((start, bracket.0 - start));
                highs.push((end, end - bracket.1));
            }
        }
        Some(Self { support: lows.len(), low: Envelope::new(lows), high: Envelope::new(highs) })
    }

    /// The offset at a time on the trace's clock.
    pub(super) fn at(&self, time: Time) -> Time {
        self.low.at(time).midpoint(-self.high.at(time))
    }
}

fn starting_offsets(pools: &[&Pool], events: &[(Span, usize)]) -> Option<Span> {
    let (first, mut ballot) = (events.first()?.0.0, Ballot::default());
    for &((start, end), pool) in events.iter().take(VOTERS) {
        let offsets = |bracket: &Span| {
            (bracket.0 - start - slack(start - first), bracket.1 - end + slack(end - first))
        };
        ballot.cast(pools[pool].outer.iter().take(BRACKETS).map(offsets));
    }
    ballot.peaks(1).pop().map(|fit| (fit.low, fit.high))
}
