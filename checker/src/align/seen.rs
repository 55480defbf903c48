//! The output's events that have a witnessed name, grouped like the ledger's lanes.

use std::ops::Range;

use bitcode::{Decode, Encode};
use tracewitness_profile::OwnEvents;
use tracewitness_trace::collections::{
    Column, Cursor, IdVec, Interner, Layout, Scatter, Sparse, id_vec,
};
use tracewitness_trace::{Event, EventId, LabelId, Span, TIME_LIMIT, Time, TrackId, id};

use super::scope::Scope;
use crate::subject::Subject;
use crate::truth::NameId;

id! {
    /// A [`Seen`] event.
    pub(crate) struct SeenId
}

id! {
    /// The seen events of one name on one thread.
    pub(crate) struct GroupId
}

/// Events that go by another name than their label gives them, or by none.
pub(super) type Renamed = Sparse<EventId, Option<NameId>>;

/// An event of the trace that may be one of the ledger's.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    /// On the ledger's clock, once the clocks are aligned.
    pub(crate) start: Time,
    pub(crate) end: Time,
    /// As the trace has it.
    pub(crate) event: Event,
    pub(crate) id: EventId,
    pub(crate) group: GroupId,
}

impl Seen {
    #[inline]
    pub(crate) fn span(&self) -> Span {
        (self.start, self.end)
    }
}

#[derive(Clone, Copy, Encode, Decode)]
struct Member {
    event: Event,
    id: EventId,
    group: GroupId,
}

pub(crate) struct Groups {
    /// Group by group, each in order of `end`.
    members: Column<SeenId, Member>,
    /// What is added to all times, unless each member has its own span in `moved`.
    offset: Time,
    moved: Option<Column<SeenId, Span>>,
    /// The ledger's name, and the trace's thread unless the events are on a device.
    pub(crate) keys: Interner<GroupId, (NameId, Option<TrackId>)>,
    /// A runtime may never end a thread's last implicit task, so an open one has no bound.
    encloses: IdVec<GroupId, bool>,
    layout: Layout<GroupId, SeenId>,
    pub(crate) by_name: IdVec<NameId, Vec<GroupId>>,
}

/// Finds the group of each event.
struct Grouper<'a> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    renamed: Option<&'a Renamed>,
    keys: Interner<GroupId, (NameId, Option<TrackId>)>,
    /// Most events repeat a label and a track from shortly before.
    recent: [Option<(LabelId, TrackId, GroupId)>; RECENT_GROUPS],
}

const RECENT_GROUPS: usize = 256;

impl Grouper<'_> {
    #[inline(always)]
    fn group(&mut self, id: EventId, event: &Event) -> Option<GroupId> {
        if let Some(name) = self.renamed.and_then(|renamed| renamed.get(id)) {
            return name.map(|name| self.find(name, event.track));
        }
        let slot = (usize::from(event.label) + 37 * usize::from(event.track)) % RECENT_GROUPS;
        match self.recent[slot] {
            Some((label, track, group)) if (label, track) == (event.label, event.track) => {
                Some(group)
            }
            _ => {
                let group = self.find(self.scope.names[event.label]?, event.track);
                Some(self.recent[slot].insert((event.label, event.track, group)).2)
            }
        }
    }

    #[inline(never)]
    fn find(&mut self, name: NameId, track: TrackId) -> GroupId {
        self.keys.add((name, (!self.subject.truth.layer(name).is_on_device()).then_some(track)))
    }
}

impl Groups {
    pub(super) fn new(subject: &Subject<'_>, scope: &Scope, renamed: &Renamed) -> Self {
        let Subject { process, truth, .. } = *subject;
        let (renamed, keys) = (Some(renamed).filter(|it| !it.is_empty()), Interner::default());
        let mut grouper = Grouper { subject, scope, renamed, keys, recent: [None; RECENT_GROUPS] };
        // Each group's size, its latest event, and whether it may need sorting.
        let mut counts: IdVec<GroupId, (usize, Span, bool)> = IdVec::new();
        process.events.visit(
            #[inline(always)]
            |id, event| {
                let Some(group) = grouper.group(id, event) else { return };
                if counts.next_key() == group {
                    counts.push((0, (Time::MIN, Time::MIN), false));
                }
                let ((size, latest, is_mixed), own) = (counts[group], (event.end, event.start));
                counts[group] = (size + 1, own, is_mixed || own < latest || event.open);
            },
        );
        let layout: Layout<GroupId, SeenId> = Layout::new(counts.iter().map(|count| count.0));
        let event = Event::new(0.into(), 0.into(), (0, 0));
        let blank = Member { event, id: 0.into(), group: 0.into() };
        let (mut members, mut place) =
            (Scatter::new(layout.total(), blank, counts.len()), layout.cursor());
        process.events.visit(
            #[inline(always)]
            |id, &event| {
                let Some(group) = grouper.group(id, &event) else { return };
                members.put(place(group), Member { event, id, group });
            },
        );
        let (mut members, keys) = (members.finish(), grouper.keys);
        let encloses = keys.values().map(|key| truth.lanes[truth.lanes_by_name[key.0][0]].encloses);
        let encloses: IdVec<GroupId, bool> = encloses.collect();
        let mut by_name: IdVec<NameId, Vec<GroupId>> = id_vec![Vec::new(); truth.names.count()];
        for (group, &(name, _)) in keys.iter() {
            by_name[name].push(group);
            let end = |e: &Event| if e.open && encloses[group] { TIME_LIMIT } else { e.end };
            if counts[group].2 {
                members.sort_range_by_key(layout.range(group), |m| (end(&m.event), m.event.start));
            }
        }
        Self { members, offset: 0, moved: None, keys, encloses, layout, by_name }
    }

    /// The number of events in all groups.
    pub(super) fn total(&self) -> usize {
        self.layout.total()
    }

    #[inline(always)]
    pub(crate) fn get(&self, id: SeenId) -> Seen {
        self.seen(self.members.get(id), self.moved.as_ref().map(|moved| moved.get(id)))
    }

    #[inline(always)]
    fn seen(&self, Member { event, id, group }: Member, moved: Option<Span>) -> Seen {
        let (start, end) = moved.unwrap_or_else(|| self.shifted(&event, group, |_| self.offset));
        Seen { start, end, event, id, group }
    }

    #[inline(always)]
    fn shifted(&self, event: &Event, group: GroupId, offset: impl Fn(Time) -> Time) -> Span {
        let moved = |at: Time| at.saturating_add(offset(at)).clamp(-TIME_LIMIT, TIME_LIMIT);
        let is_endless = event.end == TIME_LIMIT || event.open && self.encloses[group];
        (moved(event.start), if is_endless { TIME_LIMIT } else { moved(event.end) })
    }

    /// The ids of a group's events.
    #[inline]
    pub(crate) fn range(&self, group: GroupId) -> Range<SeenId> {
        self.layout.range(group)
    }

    pub(crate) fn size(&self, group: GroupId) -> usize {
        self.layout.items(group).len()
    }

    /// A group's events.
    #[inline]
    pub(crate) fn members(&self, group: GroupId) -> impl Iterator<Item = (SeenId, Seen)> + Clone {
        let first = usize::from(self.range(group).start);
        let mut moved = self.moved.as_ref().map(|moved| moved.range(self.range(group)));
        self.members.range(self.range(group)).enumerate().map(move |(at, member)| {
            ((first + at).into(), self.seen(member, moved.as_mut().and_then(Iterator::next)))
        })
    }

    #[inline]
    pub(crate) fn cursor(&self) -> SeenCursor<'_> {
        let (members, moved) = (self.members.cursor(), self.moved.as_ref().map(Column::cursor));
        SeenCursor { groups: self, members, moved }
    }

    pub(crate) fn name_of(&self, seen: &Seen) -> NameId {
        self.keys[seen.group].0
    }

    /// Moves all times by a further offset.
    pub(super) fn shift(&mut self, offset: Time) {
        self.offset = self.offset.saturating_add(offset);
    }

    /// Moves each time by an offset of its own, which must keep their order.
    pub(super) fn shift_each(&mut self, offset: impl Fn(Time) -> Time) {
        let moved = self.members.iter().map(|it| self.shifted(&it.event, it.group, &offset));
        self.moved = Some(moved.collect());
    }
}

/// For a loop that gets many events.
pub(crate) struct SeenCursor<'a> {
    groups: &'a Groups,
    members: Cursor<'a, SeenId, Member>,
    moved: Option<Cursor<'a, SeenId, Span>>,
}

impl SeenCursor<'_> {
    /// As the trace has it.
    #[inline(always)]
    pub(crate) fn event(&mut self, id: SeenId) -> Event {
        self.members.get(id).event
    }

    #[inline(always)]
    pub(crate) fn get(&mut self, id: SeenId) -> Seen {
        self.groups.seen(self.members.get(id), self.moved.as_mut().map(|moved| moved.get(id)))
    }
}

/// The profiler's own events that open a layer. They are set aside before the matching, because
/// OpenMP's initial task contains every implicit task of its thread, and could pass for a lost one.
pub(super) fn openers(subject: &Subject<'_>, scope: &Scope) -> impl Iterator<Item = EventId> {
    let Subject { process, truth, .. } = *subject;
    let names = truth.names.ids().filter(|&name| scope.own_events[name] == Some(OwnEvents::First));
    names.filter_map(move |own_name| {
        let named = process
            .events
            .enumerated()
            .filter_map(|(id, e)| Some((e.start, id, scope.names[e.label]?)));
        let (_, first, name) =
            named.filter(|&(.., name)| truth.layer(name) == truth.layer(own_name)).min()?;
        (name == own_name).then_some(first)
    })
}
