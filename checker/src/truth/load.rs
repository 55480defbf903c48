//! Reading a ledger, and sorting its events into lanes.

use std::cmp::Reverse;
use std::panic::resume_unwind;
use std::path::Path;

use indicatif::ProgressBar;
use tracewitness_ledger::{Event, Layer, Reader, Relation, Shape, Summary};
use tracewitness_trace::collections::{Column, IdVec, Layout, List, Scatter, TextId, id_vec};
use tracewitness_trace::{self as model, Time, time};

use super::{Arguments, ArgumentsId, Entry, EntryId, Lane, LaneId, Launch, ThreadId};
use super::{EVENTS_FOR_A_THREAD, Truth, stripe};
use crate::error::Error;
use crate::names::plain_name;
use crate::read::input;

const RECENT_LANES: usize = 256;

/// Of two brackets that end together, the inner one comes first.
type Order = (Time, Reverse<Time>);

fn order(entry: &Entry) -> Order {
    (entry.t1, Reverse(entry.t0))
}

#[derive(Clone, Copy)]
struct LaneKey {
    layer: Layer,
    text: TextId,
    tid: Option<u64>,
    instant: bool,
    encloses: bool,
}

impl LaneKey {
    /// A derived `==` is not inlined, and costs more than the look-up that it serves.
    #[inline(always)]
    fn is(self, other: Self) -> bool {
        (self.text == other.text && self.tid == other.tid && self.layer == other.layer)
            && (self.instant == other.instant && self.encloses == other.encloses)
    }
}

struct Loader {
    truth: Truth,
    /// In the ledger's order.
    entries: List<Entry>,
    sizes: IdVec<LaneId, usize>,
    /// The latest entry of the devices, and then of each thread.
    latest: Vec<Order>,
    /// As a rule each thread's entries are, because a call is recorded when it returns.
    is_in_order: bool,
    /// Spares most events the three look-ups of their lane. It has their place in `latest` too.
    recent_lanes: [Option<(LaneKey, LaneId, usize)>; RECENT_LANES],
}

impl Truth {
    pub(crate) fn load(path: &Path, progress: &ProgressBar) -> Result<Self, Error> {
        let reader =
            Reader::new(input::bytes(path, progress)?).map_err(|e| Error::file(path, e))?;
        let is_outside = reader.header().relation == Some(Relation::Outside);
        let mut loader = Loader::new();
        let summary = Summary::with_events(
            reader,
            #[inline(always)]
            |event| {
                loader.add(event, event.encloses || is_outside && event.layer == Layer::Mpi);
            },
        );
        loader.truth.summary = summary;
        Ok(loader.arrange())
    }
}

impl Loader {
    fn new() -> Self {
        let (truth, entries, sizes, latest) = Default::default();
        let (is_in_order, recent_lanes) = (true, [None; RECENT_LANES]);
        Self { truth, entries, sizes, latest, is_in_order, recent_lanes }
    }

    #[inline(always)]
    fn add(&mut self, event: &Event<'_>, encloses: bool) {
        let on_device = event.layer.is_on_device();
        let text = self.truth.texts.add(plain_name(Some(event.layer), &event.name));
        let tid = event.tid.filter(|_| !on_device);
        let key = LaneKey { layer: event.layer, text, tid, instant: event.instant, encloses };
        let mixed =
            8 * usize::from(text) + key.layer as usize + 67 * tid.unwrap_or(0) as u16 as usize;
        let (lane, thread) = match self.recent_lanes[mixed % RECENT_LANES] {
            Some((known, lane, thread)) if known.is(key) => (lane, thread),
            _ => self.find_lane(key, mixed % RECENT_LANES),
        };
        let has_arguments = on_device
            || event.comm.is_some()
            || event.ranks.is_some()
            || event.peer.or(event.root).or(event.tag).is_some()
            || event.bytes.is_some()
            || event.at_most
            || event.wildcard;
        let arguments = if has_arguments { Some(self.arguments(event, lane)) } else { None };
        let (t0, t1, min) = (time(event.t0), time(event.t1), time(event.min));
        let entry = Entry { t0, t1, min, lane, arguments };
        self.is_in_order &=
            std::mem::replace(&mut self.latest[thread], order(&entry)) <= order(&entry);
        self.sizes[lane] += 1;
        self.entries.push(entry);
    }

    #[inline(never)]
    fn find_lane(&mut self, key: LaneKey, slot: usize) -> (LaneId, usize) {
        let (LaneKey { layer, text, tid, instant, encloses }, truth) = (key, &mut self.truth);
        let name = truth.names.add((layer, text));
        let thread = tid.map(|tid| truth.threads.add(tid));
        let lane = truth.lanes.add(Lane { name, thread, instant, encloses });
        truth.fields.resize(truth.lanes.count(), 0);
        self.sizes.resize(truth.lanes.count(), 0);
        self.latest.resize(truth.threads.count() + 1, (Time::MIN, Reverse(Time::MAX)));
        let thread = thread.map_or(0, |thread| usize::from(thread) + 1);
        self.recent_lanes[slot] = Some((key, lane, thread));
        (lane, thread)
    }

    #[inline(always)]
    fn arguments(&mut self, event: &Event<'_>, lane: LaneId) -> ArgumentsId {
        let (truth, stripe) = (&mut self.truth, stripe(lane));
        let launch = event.layer.is_on_device().then(|| {
            let Event { stream, tid: thread, device, .. } = *event;
            let shape = event.shape.map(|Shape { grid, group }| {
                model::Launch::of_groups(grid.map(u64::from), group.map(u64::from))
            });
            let launch = Launch { stream, thread, device, length: event.length.map(time), shape };
            truth.launches.add(stripe, &[launch]).into()
        });
        let arguments = Arguments::new(event, launch, &mut truth.texts);
        truth.fields[lane] |= arguments.fields;
        truth.arguments.add(stripe, &[arguments]).into()
    }

    /// Sorts the entries into their lanes, and finds their parents.
    fn arrange(self) -> Truth {
        let Self { mut truth, mut entries, sizes, is_in_order, .. } = self;
        if !is_in_order {
            entries.sort_by_key(order);
        }
        truth.layout = Layout::new(sizes.iter().copied());
        let blank = Entry { t0: 0, t1: 0, min: 0, lane: 0.into(), arguments: None };
        let in_lanes = || {
            Column::dealt(&[sizes.into()], blank, |_, lanes| {
                entries.visit(
                    #[inline(always)]
                    |_, &entry| lanes.put(entry.lane.into(), entry),
                );
            })
        };
        let find_parents = || parents(&truth, &entries);
        (truth.entries, (truth.parents, truth.has_parents)) = if entries.len() < EVENTS_FOR_A_THREAD
        {
            (in_lanes(), find_parents())
        } else {
            // Not rayon's threads, which may all be waiting for this ledger.
            std::thread::scope(|scope| {
                let parents = scope.spawn(find_parents);
                (in_lanes(), parents.join().unwrap_or_else(|panic| resume_unwind(panic)))
            })
        };
        truth.latest_found = truth.lanes.ids().map(|_| Default::default()).collect();
        truth.lanes_by_name = id_vec![Vec::new(); truth.names.count()];
        for (id, lane) in truth.lanes.iter() {
            truth.lanes_by_name[lane.name].push(id);
        }
        truth
    }
}

/// Each entry's parent, and whether a lane has any. Going backwards, a parent comes before its
/// children.
fn parents(
    truth: &Truth,
    in_order: &List<Entry>,
) -> (Column<EntryId, Option<EntryId>>, IdVec<LaneId, bool>) {
    let (lanes, mut place) = (truth.lanes.count(), truth.layout.reverse_cursor());
    let (mut parents, mut has_any) =
        (Scatter::new(in_order.len(), None, lanes), id_vec![false; lanes]);
    let threads: IdVec<LaneId, _> = truth.lanes.values().map(|lane| lane.thread).collect();
    let mut around: IdVec<ThreadId, Vec<(EntryId, model::Span)>> =
        id_vec![Vec::new(); truth.threads.count()];
    in_order.for_each_reversed(|entry| {
        let id = place(entry.lane);
        let Some(around) = threads[entry.lane].map(|thread| &mut around[thread]) else { return };
        while around.pop_if(|(_, outer)| outer.0 > entry.t0).is_some() {}
        // Equal brackets do not say which call was inside the other.
        if let Some(&(parent, _)) = around.last().filter(|(_, outer)| *outer != entry.bracket()) {
            parents.put(id, Some(parent));
            has_any[entry.lane] = true;
        }
        // Whatever this entry and an outer one of the same start contain, this is nearer to.
        around.pop_if(|(_, outer)| outer.0 == entry.t0);
        around.push((id, entry.bracket()));
    });
    (parents.finish(), has_any)
}
