//! Cutting the events around a fault out of the ledger and the trace, for a timeline.

use tracewitness_report::timeline::{Axis, Bar, Mark, Row, Timeline};
use tracewitness_trace::collections::{HashSet, IndexMap};
use tracewitness_trace::{Span, Time, TrackId};

use crate::align::{Aligned, Fate, Matched, SeenId};
use crate::subject::Subject;
use crate::truth::{EntryId, NameId, ThreadId};

/// The window is as wide as this many of a thread's events.
const NEIGHBOURS: usize = 16;
const MOST_BARS: usize = 60;
const MOST_TRACE_ROWS: usize = 4;

/// An event that is at fault.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Culprit {
    /// One that the ledger has.
    Entry(EntryId),
    /// One that only the trace has.
    Seen(SeenId),
}

/// The neighbourhood of the first culprit, in which all of them are marked.
pub(super) fn around(subject: &Subject<'_>, aligned: &Aligned, culprits: &[Culprit]) -> Timeline {
    let Subject { truth, process, .. } = *subject;
    let seen = |id: SeenId| aligned.groups.get(id);
    let (thread, focus) = match culprits[0] {
        Culprit::Entry(id) => (Some(truth.lane_of(id).thread), truth.entries.get(id).bracket()),
        Culprit::Seen(id) => (thread_of_group(subject, aligned, id), seen(id).span()),
    };
    let lanes = truth.lanes.iter().filter(|(_, lane)| Some(lane.thread) == thread);
    let entries = lanes.flat_map(|(id, _)| aligned.lane(truth, id));
    let entries = entries.filter(|it| it.fate != Fate::OutOfScope);
    let distance = |it: &Matched| (it.entry.t0.abs_diff(focus.0), it.id);
    let starts = least(entries.clone(), NEIGHBOURS, distance).into_iter().map(|it| it.entry.t0);
    let window = window(focus, starts);
    let in_window = |(start, end): Span| start.min(end) <= window.1 && window.0 <= start.max(end);
    let entries = least(entries.filter(|it| in_window(it.entry.bracket())), MOST_BARS, distance);

    let origin = truth.span().map_or(0, |span| span.0);
    let bar = |name: NameId, (start, end): Span, mark| {
        Bar::new(truth.name(name).1, (start - origin, end - origin), mark)
    };
    let culprits: HashSet<Culprit> = culprits.iter().copied().collect();
    let mut ledger = Vec::new();
    let mut events: Vec<(SeenId, Mark)> = Vec::new();
    for Matched { id, entry, fate, partner } in entries {
        let mark = match fate {
            Fate::Missing => Mark::Lost,
            Fate::Exact if !culprits.contains(&Culprit::Entry(id)) => Mark::Right,
            _ => Mark::Wrong,
        };
        ledger.push(bar(truth.lanes[entry.lane].name, entry.bracket(), mark));
        events.extend(partner.map(|partner| (partner, mark)));
    }
    let invented = culprits.iter().filter_map(|culprit| match *culprit {
        Culprit::Seen(index) if in_window(seen(index).span()) => Some(index),
        _ => None,
    });
    let invented = least(invented, MOST_BARS, |&id| (seen(id).start.abs_diff(focus.0), id));
    events.extend(invented.into_iter().map(|index| (index, Mark::Invented)));

    let mut trace: IndexMap<TrackId, Vec<Bar>> = IndexMap::default();
    for (seen, mark) in events.into_iter().map(|(id, mark)| (seen(id), mark)) {
        let bar = bar(aligned.groups.name_of(&seen), seen.span(), mark);
        trace.entry(seen.event.track).or_default().push(bar);
    }
    let label = match thread.flatten() {
        Some(thread) => format!("ledger, thread {}", truth.threads[thread]),
        None => "ledger".to_owned(),
    };
    let mut rows = vec![Row { label, bars: ledger }];
    rows.extend(trace.into_iter().take(MOST_TRACE_ROWS).map(|(track, bars)| {
        let label = process.tracks[track]
            .tid()
            .map_or("trace".to_owned(), |tid| format!("trace, thread {tid}"));
        Row { label, bars }
    }));
    if rows.len() == 1 {
        rows.push(Row { label: "trace".to_owned(), bars: Vec::new() });
    }
    let window = (window.0 - origin, window.1 - origin);
    Timeline { axis: Axis::Nanoseconds, window, rows, spread: Vec::new() }
}

/// The ledger's thread that the other events of a seen event's name and thread were matched on.
fn thread_of_group(
    subject: &Subject<'_>,
    aligned: &Aligned,
    index: SeenId,
) -> Option<Option<ThreadId>> {
    let group = aligned.groups.range(aligned.groups.get(index).group);
    let entry =
        aligned.matching.partners.iter().position(|p| p.is_some_and(|p| group.contains(&p)))?;
    Some(subject.truth.lane_of(entry.into()).thread)
}

/// At most `count` of the items, those with the least keys first.
fn least<T, K: Ord>(items: impl Iterator<Item = T>, count: usize, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut best: Vec<T> = Vec::new();
    for item in items {
        if best.len() == 4 * count {
            best.select_nth_unstable_by_key(count, &key);
            best.truncate(count);
        }
        best.push(item);
    }
    best.sort_by_key(key);
    best.truncate(count);
    best
}

/// Holds the focus and its neighbours' starts, less those so far off that the focus would vanish.
fn window((start, end): Span, neighbours: impl Iterator<Item = Time>) -> Span {
    let own = (start.min(end), start.max(end));
    let (mut window, mut taken) = (own, 0);
    for time in neighbours {
        let wider = (window.0.min(time), window.1.max(time));
        if taken >= 4 && (wider.1 - wider.0) / 4 > window.1 - window.0 {
            break;
        }
        (window, taken) = (wider, taken + 1);
    }
    let margin = ((window.1 - window.0) / 12).max(10);
    (window.0 - margin, window.1 + margin)
}
