//! A ledger, arranged for matching.

mod arguments;
mod load;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bitcode::{Decode, Encode};
use tracewitness_ledger::{Layer, Summary};
use tracewitness_report::Property;
use tracewitness_trace::collections::{
    Column, IdVec, Interner, Items, Layout, Striped, TextId, Texts,
};
use tracewitness_trace::{Span, Time, id, time};

pub(crate) use self::arguments::{Arguments, Launch};

id! {
    /// A layer and a name in a ledger.
    pub(crate) struct NameId
}

id! {
    /// A thread of a ledger.
    pub(crate) struct ThreadId
}

id! {
    /// A [`Lane`].
    pub(crate) struct LaneId
}

id! {
    /// An [`Entry`].
    pub(crate) struct EntryId
}

id! {
    /// A set of [`Arguments`], in the stripe of its entry's lane.
    pub(crate) struct ArgumentsId
}

/// Fewer events than this do not pay for another thread.
pub(crate) const EVENTS_FOR_A_THREAD: usize = 50_000;

/// One event of the ledger. `t0` and `t1` are its bracket: the clock just before and just after.
#[derive(Clone, Copy, Encode, Decode)]
pub(crate) struct Entry {
    pub(crate) t0: Time,
    pub(crate) t1: Time,
    /// The least that it can have lasted.
    pub(crate) min: Time,
    pub(crate) lane: LaneId,
    pub(crate) arguments: Option<ArgumentsId>,
}

impl Entry {
    #[inline]
    pub(crate) fn bracket(&self) -> Span {
        (self.t0, self.t1)
    }
}

/// An entry and those that contain it, innermost first. Very deep ones are not followed.
#[inline]
pub(crate) fn outwards(
    first: Option<EntryId>,
    mut parent: impl FnMut(EntryId) -> Option<EntryId>,
) -> impl Iterator<Item = EntryId> {
    const MOST_ANCESTORS: usize = 32;
    let (mut first, mut latest) = (first, None);
    let next = move || {
        latest = first.take().or_else(|| parent(latest?));
        latest
    };
    std::iter::from_fn(next).take(MOST_ANCESTORS)
}

/// The events of one name on one thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Lane {
    pub(crate) name: NameId,
    /// `None` for kernels and copies.
    pub(crate) thread: Option<ThreadId>,
    pub(crate) instant: bool,
    /// The clock was read inside the event, as in an OpenMP implicit task, or in an MPI call that the
    /// profiler hooks from outside.
    pub(crate) encloses: bool,
}

/// From the earliest time in a ledger to the latest.
pub(crate) fn span_of(summary: &Summary) -> Option<Span> {
    summary.span.map(|(start, end)| (time(start), time(end)))
}

#[derive(Default)]
pub(crate) struct Truth {
    pub(crate) summary: Summary,
    pub(crate) texts: Texts,
    pub(crate) names: Interner<NameId, (Layer, TextId)>,
    /// The kernel's thread ids.
    pub(crate) threads: Interner<ThreadId, u64>,
    pub(crate) lanes: Interner<LaneId, Lane>,
    arguments: Striped<Arguments>,
    launches: Striped<Launch>,
    /// Lane by lane, each in order of `t1`.
    pub(crate) entries: Column<EntryId, Entry>,
    layout: Layout<LaneId, EntryId>,
    /// For each entry, the innermost on its thread whose bracket contains its own.
    pub(crate) parents: Column<EntryId, Option<EntryId>>,
    /// Whether any entry of each lane has a parent.
    pub(crate) has_parents: IdVec<LaneId, bool>,
    /// Where the last search in each lane ended. The next is usually near.
    latest_found: IdVec<LaneId, AtomicUsize>,
    pub(crate) lanes_by_name: IdVec<NameId, Vec<LaneId>>,
    /// For each lane, a bit for each of [`Arguments::FIELDS`] that any of its entries has.
    fields: IdVec<LaneId, u8>,
}

impl Truth {
    pub(crate) fn span(&self) -> Option<Span> {
        span_of(&self.summary)
    }

    /// A lane's part of `entries`.
    #[inline]
    pub(crate) fn range(&self, lane: LaneId) -> Range<EntryId> {
        self.layout.range(lane)
    }

    #[inline]
    pub(crate) fn in_lane(
        &self,
        lane: LaneId,
    ) -> impl ExactSizeIterator<Item = EntryId> + Clone + use<> {
        self.layout.items(lane)
    }

    /// A lane's entries.
    #[inline]
    pub(crate) fn entries_in(&self, lane: LaneId) -> Items<'_, Entry> {
        self.entries.range(self.range(lane))
    }

    /// The entries of one name, thread by thread.
    #[inline]
    pub(crate) fn named(&self, name: NameId) -> impl Iterator<Item = (EntryId, Entry)> + Clone {
        let lanes = self.lanes_by_name[name].iter();
        lanes.flat_map(|&lane| self.in_lane(lane).zip(self.entries_in(lane)))
    }

    /// A lane's entries from the first that ends at or after a time.
    pub(crate) fn ending_from(&self, lane: LaneId, time: Time) -> impl Iterator<Item = Entry> {
        let near = self.latest_found[lane].load(Relaxed).into();
        let first = self.entries.partition_point(self.range(lane), near, |entry| entry.t1 < time);
        self.latest_found[lane].store(first.into(), Relaxed);
        (first.into()..self.range(lane).end.into()).map(|at: usize| self.entries.get(at.into()))
    }

    /// Whether a span lies in a bracket of a lane whose brackets do not overlap.
    pub(crate) fn is_within(&self, lane: LaneId, (start, end): Span) -> bool {
        self.ending_from(lane, end).next().is_some_and(|entry| entry.t0 <= start)
    }

    pub(crate) fn count(&self, name: NameId) -> u64 {
        self.lanes_by_name[name].iter().map(|&lane| self.in_lane(lane).len() as u64).sum()
    }

    pub(crate) fn name(&self, name: NameId) -> (Layer, &str) {
        let (layer, text) = self.names[name];
        (layer, &self.texts[text])
    }

    #[inline]
    pub(crate) fn layer(&self, name: NameId) -> Layer {
        self.names[name].0
    }

    /// Whether a lane holds OpenMP's implicit tasks, which may end late or never.
    #[inline]
    pub(crate) fn is_of_tasks(&self, lane: Lane) -> bool {
        lane.encloses && self.layer(lane.name) != Layer::Mpi
    }

    pub(crate) fn find_name(&self, layer: Layer, name: &str) -> Option<NameId> {
        self.names.find(&(layer, self.texts.find(name)?))
    }

    #[inline]
    pub(crate) fn lane_of(&self, entry: EntryId) -> Lane {
        self.lanes[self.entries.get(entry).lane]
    }

    /// The entries that contain one, innermost first.
    pub(crate) fn ancestors(&self, entry: EntryId) -> impl Iterator<Item = EntryId> {
        outwards(self.parents.get(entry), |id| self.parents.get(id))
    }

    /// The innermost entry of its own layer that contains an entry. Ranges may lie between the two.
    pub(crate) fn parent_in_layer(&self, entry: EntryId) -> Option<EntryId> {
        let layer = |id: EntryId| self.layer(self.lane_of(id).name);
        let own = layer(entry);
        self.ancestors(entry).find(|&id| layer(id) == own)
    }

    pub(crate) fn name_of(&self, entry: EntryId) -> &str {
        self.name(self.lane_of(entry).name).1
    }

    #[inline]
    pub(crate) fn arguments_of(&self, entry: &Entry) -> Option<Arguments> {
        let id = entry.arguments?;
        Some(self.arguments.get(stripe(entry.lane)).get(id.into()))
    }

    pub(crate) fn launch_of(&self, entry: &Entry) -> Option<Launch> {
        let id = self.arguments_of(entry)?.launch?;
        Some(self.launches.get(stripe(entry.lane)).get(id.into()))
    }

    /// Whether any call of this name has that argument.
    pub(crate) fn has_field(&self, name: NameId, field: Property) -> bool {
        let has = |&lane: &LaneId| Arguments::place(self.fields[lane], field).is_some();
        self.lanes_by_name[name].iter().any(has)
    }
}

#[inline]
fn stripe(lane: LaneId) -> u8 {
    Striped::<Arguments>::stripe_of(lane)
}
