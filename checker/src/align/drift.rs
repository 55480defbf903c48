//! Following a clock whose offset wanders, by at most 500 ppm.
//!
//! Events are paired with brackets in order of time, each narrowing what the offset can be at that
//! moment. Every pair bounds the offset from below at its start and from above at its end; the
//! bounds loosen with distance, and the offset runs midway between them.

use tracewitness_trace::{Span, Time};

use super::offset::{Containment, IntervalCounter};

/// The offset moves by at most one part in this many.
const PARTS: Time = 2000;
/// To find where the offset starts, this many of the first events are tried against this many of
/// the first brackets.
const FIRST_EVENTS: usize = 32;
const FIRST_BRACKETS: usize = 4096;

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

pub(crate) struct Drift {
    low: Envelope,
    /// Of the negated upper bounds.
    high: Envelope,
    /// How many events fit.
    pub(super) support: usize,
}

impl Drift {
    pub(super) fn follow(sets: &[Containment]) -> Option<Self> {
        let sets: Vec<&Containment> = sets.iter().filter(|set| !set.trace_is_outer).collect();
        let spans =
            sets.iter().enumerate().flat_map(|(p, set)| set.inner.iter().map(move |&s| (s, p)));
        let mut events: Vec<(Span, usize)> = spans.collect();
        events.sort();
        let mut now = events.first()?.0.0;
        let (mut low, mut high) = starting_offsets(&sets, &events)?;
        let (mut next, mut lows, mut highs) = (vec![0; sets.len()], Vec::new(), Vec::new());
        for ((start, end), set) in events {
            let (least, most) = (low - slack(start - now), high + slack(start - now));
            let bounds = |bracket: &Span| {
                (bracket.0 - start, (bracket.1 - end).saturating_add(slack(end - start)))
            };
            let unused = &sets[set].outer[next[set]..];
            let skipped = unused.iter().take_while(|bracket| bounds(bracket).1 < least).count();
            next[set] += skipped;
            let Some(bracket) = unused.get(skipped) else { continue };
            let narrowed = (least.max(bounds(bracket).0), most.min(bounds(bracket).1));
            if narrowed.0 <= narrowed.1 {
                ((low, high), now) = (narrowed, start);
                next[set] += 1;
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

    /// How far that can be from the truth.
    pub(super) fn doubt(&self, time: Time) -> Time {
        ((-self.high.at(time) - self.low.at(time)) / 2).max(0)
    }
}

fn starting_offsets(sets: &[&Containment], events: &[(Span, usize)]) -> Option<Span> {
    let (first, mut counter) = (events.first()?.0.0, IntervalCounter::default());
    for &((start, end), set) in events.iter().take(FIRST_EVENTS) {
        let offsets = |bracket: &Span| {
            (bracket.0 - start - slack(start - first), bracket.1 - end + slack(end - first))
        };
        counter.add(sets[set].outer.iter().take(FIRST_BRACKETS).map(offsets));
    }
    counter.peaks(1).pop().map(|fit| (fit.low, fit.high))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_is_followed_only_within_500_ppm() {
        let brackets: Vec<Span> =
            (1..=100).map(|i| (i * 1_000_000 + i * i, i * 1_000_000 + i * i + 400)).collect();
        let fitting = |parts: Time| {
            let slow = |time: Time| time - time / parts;
            let events =
                brackets.iter().map(|&(t0, t1)| (slow(t0 + 100), slow(t1 - 100))).collect();
            Drift::follow(&[Containment::new(brackets.clone(), events, false)]).unwrap().support
        };
        assert_eq!(fitting(4000), 100);
        assert!(fitting(500) < 50);
    }
}
