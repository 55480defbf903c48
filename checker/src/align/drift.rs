//! Following a clock whose offset wanders, by at most 500 ppm.
//!
//! Events are paired with brackets in order of time, each narrowing what the offset can be at that
//! moment. Every pair bounds the offset from below at its start and from above at its end; the
//! bounds loosen with distance, and the offset runs midway between them.

use tracewitness_trace::collections::{List, Sorted};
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

/// Bounds from below, at points in time. A point has the best bound among those up to it, and among
/// those from it on, both referred to time zero. Points that improve neither are left out.
struct Envelope(Sorted<Time, (Time, Time)>);

impl Envelope {
    fn new(mut points: List<(Time, Time)>) -> Self {
        points.sort();
        let (mut backwards, mut after) = (List::default(), Time::MIN);
        points.for_each_reversed(|(at, bound)| {
            let improves = bound - at / PARTS > after;
            after = after.max(bound - at / PARTS);
            backwards.push((at, bound, after, improves));
        });
        drop(points);
        let (mut kept, mut before) = (List::default(), Time::MIN);
        backwards.for_each_reversed(|(at, bound, after, improves_after)| {
            if improves_after || bound + at / PARTS > before {
                before = before.max(bound + at / PARTS);
                kept.push((at, (before, after)));
            }
        });
        Self(Sorted::new(kept))
    }

    fn at(&self, time: Time) -> Time {
        let (next, points) = (self.0.count_while(|at| at <= time), self.0.pairs());
        let before = next.checked_sub(1).map(|last| points.get(last).1.0 - time / PARTS);
        before.max(points.try_get(next).map(|point| point.1.1 + time / PARTS)).unwrap_or(0)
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
        let spans = sets
            .iter()
            .enumerate()
            .flat_map(|(p, set)| set.inner.iter().map(move |s| (s, p as u32)));
        let mut events: List<(Span, u32)> = spans.collect();
        events.sort();
        let mut now = events.try_get(0)?.0.0;
        let (mut low, mut high) = starting_offsets(&sets, &events)?;
        let (mut next, mut lows, mut highs) =
            (vec![0; sets.len()], List::default(), List::default());
        for ((start, end), set) in &events {
            let (outer, next) = (&sets[set as usize].outer, &mut next[set as usize]);
            let (least, most) = (low - slack(start - now), high + slack(start - now));
            let bounds = |bracket: &Span| {
                (bracket.0 - start, (bracket.1 - end).saturating_add(slack(end - start)))
            };
            let mut unused = (*next..).map_while(|index| Some((index, outer.try_get(index)?)));
            let found = unused.find(|(_, bracket)| bounds(bracket).1 >= least);
            *next = found.map_or(outer.len(), |(index, _)| index);
            let Some((_, bracket)) = &found else { continue };
            let narrowed = (least.max(bounds(bracket).0), most.min(bounds(bracket).1));
            if narrowed.0 <= narrowed.1 {
                ((low, high), now) = (narrowed, start);
                *next += 1;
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

fn starting_offsets(sets: &[&Containment], events: &List<(Span, u32)>) -> Option<Span> {
    let (first, mut counter) = (events.try_get(0)?.0.0, IntervalCounter::default());
    for ((start, end), set) in events.iter().take(FIRST_EVENTS) {
        let offsets = |bracket: Span| {
            (bracket.0 - start - slack(start - first), bracket.1 - end + slack(end - first))
        };
        counter.add(sets[set as usize].outer.iter().take(FIRST_BRACKETS).map(offsets));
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
            Drift::follow(&[Containment::new(brackets.iter().copied().collect(), events, false)])
                .unwrap()
                .support
        };
        assert_eq!(fitting(4000), 100);
        assert!(fitting(500) < 50);
    }
}
