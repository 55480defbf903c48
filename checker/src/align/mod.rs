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

use tracewitness_trace::{Event, EventId};

pub(crate) use self::clock::{Shift, rate_error};
pub(crate) use self::matching::Fate;
use self::matching::Matching;
pub(crate) use self::scope::{Demand, Scope};
pub(crate) use self::seen::SeenId;
use self::seen::{Groups, Renamed, Seen};
pub(crate) use self::substitutes::Ground;
use self::substitutes::Substitutes;
use self::threads::ThreadMap;
use crate::subject::Subject;
use crate::truth::{EntryId, NameId};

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
        let mut renamed: Renamed = inherited(subject, scope).map(|id| (id, None)).collect();
        let inherited = renamed.len() as u64;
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
        renamed.extend(substitutes.iter().map(|(&id, &(name, _))| (id, Some(name))));
        align(&renamed, substitutes)
    }

    /// Whether a name of a device's layer has an event that is neither the ledger's nor the runtime's.
    pub(crate) fn has_surplus(&self, subject: &Subject<'_>, scope: &Scope, name: NameId) -> bool {
        let (truth, groups) = (subject.truth, &self.groups);
        let is_own = |id: SeenId| {
            scope.is_the_runtimes_own(
                truth,
                name,
                &truth.lanes_by_name[name],
                groups.seen[id].span(),
            )
        };
        let mut seen = groups.by_name[name].iter().flat_map(|&group| groups.members(group));
        seen.any(|id| !self.matching.taken[id] && !is_own(id))
    }

    /// An entry's partner on the ledger's clock.
    #[inline]
    pub(crate) fn seen(&self, entry: EntryId) -> Option<&Seen> {
        self.matching.partners[entry].map(|id| &self.groups.seen[id])
    }

    /// An entry's partner as the trace has it.
    #[inline]
    pub(crate) fn event<'a>(&self, subject: &Subject<'a>, entry: EntryId) -> Option<&'a Event> {
        self.seen(entry).map(|seen| &subject.process.events[seen.event])
    }
}

/// The events in a child's output that ended before it began. On a thread of its own they must be
/// ones that it would have witnessed, in an output whose other times are not as early.
fn inherited(subject: &Subject<'_>, scope: &Scope) -> impl Iterator<Item = EventId> {
    let Subject { process, truth, header, .. } = *subject;
    let birth = truth.span().filter(|_| subject.parent.is_some() && clock::is_shared(subject));
    birth.into_iter().flat_map(move |(birth, _)| {
        let reaches_birth = process.extent().is_some_and(|(_, end)| end >= birth);
        process.events.keys().filter(move |&id| {
            let event = &process.events[id];
            let is_witnessed = |name: NameId| reaches_birth && scope.own_events[name].is_none();
            let is_foreign = |tid: u64| tid != header.pid && truth.threads.find(&tid).is_none();
            event.end < birth
                && scope.layers[event.label].is_some()
                && (process.tracks[event.track].tid().is_some_and(is_foreign)
                    || scope.names[event.label].is_some_and(is_witnessed))
        })
    })
}
