//! The ledger's events with their partners, and all that is worked out once for every name. The
//! check of each property starts from this.

use std::sync::OnceLock;

use strum::VariantArray;
use tracewitness_report::{Property, Reason};
use tracewitness_trace::collections::{HashMap, IdVec, Set};
use tracewitness_trace::{Event, EventId, Work};

use super::device::{Flaws, Links, Standing};
use super::survey::{
    self, Batches, FEW, Losses, Numbering, Placement, Placements, Streams, Tracks, has_surplus,
};
use crate::align::{Aligned, Fate, Scope, Seen};
use crate::subject::{Loss, Subject};
use crate::truth::{Entry, EntryId, NameId};

pub(super) struct Pairs<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) scope: &'a Scope,
    pub(super) aligned: &'a Aligned,
    /// How many entries have a partner.
    pub(super) compared: u64,
    /// So many events are displaced that others fall into brackets by chance, and prove nothing.
    times_are_widely_wrong: bool,
    pub(super) placements: Placements<'a>,
    pub(super) losses: Losses,
    pub(super) communicators: Numbering,
    /// Whether a name of a device's layer has an event that is neither the ledger's nor the runtime's.
    pub(super) has_surplus: IdVec<NameId, bool>,
    pub(super) links: Links,
    pub(super) streams: Streams,
    pub(super) flaws: Flaws,
    pub(super) device_numbers: HashMap<u32, u64>,
    batches: OnceLock<Batches>,
    tracks: OnceLock<Tracks>,
}

impl<'a> Pairs<'a> {
    pub(super) fn new(subject: &'a Subject<'a>, scope: &'a Scope, aligned: &'a Aligned) -> Self {
        let compared = Fate::PAIRED.iter().map(|&fate| aligned.matching.count(fate) as u64).sum();
        let displaced = aligned.matching.count(Fate::Displaced) as u64;
        let (links, has_surplus) =
            (Links::new(subject.reading, subject.process), has_surplus(subject, scope, aligned));
        let placements = Placements::new(subject, scope, aligned);
        let streams = Streams::new(subject, aligned, &has_surplus, &links);
        let reported = reported(subject, aligned, &placements, &has_surplus);
        let flaws = Flaws::new(subject.reading, subject.process, &links, |event| match event {
            _ if reported.contains(event) => Standing::Reported,
            _ if !streams.faults.is_empty() => Standing::Astray,
            _ if streams.on_their_streams.contains(event) => Standing::OnItsStream,
            _ => Standing::Unknown,
        });
        Self {
            subject,
            scope,
            aligned,
            compared,
            times_are_widely_wrong: displaced > FEW && 10 * displaced > compared,
            placements,
            losses: Losses::new(subject, scope, aligned),
            communicators: Numbering::new(subject, aligned),
            has_surplus,
            device_numbers: survey::device_numbers(subject, aligned, &streams),
            links,
            streams,
            flaws,
            batches: OnceLock::new(),
            tracks: OnceLock::new(),
        }
    }

    pub(super) fn batches(&self) -> &Batches {
        self.batches.get_or_init(|| Batches::new(self.subject, &self.streams))
    }

    pub(super) fn tracks(&self) -> &Tracks {
        self.tracks.get_or_init(|| Tracks::new(self.subject.truth, self.aligned))
    }

    /// The partner of a kernel or a copy, by its place on its stream where that is known.
    pub(super) fn own_event(&self, entry: EntryId) -> Option<Seen> {
        let seen = self.streams.placed.get(entry).or_else(|| self.streams.unplaced.get(entry));
        seen.map_or_else(|| self.aligned.seen(entry), |seen| Some(self.aligned.groups.get(seen)))
    }

    pub(super) fn work(&self, entry: EntryId) -> Option<Work> {
        self.subject.process.work.get(self.own_event(entry)?.id)
    }

    /// The property in which the trace alone shows an entry's partner to be faulty.
    pub(super) fn flaw(&self, entry: EntryId) -> Option<Property> {
        if self.flaws.is_empty() { None } else { self.flaws.of(self.own_event(entry)?.id) }
    }

    /// An entry's partner as the trace has it.
    pub(super) fn event(&self, entry: EntryId) -> Option<Event> {
        self.aligned.seen(entry).map(|seen| seen.event)
    }

    /// The entries of a name whose partners lie in one of these ways.
    #[inline]
    pub(super) fn placed(
        &self,
        name: NameId,
        ways: &'static [Placement],
    ) -> impl Iterator<Item = (EntryId, Entry, Placement)> {
        self.placements.those(self.subject.truth, name, ways)
    }

    /// [`Aligned::in_brackets`] for all lanes of a name.
    #[inline(always)]
    pub(super) fn in_brackets(&self, name: NameId, mut visit: impl FnMut(EntryId, &Entry, &Event)) {
        for &lane in &self.subject.truth.lanes_by_name[name] {
            self.aligned.in_brackets(
                self.subject.truth,
                lane,
                #[inline(always)]
                |id, entry, event| visit(id, entry, event),
            );
        }
    }

    /// How many entries of a name have any of these fates.
    pub(super) fn count(&self, name: NameId, fates: &[Fate]) -> u64 {
        self.aligned.matching.count_among(&self.subject.truth.lanes_by_name[name], fates) as u64
    }

    pub(super) fn may_have_lost_anything(&self) -> bool {
        self.subject.loss == Loss::Unbounded
    }

    /// Why nothing can be said about a name's events: the output has none.
    pub(super) fn none_found(&self, name: NameId) -> Option<Reason> {
        let is_absent = self.count(name, &Fate::PAIRED) == 0;
        is_absent.then(|| self.losses.excuse(name).unwrap_or(Reason::NoEventInPlace))
    }

    /// Why nothing but their times can be said about a name's events.
    pub(super) fn none_in_place(&self, name: NameId) -> Option<Reason> {
        let none = || (self.count(name, &Fate::IN_BRACKET) == 0).then_some(Reason::NoEventInPlace);
        self.none_found(name)
            .or(self.times_are_widely_wrong.then_some(Reason::TimesTooWrong))
            .or_else(none)
    }
}

/// The kernels and copies that the ledger already shows to be faulty.
fn reported(
    subject: &Subject<'_>,
    aligned: &Aligned,
    placements: &Placements<'_>,
    has_surplus: &IdVec<NameId, bool>,
) -> Set<EventId> {
    let (truth, groups, mut reported) = (subject.truth, &aligned.groups, Set::default());
    for name in truth.names.ids().filter(|&name| truth.layer(name).is_on_device()) {
        let is_collapsed = placements.collapsed.contains(&truth.layer(name));
        let ways = if is_collapsed { Placement::VARIANTS } else { Placement::WRONG };
        let faulty = placements.those(truth, name, ways);
        reported.add_all(faulty.filter_map(|(id, ..)| Some(aligned.seen(id)?.id)));
        for &group in &groups.by_name[name] {
            // Any of the events in a bracket may be the one too many.
            if has_surplus[name] {
                reported.add_all(groups.members(group).map(|(_, seen)| seen.id));
            } else {
                reported.add_all(aligned.matching.left_over(groups, group).map(|it| it.1.id));
            }
        }
    }
    reported
}
