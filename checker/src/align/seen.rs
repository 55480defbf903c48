//! The output's events that have a witnessed name, grouped like the ledger's lanes.

use std::ops::Range;

use tracewitness_profile::OwnEvents;
use tracewitness_trace::collections::{HashMap, IdVec, Interner, Layout, id_vec};
use tracewitness_trace::{EventId, LabelId, Span, TIME_LIMIT, Time, TrackId, id, time};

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
pub(super) type Renamed = HashMap<EventId, Option<NameId>>;

/// An event of the trace that may be one of the ledger's.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    /// On the ledger's clock, once the clocks are aligned.
    pub(crate) start: Time,
    pub(crate) end: Time,
    pub(crate) event: EventId,
    pub(crate) group: GroupId,
}

impl Seen {
    #[inline]
    pub(crate) fn span(&self) -> Span {
        (self.start, self.end)
    }
}

pub(crate) struct Groups {
    /// Group by group, each in order of `end`.
    pub(crate) seen: IdVec<SeenId, Seen>,
    /// The ledger's name, and the trace's thread unless the events are on a device.
    pub(crate) keys: Interner<GroupId, (NameId, Option<TrackId>)>,
    layout: Layout<GroupId, SeenId>,
    pub(crate) by_name: IdVec<NameId, Vec<GroupId>>,
}

impl Groups {
    pub(super) fn new(subject: &Subject<'_>, scope: &Scope, renamed: &Renamed) -> Self {
        let Subject { process, truth, .. } = *subject;
        let mut keys = Interner::default();
        let mut group_of = |name: NameId, track| {
            keys.add((name, (!truth.layer(name).is_on_device()).then_some(track)))
        };
        // A label's latest track and group: most events repeat them.
        let mut recent: IdVec<LabelId, Option<(TrackId, GroupId)>> =
            id_vec![None; scope.names.len()];
        let groups = process.events.iter_enumerated().map(|(id, event)| {
            if let Some(name) = renamed.get(&id) {
                return name.map(|name| group_of(name, event.track));
            }
            let name = scope.names[event.label]?;
            Some(match recent[event.label] {
                Some((track, group)) if track == event.track => group,
                _ => recent[event.label].insert((event.track, group_of(name, event.track))).1,
            })
        });
        let groups: Vec<Option<GroupId>> = groups.collect();
        let layout: Layout<GroupId, SeenId> =
            Layout::new(keys.count(), groups.iter().copied().flatten());
        let blank = Seen { start: 0, end: 0, event: 0.into(), group: 0.into() };
        let (mut seen, mut next_place) = (id_vec![blank; layout.total()], layout.cursor());
        for ((id, event), group) in process.events.iter_enumerated().zip(groups) {
            let Some(group) = group else { continue };
            let encloses = || truth.lanes[truth.lanes_by_name[keys[group].0][0]].encloses;
            // A runtime may never end a thread's last implicit task.
            let end = if event.open && encloses() { TIME_LIMIT } else { event.end };
            seen[next_place(group)] = Seen { start: event.start, end, event: id, group };
        }
        let mut by_name: IdVec<NameId, Vec<GroupId>> = id_vec![Vec::new(); truth.names.count()];
        for (group, &(name, _)) in keys.iter() {
            by_name[name].push(group);
            seen[layout.range(group)].raw.sort_by_key(|seen: &Seen| (seen.end, seen.start));
        }
        Self { seen, keys, layout, by_name }
    }

    /// A group's part of `seen`.
    #[inline]
    pub(crate) fn range(&self, group: GroupId) -> Range<SeenId> {
        self.layout.range(group)
    }

    #[inline]
    pub(crate) fn members(
        &self,
        group: GroupId,
    ) -> impl ExactSizeIterator<Item = SeenId> + Clone + use<> {
        self.layout.items(group)
    }

    pub(crate) fn name_of(&self, seen: SeenId) -> NameId {
        self.keys[self.seen[seen].group].0
    }

    /// Moves all times by an offset, which must keep their order.
    pub(super) fn shift(&mut self, offset: impl Fn(Time) -> Time) {
        let moved = |at: Time| time(i128::from(at) + i128::from(offset(at)));
        for seen in &mut self.seen {
            let end = if seen.end == TIME_LIMIT { TIME_LIMIT } else { moved(seen.end) };
            (seen.start, seen.end) = (moved(seen.start), end);
        }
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
            .iter_enumerated()
            .filter_map(|(id, e)| Some((e.start, id, scope.names[e.label]?)));
        let (_, first, name) =
            named.filter(|&(.., name)| truth.layer(name) == truth.layer(own_name)).min()?;
        (name == own_name).then_some(first)
    })
}
