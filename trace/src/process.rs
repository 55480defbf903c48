//! One process's part of a trace.

use std::borrow::Cow;

use bitcode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::arguments::Arguments;
use crate::collections::{Column, IdVec, Interner, List, Sorted, Sparse, TextId};
use crate::{Argument, Span, Time, Work, id};

id! {
    /// A category and a name, in a [`Trace`](crate::Trace).
    pub struct LabelId
}

id! {
    /// A [`Track`] of a [`Process`].
    pub struct TrackId
}

id! {
    /// An [`Event`] of a [`Process`].
    pub struct EventId
}

const RECENT_TRACKS: usize = 16;

/// What a viewer draws as one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Track {
    /// A thread, by the kernel's id.
    Thread(u64),
    /// A stream or queue of a device.
    Stream {
        /// The file's number for the device, if it has one.
        device: Option<u64>,
        /// The file's number for the stream.
        id: u64,
    },
    /// A row that the file only numbers. It is a thread if it holds calls.
    Numbered(u64),
}

impl Track {
    /// The kernel's thread id, if the file gives one.
    pub fn tid(self) -> Option<u64> {
        match self {
            Self::Thread(tid) => Some(tid),
            Self::Stream { .. } | Self::Numbered(_) => None,
        }
    }
}

/// A call, range, mark, kernel or copy.
#[derive(Clone, Copy, Debug, Encode, Decode)]
pub struct Event {
    /// When it began.
    pub start: Time,
    /// Equal to `start` while the event is `open`.
    pub end: Time,
    /// Its category and name.
    pub label: LabelId,
    /// Its thread or stream.
    pub track: TrackId,
    pub(crate) first_argument: u32,
    pub(crate) arguments: u8,
    pub(crate) stripe: u8,
    /// It began and never ended.
    pub open: bool,
}

impl Event {
    /// An event that has ended, and has no arguments.
    #[inline]
    pub fn new(label: LabelId, track: TrackId, (start, end): Span) -> Self {
        Self { start, end, label, track, first_argument: 0, arguments: 0, stripe: 0, open: false }
    }

    /// The same for two events of a process only if they have the same arguments.
    #[inline]
    pub fn arguments_key(&self) -> (u32, u8, u8) {
        (self.first_argument, self.arguments, self.stripe)
    }

    /// From its start to its end.
    #[inline]
    pub fn span(&self) -> Span {
        (self.start, self.end)
    }
}

/// One end of a point-to-point message.
#[derive(Clone, Copy, Debug, Encode, Decode)]
pub struct Message {
    /// Whether this is the sender's end.
    pub sent: bool,
    /// The other end's rank in the world.
    pub peer: u32,
    /// A number for the communicator, the same on both ends.
    pub comm: u32,
    /// MPI's tag.
    pub tag: i64,
    /// When the send began, or the receive ended.
    pub time: Time,
    /// `false` if the file leaves open whether there was such an end. It then may have a partner.
    pub is_certain: bool,
}

/// What a format with single samples says beyond the counts by function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Samples {
    /// How many there are.
    pub total: u64,
    /// How many have the thread and the time of an earlier one.
    pub repeated: u64,
}

/// What one pass over a process's events shows.
#[derive(Default)]
struct Census {
    labels: Vec<(LabelId, u64)>,
    extent: Option<Span>,
    has_irregular: bool,
}

/// One process's events.
#[derive(Default)]
pub struct Process {
    /// The host that it ran on.
    pub host: Option<String>,
    /// Its process id.
    pub pid: Option<u64>,
    /// The MPI rank that the file gives it.
    pub rank: Option<u32>,
    /// The executable's file name.
    pub program: Option<String>,
    /// From the profiler's start to its end.
    pub lifetime: Option<Span>,
    /// Its threads and streams.
    pub tracks: Interner<TrackId, Track>,
    /// Spares most events the search for their track.
    recent_tracks: [Option<TrackId>; RECENT_TRACKS],
    /// In no particular order.
    pub events: Column<EventId, Event>,
    arguments: Arguments,
    census: Census,
    /// What the file has on kernels, copies and allocations.
    pub work: Sorted<EventId, Work>,
    /// The calls of a device's runtime, each with its correlation id.
    pub runtime_calls: List<(EventId, u64)>,
    /// The value that a `comm` argument has for `MPI_COMM_WORLD`.
    pub world: Option<i64>,
    /// Calls or samples by label, from formats that have no events.
    pub counts: Vec<(LabelId, u64)>,
    /// Of a profile's rows: the least and the most time that each states, allowing for rounding.
    pub times: Vec<(LabelId, Span)>,
    /// Of a profile's tree: a caller, its callee on the same thread, and the callee's count.
    pub edges: Vec<(LabelId, LabelId, u64)>,
    /// `None` unless the format has single samples.
    pub samples: Option<Samples>,
    /// `None` unless the file accounts for every point-to-point message.
    pub messages: Option<List<Message>>,
}

impl Process {
    /// A process without events.
    pub fn new(pid: Option<u64>) -> Self {
        Self { pid, ..Self::default() }
    }

    /// The id of a track, which is added if it is new.
    #[inline(always)]
    pub fn track(&mut self, track: Track) -> TrackId {
        let (Track::Thread(number) | Track::Numbered(number) | Track::Stream { id: number, .. }) =
            track;
        let recent = &mut self.recent_tracks[number as usize % RECENT_TRACKS];
        match *recent {
            Some(id) if self.tracks[id] == track => id,
            _ => *recent.insert(self.tracks.add(track)),
        }
    }

    /// Takes out all tracks, for a reader that puts the events on others.
    pub fn take_tracks(&mut self) -> Interner<TrackId, Track> {
        self.recent_tracks = Default::default();
        std::mem::take(&mut self.tracks)
    }

    /// Adds an event.
    #[inline(always)]
    pub fn push(&mut self, label: LabelId, track: Track, start: Time, end: Time) -> EventId {
        let event = Event::new(label, self.track(track), (start, end));
        self.events.push(event)
    }

    /// Adds to an event's arguments.
    #[inline]
    pub fn attach(&mut self, event: EventId, arguments: &[Argument]) {
        if !arguments.is_empty() {
            self.arguments.attach(self.events.get_mut(event), arguments);
        }
    }

    /// Notes what the file has on the latest kernel, copy or allocation.
    pub fn add_work(&mut self, event: EventId, work: Work) {
        self.work.pairs_mut().push((event, work));
    }

    /// An event's arguments.
    #[inline]
    pub fn arguments_of(&self, event: &Event) -> Cow<'_, [Argument]> {
        self.arguments.of(event)
    }

    /// The value of an event's argument.
    #[inline]
    pub fn argument(&self, event: &Event, name: Option<TextId>) -> Option<i64> {
        let name = name?;
        self.arguments_of(event).iter().find(|argument| argument.name == name)?.value
    }

    /// Keeps only some events, which `keep` may also change. Those that remain get new ids.
    pub fn retain(&mut self, mut keep: impl FnMut(&mut Event) -> bool) {
        let has_links = !self.work.pairs().is_empty() || !self.runtime_calls.is_empty();
        let (mut moved, mut old, mut new) = (Sparse::<EventId, Option<EventId>>::default(), 0, 0);
        self.events.retain(|event| {
            let is_kept = keep(event);
            if has_links && (!is_kept || old != new) {
                moved.insert(old.into(), is_kept.then(|| new.into()));
            }
            (old, new) = (old + 1, new + usize::from(is_kept));
            is_kept
        });
        if !moved.is_empty() {
            let renumber =
                |id: &mut EventId| moved.get(*id).is_none_or(|new| new.map(|n| *id = n).is_some());
            self.work.pairs_mut().retain(|(id, _)| renumber(id));
            self.runtime_calls.retain(|(id, _)| renumber(id));
        }
    }

    /// Takes in another process's events. The functions give this trace's ids for the other's.
    pub fn append(
        &mut self,
        other: &Self,
        label: impl Fn(LabelId) -> LabelId,
        mut text: impl FnMut(TextId) -> TextId,
    ) {
        let tracks: IdVec<TrackId, TrackId> =
            other.tracks.values().map(|&track| self.tracks.add(track)).collect();
        let (before, mut arguments) = (self.events.len(), Vec::new());
        for old in &other.events {
            let new = Event::new(label(old.label), tracks[old.track], old.span());
            let id = self.events.push(Event { open: old.open, ..new });
            arguments.clear();
            let renamed = |old: &Argument| Argument { name: text(old.name), ..*old };
            arguments.extend(other.arguments_of(&old).iter().map(renamed));
            self.attach(id, &arguments);
        }
        let moved = |id: EventId| EventId::from(usize::from(id) + before);
        self.work.pairs_mut().extend(other.work.pairs().iter().map(|(id, work)| (moved(id), work)));
        self.runtime_calls.extend(other.runtime_calls.iter().map(|(id, link)| (moved(id), link)));
    }

    /// Moves its events out of memory.
    pub fn release(&mut self) {
        self.events.release();
        self.arguments.0.release();
        self.work.pairs_mut().release();
        self.runtime_calls.release();
        self.messages.iter_mut().for_each(List::release);
    }

    /// Frees what looking up its events has brought into memory.
    pub fn forget(&self) {
        self.events.forget();
        self.arguments.0.forget();
        self.work.pairs().forget();
    }

    /// Works out what the functions below give. `counts` is all zeros, before and after.
    pub(crate) fn take_census(&mut self, counts: &mut IdVec<LabelId, u64>) {
        let (mut used, mut extent, mut has_irregular) = (Vec::new(), (Time::MAX, Time::MIN), false);
        self.events.iter().for_each(|event| {
            if counts[event.label] == 0 {
                used.push(event.label);
            }
            counts[event.label] += 1;
            extent = (extent.0.min(event.start), extent.1.max(event.end));
            has_irregular |= event.open || event.end < event.start;
        });
        let extent = (!used.is_empty()).then_some(extent);
        let labels = used.into_iter().map(|label| (label, std::mem::take(&mut counts[label])));
        self.census = Census { labels: labels.collect(), extent, has_irregular };
    }

    /// The labels of its events, each once and with their number.
    pub fn labels(&self) -> impl Iterator<Item = (LabelId, u64)> {
        self.census.labels.iter().copied()
    }

    /// The same with a profile's counts; a label may come more than once.
    pub fn occurrences(&self) -> impl Iterator<Item = (LabelId, u64)> {
        self.labels().chain(self.counts.iter().copied())
    }

    /// From the first event's start to the last one's end.
    pub fn extent(&self) -> Option<Span> {
        self.census.extent
    }

    /// The events that are open, or end before they start.
    pub fn irregular(&self) -> impl Iterator<Item = (EventId, Event)> {
        let events = self.events.enumerated().take_while(|_| self.census.has_irregular);
        events.filter(|(_, event)| event.open || event.end < event.start)
    }
}
