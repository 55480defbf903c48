//! A ledger in memory, arranged for matching.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use indicatif::ProgressBar;
use tracewitness_ledger::{Event, Layer, Line, Reader, Relation, Shape, Summary};
use tracewitness_report::Property;
use tracewitness_trace::collections::{IdVec, Interner, Layout, TextId, Texts, id_vec};
use tracewitness_trace::{self as model, Span, Time, id, time};

use crate::error::Error;
use crate::names::plain_name;
use crate::read::input;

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
    /// A distinct set of [`Arguments`].
    pub(crate) struct ArgumentsId
}

id! {
    /// A distinct [`Launch`].
    pub(crate) struct LaunchId
}

/// One event of the ledger. `t0` and `t1` are its bracket: the clock just before and just after.
#[derive(Clone, Copy)]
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

    /// Of two brackets that end together, the inner one comes first.
    fn order(&self) -> (Time, Reverse<Time>) {
        (self.t1, Reverse(self.t0))
    }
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

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Arguments {
    pub(crate) comm: Option<TextId>,
    pub(crate) ranks: Option<u32>,
    pub(crate) peer: Option<i64>,
    pub(crate) root: Option<i64>,
    pub(crate) tag: Option<i64>,
    pub(crate) bytes: Option<i64>,
    pub(crate) at_most: bool,
    pub(crate) wildcard: bool,
    pub(crate) launch: Option<LaunchId>,
}

/// What the ledger has on a kernel, a copy or an allocation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Launch {
    pub(crate) stream: Option<u64>,
    /// The thread that enqueued it.
    pub(crate) thread: Option<u64>,
    pub(crate) device: Option<u32>,
    /// By its own reading of the device's clock.
    pub(crate) length: Option<Time>,
    pub(crate) shape: Option<Shape>,
}

impl Launch {
    /// Its shape in the terms of a trace's, if it has one and that is another.
    pub(crate) fn other_shape(&self, actual: model::Launch) -> Option<model::Launch> {
        let Shape { grid, group } = self.shape?;
        let own = model::Launch::of_groups(grid.map(u64::from), group.map(u64::from));
        let (items, group) = (actual.items.alike(own.items), actual.group.alike(own.group));
        Some(model::Launch { items, group }).filter(|&own| own != actual)
    }
}

impl Arguments {
    /// The properties that are arguments.
    pub(crate) const FIELDS: [Property; 5] =
        [Property::Peer, Property::Root, Property::Tag, Property::Bytes, Property::Comm];

    /// A field's value; for a communicator, a number that stands for it.
    #[inline]
    pub(crate) fn get(&self, field: Property) -> Option<i64> {
        match field {
            Property::Peer => self.peer,
            Property::Root => self.root,
            Property::Tag => self.tag,
            Property::Bytes => self.bytes,
            Property::Comm => self.comm.map(|comm| usize::from(comm) as i64),
            _ => None,
        }
    }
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
    arguments: Interner<ArgumentsId, Arguments>,
    launches: Interner<LaunchId, Launch>,
    /// Lane by lane, each in order of `t1`.
    pub(crate) entries: IdVec<EntryId, Entry>,
    layout: Layout<LaneId, EntryId>,
    /// For each entry, the innermost one on its thread whose bracket contains its own.
    parents: IdVec<EntryId, Option<EntryId>>,
    pub(crate) lanes_by_name: IdVec<NameId, Vec<LaneId>>,
    /// For each lane, a bit for each of [`Arguments::FIELDS`] that any of its entries has.
    fields: IdVec<LaneId, u8>,
}

impl Truth {
    pub(crate) fn load(path: &Path, progress: &ProgressBar) -> Result<Self, Error> {
        let reader =
            Reader::new(input::bytes(path, progress)?).map_err(|e| Error::file(path, e))?;
        let (mut truth, mut recent) = (Self::default(), RecentLanes::default());
        let is_outside = reader.header().relation == Some(Relation::Outside);
        let read = reader.for_each(|mut line| {
            truth.summary.add(&line);
            if let Ok(Line::Event(event)) = &mut line {
                event.encloses |= is_outside && event.layer == Layer::Mpi;
                truth.add(event, &mut recent);
            }
        });
        read.unwrap_or_else(|error| truth.summary.add(&Err(error)));
        truth.arrange();
        Ok(truth)
    }

    #[inline]
    fn add(&mut self, event: &Event<'_>, recent: &mut RecentLanes) {
        let on_device = event.layer.is_on_device();
        let text = self.texts.add(plain_name(Some(event.layer), &event.name));
        let tid = event.tid.filter(|_| !on_device);
        let lane = recent.get((event.layer, text, tid, event.instant, event.encloses), || {
            let name = self.names.add((event.layer, text));
            let thread = tid.map(|tid| self.threads.add(tid));
            let lane = self.lanes.add(Lane {
                name,
                thread,
                instant: event.instant,
                encloses: event.encloses,
            });
            self.fields.resize(self.lanes.count(), 0);
            lane
        });
        let arguments = Arguments {
            comm: event.comm.as_ref().map(|comm| self.texts.add(comm.as_ref())),
            ranks: event.ranks,
            peer: event.peer,
            root: event.root,
            tag: event.tag,
            bytes: event.bytes.map(|bytes| bytes as i64),
            at_most: event.at_most,
            wildcard: event.wildcard,
            launch: on_device.then(|| {
                let Event { stream, tid: thread, device, shape, .. } = *event;
                let length = event.length.map(time);
                self.launches.add(Launch { stream, thread, device, length, shape })
            }),
        };
        let arguments = (arguments != Arguments::default()).then(|| {
            for (bit, field) in Arguments::FIELDS.into_iter().enumerate() {
                self.fields[lane] |= u8::from(arguments.get(field).is_some()) << bit;
            }
            self.arguments.add(arguments)
        });
        let (t0, t1, min) = (time(event.t0), time(event.t1), time(event.min));
        self.entries.push(Entry { t0, t1, min, lane, arguments });
    }

    /// Finds the parents, and sorts the entries into their lanes.
    fn arrange(&mut self) {
        let mut by_end = Vec::from(std::mem::take(&mut self.entries));
        if !self.each_thread_is_in_order(&by_end) {
            by_end.sort_by_key(Entry::order);
        }
        self.layout = Layout::new(self.lanes.count(), by_end.iter().map(|entry| entry.lane));
        self.entries = by_end.clone().into();
        self.parents = id_vec![None; by_end.len()];
        let mut next_place = self.layout.cursor();
        let mut orphans: IdVec<ThreadId, Vec<EntryId>> = id_vec![Vec::new(); self.threads.count()];
        for entry in by_end {
            let id = next_place(entry.lane);
            self.entries[id] = entry;
            let Some(thread) = self.lanes[entry.lane].thread else { continue };
            while let Some(child) =
                orphans[thread].pop_if(|child| self.entries[*child].t0 >= entry.t0)
            {
                // Equal brackets do not say which call was inside the other.
                if self.entries[child].bracket() != entry.bracket() {
                    self.parents[child] = Some(id);
                }
            }
            orphans[thread].push(id);
        }
        self.lanes_by_name = id_vec![Vec::new(); self.names.count()];
        for (id, lane) in self.lanes.iter() {
            self.lanes_by_name[lane.name].push(id);
        }
    }

    /// As a rule it is, because a call is recorded when it returns.
    fn each_thread_is_in_order(&self, entries: &[Entry]) -> bool {
        let device = self.threads.count();
        let mut latest = vec![None; device + 1];
        entries.iter().all(|entry| {
            let thread = self.lanes[entry.lane].thread.map_or(device, usize::from);
            latest[thread].replace(entry.order()) <= Some(entry.order())
        })
    }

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

    /// The entries of one name, thread by thread.
    #[inline]
    pub(crate) fn named(&self, name: NameId) -> impl Iterator<Item = EntryId> + Clone {
        self.lanes_by_name[name].iter().flat_map(|&lane| self.in_lane(lane))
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
        self.lanes[self.entries[entry].lane]
    }

    /// The innermost entry of its own layer that contains an entry. Ranges may lie between the two.
    pub(crate) fn parent_in_layer(&self, entry: EntryId) -> Option<EntryId> {
        let layer = |id: EntryId| self.layer(self.lane_of(id).name);
        self.ancestors(entry).find(|&ancestor| layer(ancestor) == layer(entry))
    }

    /// The entries that contain an entry, innermost first. Very deep ones are not followed.
    #[inline]
    pub(crate) fn ancestors(&self, entry: EntryId) -> impl Iterator<Item = EntryId> {
        const MOST_ANCESTORS: usize = 32;
        std::iter::successors(self.parents[entry], |&id| self.parents[id]).take(MOST_ANCESTORS)
    }

    pub(crate) fn name_of(&self, entry: EntryId) -> &str {
        self.name(self.lane_of(entry).name).1
    }

    #[inline]
    pub(crate) fn arguments_of(&self, entry: EntryId) -> Option<&Arguments> {
        self.entries[entry].arguments.map(|id| &self.arguments[id])
    }

    pub(crate) fn launch_of(&self, entry: EntryId) -> Option<&Launch> {
        Some(&self.launches[self.arguments_of(entry)?.launch?])
    }

    /// Whether any call of this name has that argument.
    pub(crate) fn has_field(&self, name: NameId, field: Property) -> bool {
        let bit = Arguments::FIELDS.iter().position(|&known| known == field);
        bit.is_some_and(|bit| {
            self.lanes_by_name[name].iter().any(|&lane| self.fields[lane] >> bit & 1 == 1)
        })
    }
}

const RECENT_LANES: usize = 512;

type LaneKey = (Layer, TextId, Option<u64>, bool, bool);

/// A small cache that spares most events the three look-ups of their lane.
struct RecentLanes([Option<(LaneKey, LaneId)>; RECENT_LANES]);

impl Default for RecentLanes {
    fn default() -> Self {
        Self([None; RECENT_LANES])
    }
}

impl RecentLanes {
    #[inline]
    fn get(&mut self, key: LaneKey, find: impl FnOnce() -> LaneId) -> LaneId {
        let mixed =
            8 * usize::from(key.1) + key.0 as usize + 67 * key.2.unwrap_or(0) as u16 as usize;
        let slot = &mut self.0[mixed % RECENT_LANES];
        match *slot {
            Some((known, lane)) if known == key => lane,
            _ => slot.insert((key, find())).1,
        }
    }
}
