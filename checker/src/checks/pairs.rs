//! The ledger's events with their partners, and all that is worked out once for every name. The
//! check of each property starts from this.

use tracewitness_report::{Property, Reason};
use tracewitness_trace::collections::{HashMap, HashSet};
use tracewitness_trace::{Event, EventId, Work};

use super::device::{Flaws, Links, Standing};
use super::launches;
use super::survey::{FEW, Losses, Numbering, Placement, Placements, Streams};
use crate::align::{Aligned, Fate, Scope};
use crate::subject::{Loss, Subject};
use crate::truth::{EntryId, NameId};

pub(super) struct Pairs<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) scope: &'a Scope,
    pub(super) aligned: &'a Aligned,
    /// How many entries have a partner.
    pub(super) compared: u64,
    /// So many events are displaced that others fall into brackets by chance, and prove nothing.
    times_are_widely_wrong: bool,
    pub(super) placements: Placements,
    pub(super) losses: Losses,
    pub(super) communicators: Numbering,
    pub(super) links: Links,
    pub(super) streams: Streams,
    pub(super) flaws: Flaws,
    pub(super) device_numbers: HashMap<u32, u64>,
}

impl<'a> Pairs<'a> {
    pub(super) fn new(subject: &'a Subject<'a>, scope: &'a Scope, aligned: &'a Aligned) -> Self {
        let compared = aligned.matching.partners.iter().flatten().count() as u64;
        let displaced = aligned.matching.count(Fate::Displaced) as u64;
        let links = Links::new(subject.reading, subject.process);
        let mut pairs = Self {
            subject,
            scope,
            aligned,
            compared,
            times_are_widely_wrong: displaced > FEW && 10 * displaced > compared,
            placements: Placements::new(subject, scope, aligned),
            losses: Losses::new(subject, scope, aligned),
            communicators: Numbering::new(subject, aligned),
            streams: Streams::new(subject, scope, aligned, &links),
            links,
            flaws: Flaws::default(),
            device_numbers: HashMap::default(),
        };
        pairs.flaws = pairs.find_flaws();
        pairs.device_numbers = launches::device_numbers(&pairs);
        pairs
    }

    /// What is wrong with the kernels and copies beyond what the ledger shows.
    fn find_flaws(&self) -> Flaws {
        let (Subject { truth, reading, process, .. }, groups) =
            (*self.subject, &self.aligned.groups);
        let mut reported: HashSet<EventId> = HashSet::default();
        for name in truth.names.ids().filter(|&name| truth.layer(name).is_on_device()) {
            let is_collapsed = self.placements.collapsed.contains(&truth.layer(name));
            let faulty =
                self.placed(name).filter(|(_, of)| is_collapsed || *of != Placement::Right);
            reported.extend(faulty.filter_map(|(id, _)| Some(self.aligned.seen(id)?.event)));
            let seen = groups.by_name[name].iter().flat_map(|&group| groups.members(group));
            // Any of the events in a bracket may be the one too many.
            let has_surplus = self.aligned.has_surplus(self.subject, self.scope, name);
            let surplus = seen.filter(|&id| has_surplus || !self.aligned.matching.taken[id]);
            reported.extend(surplus.map(|id| groups.seen[id].event));
        }
        Flaws::new(reading, process, &self.links, |event| match event {
            _ if reported.contains(&event) => Standing::Reported,
            _ if !self.streams.faults.is_empty() => Standing::Astray,
            _ if self.streams.on_their_streams.contains(&event) => Standing::OnItsStream,
            _ => Standing::Unknown,
        })
    }

    /// The partner of a kernel or a copy, by its place on its stream where that is known.
    pub(super) fn own_event(&self, entry: EntryId) -> Option<EventId> {
        let seen = self.streams.placed.get(&entry).or(self.streams.unplaced.get(&entry));
        Some(
            self.aligned.groups.seen[seen.copied().or(self.aligned.matching.partners[entry])?]
                .event,
        )
    }

    pub(super) fn work(&self, entry: EntryId) -> Option<&Work> {
        self.subject.process.work_of(self.own_event(entry)?)
    }

    /// The property in which the trace alone shows an entry's partner to be faulty.
    pub(super) fn flaw(&self, entry: EntryId) -> Option<Property> {
        self.flaws.of(self.own_event(entry)?)
    }

    #[inline]
    pub(super) fn event(&self, entry: EntryId) -> Option<&Event> {
        self.aligned.event(self.subject, entry)
    }

    /// The entries of a name, with how their partners lie.
    #[inline]
    pub(super) fn placed(&self, name: NameId) -> impl Iterator<Item = (EntryId, Placement)> {
        self.subject.truth.named(name).map(|id| (id, self.placements.of[id]))
    }

    /// The entries of a name whose partners lie in their brackets. A displaced event's partner is
    /// a guess, and anything else about it would only repeat that finding.
    #[inline]
    pub(super) fn in_brackets(&self, name: NameId) -> impl Iterator<Item = (EntryId, &Event)> {
        let fits = |&id: &EntryId| {
            matches!(self.aligned.matching.fates[id], Fate::Exact | Fate::OtherThread)
        };
        self.subject.truth.named(name).filter(fits).filter_map(|id| Some((id, self.event(id)?)))
    }

    pub(super) fn may_have_lost_anything(&self) -> bool {
        self.subject.loss == Loss::Unbounded
    }

    /// Why nothing can be said about a name's events: the output has none.
    pub(super) fn none_found(&self, name: NameId) -> Option<Reason> {
        let is_absent = self.placed(name).all(|(_, placement)| placement == Placement::Unpaired);
        is_absent.then(|| self.losses.excuse(name).unwrap_or(Reason::NoEventInPlace))
    }

    /// Why nothing but their times can be said about a name's events.
    pub(super) fn none_in_place(&self, name: NameId) -> Option<Reason> {
        let none = || self.in_brackets(name).next().is_none().then_some(Reason::NoEventInPlace);
        self.none_found(name)
            .or(self.times_are_widely_wrong.then_some(Reason::TimesTooWrong))
            .or_else(none)
    }
}
