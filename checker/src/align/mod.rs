//! Finding each of a ledger's events in an output. Nothing here judges what it finds.
//!
//! The steps are [`scope`] (what can be compared), [`seen`] (the output's events, grouped like the
//! ledger's), [`clock`] with [`threads`] (one clock, and which thread is which), and [`matching`].
//! If [`substitutes`] then finds events under other names, the steps are taken again with those.

mod clock;
mod drift;
mod matching;
mod offset;
mod scope;
mod seen;
pub(crate) mod spans;
mod substitutes;
mod threads;

use tracewitness_trace::collections::blocks;
use tracewitness_trace::{Event, EventId};

pub(crate) use self::clock::{RateError, Shift, rate_error};
pub(crate) use self::matching::Fate;
use self::matching::Matching;
pub(crate) use self::scope::{Demand, Scope};
pub(crate) use self::seen::{GroupId, Seen, SeenCursor, SeenId};
use self::seen::{Groups, Renamed};
pub(crate) use self::substitutes::Ground;
use self::substitutes::Substitutes;
use self::threads::ThreadMap;
use crate::subject::Subject;
use crate::truth::{Entry, EntryId, LaneId, NameId, Truth};

/// An output on the ledger's clock and threads, with its events paired.
pub(crate) struct Aligned {
    pub(crate) groups: Groups,
    pub(crate) threads: ThreadMap,
    pub(crate) shift: Shift,
    pub(crate) matching: Matching,
    pub(crate) substitutes: Substitutes,
    /// How many events of a forked child's output are its parent's, from before the fork.
    pub(crate) inherited: u64,
}

impl Aligned {
    pub(crate) fn new(subject: &Subject<'_>, scope: &Scope) -> Self {
        let mut renamed = Renamed::default();
        let inherited = inherited(subject, scope).map(|id| renamed.insert(id, None)).count() as u64;
        renamed.extend(seen::openers(subject, scope).map(|id| (id, None)));
        let align = |renamed: &Renamed, substitutes| {
            let mut groups = Groups::new(subject, scope, renamed);
            let (threads, shift, matching) = clock::align(subject, scope, &mut groups);
            Self { groups, threads, shift, matching, substitutes, inherited }
        };
        let first = align(&renamed, Substitutes::default());
        let substitutes = substitutes::find(subject, scope, &first);
        if substitutes.is_empty() {
            return first;
        }
        drop(first);
        renamed.extend(substitutes.iter().map(|(id, (name, _))| (id, Some(name))));
        align(&renamed, substitutes)
    }

    /// An entry's partner.
    #[inline(always)]
    pub(crate) fn seen(&self, entry: EntryId) -> Option<Seen> {
        self.matching.partners.get(entry).map(|id| self.groups.get(id))
    }

    /// A lane's entries, with what became of each.
    #[inline]
    pub(crate) fn lane<'a>(
        &'a self,
        truth: &'a Truth,
        lane: LaneId,
    ) -> impl Iterator<Item = Matched> + Clone + 'a {
        let (fates, partners) = (&self.matching.fates, &self.matching.partners);
        let fates = fates.range(truth.range(lane)).zip(partners.range(truth.range(lane)));
        let all = truth.in_lane(lane).zip(truth.entries_in(lane)).zip(fates);
        all.map(|((id, entry), (fate, partner))| Matched { id, entry, fate, partner })
    }

    /// Visits the same as `lane` gives, several times as quickly.
    #[inline(always)]
    pub(crate) fn visit(&self, truth: &Truth, lane: LaneId, mut visit: impl FnMut(Matched)) {
        for block in blocks(truth.range(lane)) {
            let (first, entries) = (usize::from(block.start), truth.entries.slice(block.clone()));
            let fates = self.matching.fates.slice(block.clone());
            let partners = self.matching.partners.slice(block);
            for (at, ((&entry, &fate), &partner)) in
                entries.iter().zip(&*fates).zip(&*partners).enumerate()
            {
                visit(Matched { id: (first + at).into(), entry, fate, partner });
            }
        }
    }

    /// Visits the entries of a lane whose partners lie in their brackets. A displaced event's
    /// partner is a guess, and anything else about it would only repeat that finding.
    #[inline(always)]
    pub(crate) fn in_brackets(
        &self,
        truth: &Truth,
        lane: LaneId,
        mut visit: impl FnMut(EntryId, &Entry, &Event),
    ) {
        let mut events = self.groups.cursor();
        self.visit(
            truth,
            lane,
            #[inline(always)]
            |it| {
                if let Some(partner) = it.partner.filter(|_| Fate::IN_BRACKET.contains(&it.fate)) {
                    visit(it.id, &it.entry, &events.event(partner));
                }
            },
        );
    }

    /// The entries of a name that have one of these fates.
    #[inline]
    pub(crate) fn with_fate<'a>(
        &'a self,
        truth: &'a Truth,
        name: NameId,
        fates: &'a [Fate],
    ) -> impl Iterator<Item = Matched> + Clone + 'a {
        let has_any = |lane: &&LaneId| fates.iter().any(|&f| self.matching.count_in(**lane, f) > 0);
        let lanes = truth.lanes_by_name[name].iter().filter(has_any);
        lanes.flat_map(|&lane| self.lane(truth, lane)).filter(|it| fates.contains(&it.fate))
    }

    /// The entries of a name that have no partner, though the output owes them one.
    #[inline]
    pub(crate) fn lacking<'a>(
        &'a self,
        (truth, scope): (&'a Truth, &'a Scope),
        name: NameId,
    ) -> impl Iterator<Item = Matched> + Clone + 'a {
        let missing = self.with_fate(truth, name, &[Fate::Missing]);
        missing.filter(|it| matches!(scope.demands[it.entry.lane], Demand::All))
    }
}

/// An entry with what became of it.
#[derive(Clone, Copy)]
pub(crate) struct Matched {
    pub(crate) id: EntryId,
    pub(crate) entry: Entry,
    pub(crate) fate: Fate,
    pub(crate) partner: Option<SeenId>,
}

/// The events in a child's output that ended before it began. On a thread of its own they must be
/// ones that it would have witnessed, in an output whose other times are not as early.
fn inherited(subject: &Subject<'_>, scope: &Scope) -> impl Iterator<Item = EventId> {
    let Subject { process, truth, header, .. } = *subject;
    let birth = truth.span().filter(|_| subject.parent.is_some() && clock::is_shared(subject));
    birth.into_iter().flat_map(move |(birth, _)| {
        let reaches_birth = process.extent().is_some_and(|(_, end)| end >= birth);
        let events = process.events.enumerated().filter(move |(_, event)| {
            let is_witnessed = |name: NameId| reaches_birth && scope.own_events[name].is_none();
            let is_foreign = |tid: u64| tid != header.pid && truth.threads.find(&tid).is_none();
            event.end < birth
                && scope.layers[event.label].is_some()
                && (process.tracks[event.track].tid().is_some_and(is_foreign)
                    || scope.names[event.label].is_some_and(is_witnessed))
        });
        events.map(|(id, _)| id)
    })
}
