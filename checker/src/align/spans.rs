//! Pairing two lists of spans: by containment, or by nearness.

use std::collections::BTreeSet;

use tracewitness_trace::collections::{Item, List};
use tracewitness_trace::{Span, Time};

/// How many outer spans pass before the inner ones that nobody can take any more are dropped.
const BLOCK: usize = 4096;

/// Spans, each with the id of what it belongs to, in order of their ends.
#[inline]
pub(crate) fn by_end<I: Item>(items: impl IntoIterator<Item = (Span, I)>) -> List<(Span, I)> {
    let key = |&((start, end), _): &(Span, I)| (end, start);
    let (mut list, mut latest, mut is_in_order) = (List::default(), (Time::MIN, Time::MIN), true);
    items.into_iter().for_each(|item| {
        is_in_order &= std::mem::replace(&mut latest, key(&item)) <= key(&item);
        list.push(item);
    });
    if !is_in_order {
        list.sort_by_key(key);
    }
    list
}

/// Pairs as many inner spans as possible with outer ones that contain them. Both come in order of
/// their ends.
///
/// Each outer span takes, of those that end in time, the one that starts earliest within it. That
/// leaves the later ones, which more of the remaining outer spans can take.
pub(crate) fn contain<O: Copy, I: Copy + Ord>(
    outer: impl IntoIterator<Item = (Span, O)> + Clone,
    inner: impl IntoIterator<Item = (Span, I)>,
    tolerance: Time,
    mut pair: impl FnMut(O, I),
) {
    let (mut waiting, mut latest_waiting) = (BTreeSet::new(), Time::MIN);
    let (mut inner, mut floors, mut floor) = (inner.into_iter().peekable(), None, Time::MIN);
    for (index, ((from, to), outer_id)) in outer.clone().into_iter().enumerate() {
        let (from, to) = (from - tolerance, to + tolerance);
        while let Some(((start, _), id)) = inner.next_if(|((_, end), _)| *end <= to) {
            let alone = latest_waiting < from && inner.peek().is_none_or(|((_, end), _)| *end > to);
            if alone && start >= from {
                pair(outer_id, id);
            } else if start >= floor {
                waiting.insert((start, Some(id)));
                latest_waiting = latest_waiting.max(start);
            }
            if waiting.len() > BLOCK {
                let floors: &Vec<Time> =
                    floors.get_or_insert_with(|| earliest_starts(outer.clone()));
                floor = floors[index / BLOCK] - tolerance;
                while waiting.first().is_some_and(|first| first.0 < floor) {
                    waiting.pop_first();
                }
            }
        }
        if latest_waiting >= from
            && let Some(&found @ (_, Some(id))) = waiting.range((from, None)..).next()
        {
            waiting.remove(&found);
            latest_waiting = waiting.last().map_or(Time::MIN, |last| last.0);
            pair(outer_id, id);
        }
    }
}

/// For each block of spans, the earliest start in it and in all later ones.
fn earliest_starts<I>(spans: impl IntoIterator<Item = (Span, I)>) -> Vec<Time> {
    let mut starts = Vec::new();
    for (index, ((start, _), _)) in spans.into_iter().enumerate() {
        starts.resize(index / BLOCK + 1, start);
        starts[index / BLOCK] = start.min(starts[index / BLOCK]);
    }
    (1..starts.len()).rev().for_each(|next| starts[next - 1] = starts[next - 1].min(starts[next]));
    starts
}

/// Gives each of `few` the nearest of `many` that keeps both in order.
pub(super) fn nearest<F: Item, M: Item>(
    few: &List<(Span, F)>,
    many: &List<(Span, M)>,
    mut pair: impl FnMut(F, M),
) {
    let distance = |a: Span, b: Span| a.0.abs_diff(b.0).min(a.1.abs_diff(b.1));
    let (mut spare, mut many) = (many.len() - few.len(), many.iter().peekable());
    for (span, id) in few {
        let Some(mut best) = many.next() else { return };
        while let Some(next) =
            many.next_if(|n| spare > 0 && distance(span, n.0) < distance(span, best.0))
        {
            (best, spare) = (next, spare - 1);
        }
        pair(id, best.1);
    }
}

#[cfg(test)]
mod tests {
    use tracewitness_trace::EventId;

    use super::*;

    fn items(spans: &[Span]) -> List<(Span, EventId)> {
        by_end(spans.iter().enumerate().map(|(index, &span)| (span, index.into())))
    }

    #[test]
    fn overlapping_brackets_each_get_an_event_if_there_is_a_way() {
        let (outer, inner) =
            (items(&[(0, 50), (20, 60), (70, 80)]), items(&[(30, 40), (10, 45), (65, 75)]));
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        contain(&outer, &inner, 0, |outer, inner| pairs.push((outer.into(), inner.into())));
        assert_eq!(pairs, [(0, 1), (1, 0)]);
    }

    #[test]
    fn a_span_waits_for_its_outer_one_however_many_come_between() {
        let times = (1..=3 * BLOCK as Time).map(|step| 100 * step);
        let mut outer: Vec<Span> = times.clone().map(|at| (at, at + 10)).collect();
        let inner: Vec<Span> = times.map(|at| (at + 20, at + 30)).collect();
        outer.push((inner[BLOCK].0, Time::from(i32::MAX)));
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        contain(&items(&outer), &items(&inner), 0, |o, i| pairs.push((o.into(), i.into())));
        assert_eq!(pairs, [(3 * BLOCK, BLOCK)]);
    }

    #[test]
    fn nearness_keeps_the_order() {
        let (few, many) =
            (items(&[(98, 99), (101, 102)]), items(&[(0, 1), (100, 101), (500, 501)]));
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        nearest(&few, &many, |few, many| pairs.push((few.into(), many.into())));
        assert_eq!(pairs, [(0, 1), (1, 2)]);
    }
}
