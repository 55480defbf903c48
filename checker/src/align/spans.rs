//! Pairing two lists of spans: by containment, or by nearness.

use std::collections::BTreeSet;

use tracewitness_trace::collections::Id;
use tracewitness_trace::{Span, Time};

/// Spans, each with the id of what it belongs to, in order of their ends.
pub(crate) fn by_end<I>(items: impl IntoIterator<Item = (Span, I)>) -> Vec<(Span, I)> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_by_key(|&((start, end), _)| (end, start));
    items
}

/// Pairs as many inner spans as possible with outer ones that contain them. Both come in order of
/// their ends.
///
/// Each outer span takes, of those that end in time, the one that starts earliest within it. That
/// leaves the later ones, which more of the remaining outer spans can take.
pub(crate) fn contain<O: Id, I: Id>(
    outer: &[(Span, O)],
    inner: &[(Span, I)],
    tolerance: Time,
    mut pair: impl FnMut(O, I),
) {
    let (mut waiting, mut latest_waiting) = (BTreeSet::new(), Time::MIN);
    let mut inner = inner.iter().peekable();
    for &((from, to), outer_id) in outer {
        let (from, to) = (from - tolerance, to + tolerance);
        while let Some(&((start, _), id)) = inner.next_if(|((_, end), _)| *end <= to) {
            let alone = latest_waiting < from && inner.peek().is_none_or(|((_, end), _)| *end > to);
            if alone && start >= from {
                pair(outer_id, id);
            } else {
                waiting.insert((start, id));
                latest_waiting = latest_waiting.max(start);
            }
        }
        if latest_waiting >= from
            && let Some(&found) = waiting.range((from, I::from(0))..).next()
        {
            waiting.remove(&found);
            latest_waiting = waiting.last().map_or(Time::MIN, |last| last.0);
            pair(outer_id, found.1);
        }
    }
}

/// Gives each of `few` the nearest of `many` that keeps both in order.
pub(super) fn nearest<F: Id, M: Id>(
    few: &[(Span, F)],
    many: &[(Span, M)],
    mut pair: impl FnMut(F, M),
) {
    let distance = |a: Span, b: Span| a.0.abs_diff(b.0).min(a.1.abs_diff(b.1));
    let mut next = 0;
    for (position, &(span, id)) in few.iter().enumerate() {
        let last = many.len() - (few.len() - position);
        while next < last && distance(span, many[next + 1].0) < distance(span, many[next].0) {
            next += 1;
        }
        pair(id, many[next].1);
        next += 1;
    }
}

#[cfg(test)]
mod tests {
    use tracewitness_trace::EventId;

    use super::*;

    fn items(spans: &[Span]) -> Vec<(Span, EventId)> {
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
    fn nearness_keeps_the_order() {
        let (few, many) =
            (items(&[(98, 99), (101, 102)]), items(&[(0, 1), (100, 101), (500, 501)]));
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        nearest(&few, &many, |few, many| pairs.push((few.into(), many.into())));
        assert_eq!(pairs, [(0, 1), (1, 2)]);
    }
}
