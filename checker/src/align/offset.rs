//! Finding the constant offset that puts a trace's events inside their brackets.
//!
//! An event fits a bracket for an interval of offsets. If nothing was lost, the k-th event belongs
//! to the k-th bracket and the intervals are simply intersected. Otherwise a sample of events is
//! tried against every bracket that could be its own, and all events are then tried at the best
//! offsets.

use std::cell::OnceCell;

use tracewitness_trace::collections::{HashMap, List};
use tracewitness_trace::{Span, Time};

/// Samples, and the most brackets that each is tried against: first a quick try, then a thorough one.
const SAMPLING_ROUNDS: [(usize, usize); 2] = [(96, 4096), (16, 1 << 18)];
/// How far a duplicate or another thread can move an event from its place in the order.
const DISORDER: usize = 8;
const CANDIDATES: usize = 12;
/// How many events score each candidate.
const SCORING_SAMPLE_SIZE: usize = 512;
/// The most brackets near one event that are tried.
const NEIGHBOURS: usize = 32;
/// The best candidate is widened by this, in case a faulty event helped to narrow it.
const MARGIN: Time = 2000;

/// Spans that must each lie inside one of the others.
pub(super) struct Containment {
    /// Both in order of start.
    pub(super) outer: List<Span>,
    pub(super) inner: List<Span>,
    /// The latest end among the outer spans up to each, once that is needed.
    reach: OnceCell<List<Time>>,
    /// The trace's events are the outer spans.
    pub(super) trace_is_outer: bool,
}

/// The offsets from `low` to `high` make `support` events fit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fit {
    pub(crate) low: Time,
    pub(crate) high: Time,
    pub(crate) support: usize,
}

impl Fit {
    /// That of no events.
    pub(super) const ANY: Self = Self { low: Time::MIN, high: Time::MAX, support: 0 };

    /// The offsets that the events of both accept. `low` is above `high` if there are none.
    #[inline]
    pub(super) fn and(self, other: Self) -> Self {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        Self { low, high, support: self.support + other.support }
    }

    pub(crate) fn middle(self) -> Time {
        self.low.midpoint(self.high)
    }
}

impl Containment {
    pub(super) fn new(mut outer: List<Span>, mut inner: List<Span>, trace_is_outer: bool) -> Self {
        outer.sort();
        inner.sort();
        Self { reach: OnceCell::new(), outer, inner, trace_is_outer }
    }

    fn reach(&self) -> &List<Time> {
        let running = |reach: &mut Time, span: Span| {
            *reach = span.1.max(*reach);
            Some(*reach)
        };
        self.reach.get_or_init(|| self.outer.iter().scan(Time::MIN, running).collect())
    }

    /// Between shifts of the inner spans and offsets of the trace.
    fn orient(&self, (low, high): Span) -> Span {
        if self.trace_is_outer { (-high, -low) } else { (low, high) }
    }

    /// The offsets at which one span lies in another; empty if the first is above the second.
    fn offsets(&self, outer: Span, inner: Span) -> Span {
        self.orient((outer.0 - inner.0, outer.1 - inner.1))
    }

    /// The offsets allowed if nothing was lost.
    pub(super) fn in_order(&self) -> Option<Fit> {
        (self.outer.len() == self.inner.len()).then_some(())?;
        let ends = |spans: &List<Span>| {
            let mut ends: List<Time> = spans.iter().map(|span| span.1).collect();
            ends.sort();
            ends
        };
        let low =
            self.outer.iter().zip(&self.inner).map(|(outer, inner)| outer.0 - inner.0).max()?;
        let high = ends(&self.outer).iter().zip(&ends(&self.inner)).map(|(o, i)| o - i).min()?;
        let (low, high) = self.orient((low, high));
        Some(Fit { low, high, support: self.inner.len() })
    }

    /// The outer spans that can belong to the inner one at `index`, given how many were lost.
    fn possible(&self, index: usize, most: usize) -> impl Iterator<Item = Span> {
        let (outer, inner) = (self.outer.len(), self.inner.len());
        let first = index.saturating_sub(inner.saturating_sub(outer) + DISORDER).min(outer);
        let last = (index + outer.saturating_sub(inner) + DISORDER + 1).min(outer);
        let head = first..last.min(first + most / 2);
        let tail = last.saturating_sub(most / 2).max(head.end)..last;
        self.outer.range(head).chain(self.outer.range(tail))
    }

    /// Counts the offsets in `region` at which each of some inner spans fits an outer one.
    fn count(
        &self,
        picks: impl Iterator<Item = usize>,
        region: Span,
        counter: &mut IntervalCounter,
    ) {
        let ((low, high), all, mut after) = (self.orient(region), self.outer.all(), 0);
        let (mut inner, mut outer) = (self.inner.cursor(), self.outer.cursor());
        let mut reach = self.reach().cursor();
        for inner in picks.map(|index| inner.get(index)) {
            let starts_in_time = |outer: Span| outer.0 <= inner.0.saturating_add(high);
            after = outer.partition_point(all.clone(), after, starts_in_time);
            let reaching = |&index: &usize| reach.get(index) >= inner.1.saturating_add(low);
            let near = (0..after).rev().take(NEIGHBOURS).take_while(reaching);
            let offsets = near.map(|index| self.offsets(outer.get(index), inner));
            counter.add(offsets.map(|(low, high)| (low.max(region.0), high.min(region.1))));
        }
    }

    fn forget(&self) {
        self.outer.forget();
        self.inner.forget();
        self.reach.get().into_iter().for_each(List::forget);
    }
}

/// Counts, for each offset, the events that accept it.
#[derive(Default)]
pub(super) struct IntervalCounter {
    /// How many intervals start at an offset, and how many end there. Most repeat a recent one.
    recent: HashMap<Time, [u32; 2]>,
    earlier: List<(Time, [u32; 2])>,
    scratch: Vec<Span>,
}

impl IntervalCounter {
    const MOST_RECENT: usize = 50_000;

    /// Adds the offsets that one event accepts. Where its intervals overlap it still counts once.
    #[inline]
    pub(super) fn add(&mut self, intervals: impl Iterator<Item = Span>) {
        self.scratch.clear();
        self.scratch.extend(intervals.filter(|(low, high)| low <= high));
        self.scratch.sort_unstable();
        self.scratch.dedup_by(|next, joined| {
            let overlaps = next.0 <= joined.1;
            joined.1 = if overlaps { joined.1.max(next.1) } else { joined.1 };
            overlaps
        });
        for &(low, high) in &self.scratch {
            self.recent.entry(low).or_default()[0] += 1;
            self.recent.entry(high).or_default()[1] += 1;
            if self.recent.len() > Self::MOST_RECENT {
                self.earlier.extend(self.recent.drain());
            }
        }
    }

    /// The local maxima that most events accept, best first.
    pub(super) fn peaks(mut self, count: usize) -> Vec<Fit> {
        self.earlier.extend(self.recent);
        self.earlier.sort_by_key(|edge| edge.0);
        let (mut peaks, mut support, mut rising) = (Vec::<Fit>::new(), 0, None);
        let mut edges = self.earlier.iter().peekable();
        while let Some((offset, [mut starts, mut ends])) = edges.next() {
            while let Some((_, more)) = edges.next_if(|edge| edge.0 == offset) {
                (starts, ends) = (starts + more[0], ends + more[1]);
            }
            support += starts as usize;
            rising = (starts > 0).then_some(offset).or(rising);
            if let Some(low) = rising.take_if(|_| ends > 0) {
                let place = peaks.partition_point(|peak| peak.support >= support);
                peaks.insert(place, Fit { low, high: offset, support });
                peaks.truncate(count);
            }
            support -= ends as usize;
        }
        peaks
    }
}

/// The offsets that all events accept, if every set has a fit and there are any.
pub(super) fn common(mut fits: impl Iterator<Item = Option<Fit>>) -> Option<Fit> {
    let all =
        fits.try_fold(Fit::ANY, |all, fit| Some(all.and(fit?)).filter(|it| it.low <= it.high));
    all.filter(|fit| fit.support > 0)
}

/// The offsets that most events accept; `None` if no event fits any bracket.
pub(super) fn fit(sets: &[Containment]) -> Option<Fit> {
    if let Some(fit) = common(sets.iter().map(Containment::in_order)) {
        return Some(fit);
    }
    let total: usize = sets.iter().map(|set| set.inner.len()).sum();
    let (stride, mut best) = (total.div_ceil(SCORING_SAMPLE_SIZE).max(1), None::<Fit>);
    let possible: usize = sets.iter().map(|set| set.inner.len().min(set.outer.len())).sum();
    for (samples, most) in SAMPLING_ROUNDS {
        let scored = candidates(sets, samples, most)
            .into_iter()
            .filter_map(|peak| refine(sets, peak, stride));
        best =
            best.into_iter().chain(scored).reduce(|a, b| if b.support > a.support { b } else { a });
        if best.is_some_and(|best| 10 * best.support * stride >= 9 * possible) {
            break;
        }
    }
    refine(sets, best?, 1)
}

/// Near either end of a set an event has few possible brackets, however many were lost.
fn candidates(sets: &[Containment], samples: usize, most: usize) -> Vec<Fit> {
    let mut largest: Vec<&Containment> = sets.iter().filter(|set| !set.inner.is_empty()).collect();
    largest.sort_by_key(|set| std::cmp::Reverse(set.inner.len()));
    largest.truncate(samples);
    let mut counter = IntervalCounter::default();
    for set in &largest {
        let (len, each) = (set.inner.len(), (samples / largest.len() / 3).max(1));
        let picks =
            (0..each.min(len)).flat_map(|i| [i, len - 1 - i, (2 * i + 1) * len / (2 * each)]);
        let picks: std::collections::BTreeSet<usize> = picks.collect();
        for index in picks {
            counter.add(
                set.possible(index, most).map(|outer| set.offsets(outer, set.inner.get(index))),
            );
        }
    }
    counter.peaks(CANDIDATES)
}

/// Tries every `stride`-th event at the offsets around a candidate.
fn refine(sets: &[Containment], candidate: Fit, stride: usize) -> Option<Fit> {
    let margin = candidate.high.saturating_sub(candidate.low).saturating_add(MARGIN);
    let region = (
        candidate.low.saturating_sub(margin).max(-Time::MAX),
        candidate.high.saturating_add(margin),
    );
    let mut counter = IntervalCounter::default();
    let mut before = 0_usize;
    for set in sets {
        let first = before.next_multiple_of(stride) - before;
        set.count((first..set.inner.len()).step_by(stride), region, &mut counter);
        before += set.inner.len();
        set.forget();
    }
    counter.peaks(1).pop()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(brackets: &[Span], events: &[Span]) -> Containment {
        Containment::new(
            brackets.iter().copied().collect(),
            events.iter().copied().collect(),
            false,
        )
    }

    /// Brackets of uneven lengths, and events 10 ns inside them on a clock that is 5,000 ns behind.
    fn brackets_and_events() -> (Vec<Span>, Vec<Span>) {
        let brackets: Vec<Span> = (0..200).map(|i| (i * i * 90, i * i * 90 + 50 + i % 7)).collect();
        let events = brackets.iter().map(|(t0, t1)| (t0 + 10 - 5000, t1 - 10 - 5000)).collect();
        (brackets, events)
    }

    #[test]
    fn the_offset_is_bounded_by_the_brackets_whatever_is_lost() {
        let (brackets, events) = brackets_and_events();
        for stride in [1, 3] {
            let kept: Vec<Span> = events.iter().copied().step_by(stride).collect();
            let expected = Fit { low: 4990, high: 5010, support: kept.len() };
            assert_eq!(fit(&[set(&brackets, &kept)]), Some(expected));
        }
    }

    #[test]
    fn a_misplaced_event_does_not_move_the_offset() {
        let (brackets, mut events) = brackets_and_events();
        events[7] = (events[7].0 + 300, events[7].1 + 300);
        let expected = Fit { low: 4990, high: 5010, support: 199 };
        assert_eq!(fit(&[set(&brackets, &events)]), Some(expected));
    }
}
