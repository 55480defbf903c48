//! The ledger's events with their partners, and all that is worked out once for every name. The
//! check of each property starts from this.

use tracewitness_ledger::Layer;
use tracewitness_report::Reason;
use tracewitness_trace::Event;

use super::survey::{FEW, Losses, Numbering, Placement, Placements, StreamOrder};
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
    pub(super) stream_orders: Vec<(Layer, Result<StreamOrder, Reason>)>,
}

impl<'a> Pairs<'a> {
    pub(super) fn new(subject: &'a Subject<'a>, scope: &'a Scope, aligned: &'a Aligned) -> Self {
        let compared = aligned.matching.partners.iter().flatten().count() as u64;
        let displaced = aligned.matching.count(Fate::Displaced) as u64;
        let on_device = [Layer::Kernel, Layer::Copy].into_iter();
        let on_device = on_device.filter(|&layer| subject.truth.summary.events_in(layer) > 0);
        Self {
            subject,
            scope,
            aligned,
            compared,
            times_are_widely_wrong: displaced > FEW && 10 * displaced > compared,
            placements: Placements::new(subject, scope, aligned),
            losses: Losses::new(subject, scope, aligned),
            communicators: Numbering::new(subject, aligned),
            stream_orders: on_device
                .map(|layer| (layer, StreamOrder::new(subject, aligned, layer)))
                .collect(),
        }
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
