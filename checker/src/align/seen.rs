//! The output's events that have a witnessed name, grouped like the ledger's lanes.

use std::ops::Range;

use bitcode::{Decode, Encode};
use tracewitness_profile::OwnEvents;
use tracewitness_spill::has_spilled;
use tracewitness_trace::collections::{Column, Cursor, IdVec, Interner, Layout, Sparse, id_vec};
use tracewitness_trace::{Event, EventId, LabelId, Span, TIME_LIMIT, Time, TrackId, id};

use super::scope::Scope;
use crate::subject::Subject;
use crate::truth::{EVENTS_FOR_A_THREAD, NameId};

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
    /// The extent of the events, if none is open or ends before it starts.
    regular_extent: Option<Span>,
    /// Adding the offset is all there is to do, because no time reaches its limit.
    is_plain: bool,
    /// The ledger's name, and the trace's thread unless the events are on a device.
    pub(crate) keys: Interner<GroupId, GroupKey>,
    /// A runtime may never end a thread's last implicit task, so an open one has no bound.
    encloses: IdVec<GroupId, bool>,
    layout: Layout<GroupId, SeenId>,
    pub(crate) by_name: IdVec<NameId, Vec<GroupId>>,
}

type GroupKey = (NameId, Option<TrackId>);

/// Finds the group of each event.
struct Grouper<'a, Find> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    renamed: Option<&'a Renamed>,
    find: Find,
    /// Most events repeat a label and a track from shortly before.
    recent: [Option<(LabelId, TrackId, GroupId)>; RECENT_GROUPS],
}

const RECENT_GROUPS: usize = 256;

impl<'a, Find: FnMut(GroupKey) -> Option<GroupId>> Grouper<'a, Find> {
    fn new(subject: &'a Subject<'a>, scope: &'a Scope, renamed: &'a Renamed, find: Find) -> Self {
        let renamed = Some(renamed).filter(|it| !it.is_empty());
        Self { subject, scope, renamed, find, recent: [None; RECENT_GROUPS] }
    }

    /// Visits those of some events that have a group.
    #[inline(always)]
    fn visit(mut self, ids: Range<EventId>, mut visit: impl FnMut(Member)) {
        self.subject.process.events.visit_range(
            ids,
            #[inline(always)]
            |id, &event| {
                if let Some(group) = self.group(id, &event) {
                    visit(Member { event, id, group });
                }
            },
        );
    }

    #[inline(always)]
    fn group(&mut self, id: EventId, event: &Event) -> Option<GroupId> {
        if let Some(name) = self.renamed.and_then(|renamed| renamed.get(id)) {
            return self.look_up(name?, event.track);
        }
        let slot = (usize::from(event.label) + 37 * usize::from(event.track)) % RECENT_GROUPS;
        match self.recent[slot] {
            Some((label, track, group)) if (label, track) == (event.label, event.track) => {
                Some(group)
            }
            _ => {
                let group = self.look_up(self.scope.names[event.label]?, event.track)?;
                Some(self.recent[slot].insert((event.label, event.track, group)).2)
            }
        }
    }

    #[inline(never)]
    fn look_up(&mut self, name: NameId, track: TrackId) -> Option<GroupId> {
        (self.find)((name, (!self.subject.truth.layer(name).is_on_device()).then_some(track)))
    }
}

/// Events of one group that follow each other in the trace.
#[derive(Clone, Copy)]
struct Tally {
    size: usize,
    /// End and start, which is their order.
    first: (Time, Time),
    last: (Time, Time),
    needs_sorting: bool,
}

impl Tally {
    #[inline(always)]
    fn of(event: &Event) -> Self {
        let order = (event.end, event.start);
        Self { size: 1, first: order, last: order, needs_sorting: event.open }
    }

    /// Takes in later events of a group, which is known or the next.
    #[inline(always)]
    fn add(tallies: &mut IdVec<GroupId, Self>, group: GroupId, later: Self) {
        let Some(tally) = tallies.get_mut(group) else { return tallies.push(later) };
        tally.needs_sorting |= later.needs_sorting || later.first < tally.last;
        (tally.size, tally.last) = (tally.size + later.size, later.last);
    }
}

/// A process's events, divided among threads.
fn shares(events: usize) -> Vec<Range<EventId>> {
    const MOST_THREADS: usize = 8;
    let threads = if has_spilled() { 1 } else { rayon::current_num_threads().min(MOST_THREADS) };
    let count = (events / EVENTS_FOR_A_THREAD).clamp(1, threads);
    let start = |share: usize| EventId::from(events * share / count);
    (0..count).map(|share| start(share)..start(share + 1)).collect()
}

impl Groups {
    pub(super) fn new(subject: &Subject<'_>, scope: &Scope, renamed: &Renamed) -> Self {
        let (truth, shares) = (subject.truth, shares(subject.process.events.len()));
        let counted: Vec<_> = subject
            .for_each(shares.len(), |share: usize| {
                let (mut keys, mut tallies) = (Interner::default(), IdVec::new());
                Grouper::new(subject, scope, renamed, |key| Some(keys.add(key))).visit(
                    shares[share].clone(),
                    #[inline(always)]
                    |it| Tally::add(&mut tallies, it.group, Tally::of(&it.event)),
                );
                (keys, tallies)
            })
            .collect();
        let (mut keys, mut tallies) = (Interner::<GroupId, GroupKey>::default(), IdVec::new());
        for (own_keys, own_tallies) in &counted {
            for (&key, &tally) in own_keys.values().zip(own_tallies) {
                Tally::add(&mut tallies, keys.add(key), tally);
            }
        }
        let sizes = Vec::from_iter(counted.into_iter().map(|(own_keys, own_tallies)| {
            let size = |key| own_keys.find(key).map_or(0, |group| own_tallies[group].size);
            keys.values().map(size).collect()
        }));
        let event = Event::new(0.into(), 0.into(), (0, 0));
        let blank = Member { event, id: 0.into(), group: 0.into() };
        let mut members = Column::dealt(&sizes, blank, |share, groups| {
            Grouper::new(subject, scope, renamed, |key| keys.find(&key)).visit(
                shares[share].clone(),
                #[inline(always)]
                |member| groups.put(member.group.into(), member),
            );
        });
        let layout: Layout<GroupId, SeenId> = Layout::new(tallies.iter().map(|tally| tally.size));
        let encloses = keys.values().map(|key| truth.lanes[truth.lanes_by_name[key.0][0]].encloses);
        let encloses: IdVec<GroupId, bool> = encloses.collect();
        let mut by_name: IdVec<NameId, Vec<GroupId>> = id_vec![Vec::new(); truth.names.count()];
        for (group, &(name, _)) in keys.iter() {
            by_name[name].push(group);
            let end = |e: &Event| if e.open && encloses[group] { TIME_LIMIT } else { e.end };
            if tallies[group].needs_sorting {
                members.sort_range_by_key(layout.range(group), |m| (end(&m.event), m.event.start));
            }
        }
        let regular_extent =
            subject.process.extent().filter(|_| subject.process.irregular().next().is_none());
        let (offset, moved, is_plain) = (0, None, false);
        let mut groups = Self {
            members,
            offset,
            moved,
            regular_extent,
            is_plain,
            keys,
            encloses,
            layout,
            by_name,
        };
        groups.shift(0);
        groups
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
        let (start, end) = match moved {
            Some(span) => span,
            None if self.is_plain => (event.start + self.offset, event.end + self.offset),
            None => self.shifted(&event, group, |_| self.offset),
        };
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
        let is_within = |time: Time| (-TIME_LIMIT..TIME_LIMIT).contains(&time);
        let stays_within =
            |time: Time| is_within(time) && is_within(time.saturating_add(self.offset));
        self.is_plain =
            self.regular_extent.is_some_and(|(from, to)| stays_within(from) && stays_within(to));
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
