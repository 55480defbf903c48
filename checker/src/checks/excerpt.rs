//! Cutting the events around a fault out of the ledger and the trace, for a timeline.

use tracewitness_report::timeline::{Axis, Bar, Mark, Row, Timeline};
use tracewitness_trace::collections::{HashSet, Id, IndexMap};
use tracewitness_trace::{Span, Time, TrackId};

use crate::align::{Aligned, Fate, SeenId};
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
    let (seen, matching) = (&aligned.groups.seen, &aligned.matching);
    let bracket = |entry: EntryId| truth.entries[entry].bracket();
    let (thread, focus) = match culprits[0] {
        Culprit::Entry(entry) => (Some(truth.lane_of(entry).thread), bracket(entry)),
        Culprit::Seen(index) => (thread_of_group(subject, aligned, index), seen[index].span()),
    };
    let lanes = truth.lanes.iter().filter(|(_, lane)| Some(lane.thread) == thread);
    let mut entries: Vec<EntryId> = lanes.flat_map(|(id, _)| truth.in_lane(id)).collect();
    entries.retain(|&entry| matching.fates[entry] != Fate::OutOfScope);
    let starts = nearest(entries.clone(), NEIGHBOURS, focus.0, bracket).into_iter().map(bracket);
    let window = window(focus, starts.map(|bracket| bracket.0));
    let in_window = |(start, end): Span| start.min(end) <= window.1 && window.0 <= start.max(end);
    entries.retain(|&entry| in_window(bracket(entry)));
    let entries = nearest(entries, MOST_BARS, focus.0, bracket);

    let origin = truth.span().map_or(0, |span| span.0);
    let bar = |name: NameId, (start, end): Span, mark| {
        Bar::new(truth.name(name).1, (start - origin, end - origin), mark)
    };
    let culprits: HashSet<Culprit> = culprits.iter().copied().collect();
    let mut ledger = Vec::new();
    let mut events: Vec<(SeenId, Mark)> = Vec::new();
    for entry in entries {
        let mark = match matching.fates[entry] {
            Fate::Missing => Mark::Lost,
            Fate::Exact if !culprits.contains(&Culprit::Entry(entry)) => Mark::Right,
            _ => Mark::Wrong,
        };
        ledger.push(bar(truth.lane_of(entry).name, bracket(entry), mark));
        events.extend(matching.partners[entry].map(|partner| (partner, mark)));
    }
    let invented = culprits.iter().filter_map(|culprit| match *culprit {
        Culprit::Seen(index) if in_window(seen[index].span()) => Some(index),
        _ => None,
    });
    let invented = nearest(invented.collect(), MOST_BARS, focus.0, |index| seen[index].span());
    events.extend(invented.into_iter().map(|index| (index, Mark::Invented)));

    let mut trace: IndexMap<TrackId, Vec<Bar>> = IndexMap::default();
    for (index, mark) in events {
        let name = aligned.groups.name_of(index);
        trace.entry(process.events[seen[index].event].track).or_default().push(bar(
            name,
            seen[index].span(),
            mark,
        ));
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
    let group = aligned.groups.range(aligned.groups.seen[index].group);
    let entry =
        aligned.matching.partners.iter().position(|p| p.is_some_and(|p| group.contains(&p)))?;
    Some(subject.truth.lane_of(entry.into()).thread)
}

/// At most `count` of the items, those that start nearest to a time first.
fn nearest<I: Id>(mut items: Vec<I>, count: usize, time: Time, span: impl Fn(I) -> Span) -> Vec<I> {
    let distance = |&item: &I| (span(item).0.abs_diff(time), item);
    if items.len() > count {
        items.select_nth_unstable_by_key(count, distance);
        items.truncate(count);
    }
    items.sort_by_key(distance);
    items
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
