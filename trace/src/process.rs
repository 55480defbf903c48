//! One process's part of a trace.

use serde::{Deserialize, Serialize};

use crate::collections::{IdVec, Interner, TextId};
use crate::{Span, Time, Work, id};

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
#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// When it began.
    pub start: Time,
    /// Equal to `start` while the event is `open`.
    pub end: Time,
    /// Its category and name.
    pub label: LabelId,
    /// Its thread or stream.
    pub track: TrackId,
    first_argument: u32,
    arguments: u8,
    /// It began and never ended.
    pub open: bool,
}

impl Event {
    fn argument_range(&self) -> std::ops::Range<usize> {
        let first = self.first_argument as usize;
        first..first + usize::from(self.arguments)
    }
}

/// A named argument. Readers of formats with fixed slots use the ledger's words as names.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    /// Its name.
    pub name: TextId,
    /// `None` if it is not a whole number.
    pub value: Option<i64>,
}

/// One end of a point-to-point message.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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

/// One process's events.
#[derive(Debug, Default)]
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
    /// In no particular order.
    pub events: IdVec<EventId, Event>,
    /// The events' arguments, back to back.
    arguments: Vec<Argument>,
    /// What the file has on kernels, copies and allocations, in the order of their events.
    pub work: Vec<(EventId, Work)>,
    /// The calls of a device's runtime, each with its correlation id.
    pub runtime_calls: Vec<(EventId, u64)>,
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
    pub messages: Option<Vec<Message>>,
}

impl Process {
    /// A process without events.
    pub fn new(pid: Option<u64>) -> Self {
        Self { pid, ..Self::default() }
    }

    /// Adds an event.
    #[inline]
    pub fn push(&mut self, label: LabelId, track: Track, start: Time, end: Time) -> EventId {
        let track = match self.events.last() {
            Some(last) if self.tracks[last.track] == track => last.track,
            _ => self.tracks.add(track),
        };
        let (first_argument, arguments, open) = (0, 0, false);
        let event = Event { start, end, label, track, first_argument, arguments, open };
        self.events.push_and_get_key(event)
    }

    /// Adds to an event's arguments.
    #[inline]
    pub fn attach(&mut self, event: EventId, arguments: &[Argument]) {
        let event = &mut self.events[event];
        let total = usize::from(event.arguments) + arguments.len();
        // No call has this many; the cap keeps a flood of records from being copied over and over.
        if arguments.is_empty() || total > usize::from(u8::MAX) {
            return;
        }
        let had = event.argument_range();
        event.first_argument = self.arguments.len() as u32;
        event.arguments = total as u8;
        self.arguments.extend_from_within(had);
        self.arguments.extend_from_slice(arguments);
    }

    /// An event's arguments.
    #[inline]
    pub fn arguments_of(&self, event: &Event) -> &[Argument] {
        &self.arguments[event.argument_range()]
    }

    /// What the file has on a kernel, a copy or an allocation.
    pub fn work_of(&self, event: EventId) -> Option<&Work> {
        let index = self.work.binary_search_by_key(&event, |work| work.0).ok()?;
        Some(&self.work[index].1)
    }

    /// Keeps only some events, which `keep` may also change. Those that remain get new ids.
    pub fn retain(&mut self, mut keep: impl FnMut(&mut Event) -> bool) {
        let (mut dropped, mut index) = (Vec::new(), 0);
        self.events.retain_mut(|event| {
            let is_kept = keep(event);
            dropped.extend((!is_kept).then_some(index));
            index += 1;
            is_kept
        });
        let renumber = |id: &mut EventId| {
            let place = dropped.binary_search(&usize::from(*id));
            place.map_err(|before| *id = (usize::from(*id) - before).into()).is_err()
        };
        self.work.retain_mut(|(id, _)| renumber(id));
        self.runtime_calls.retain_mut(|(id, _)| renumber(id));
    }

    /// Takes in another process's events. The functions give this trace's ids for the other's.
    pub fn append(
        &mut self,
        mut other: Self,
        label: impl Fn(LabelId) -> LabelId,
        mut text: impl FnMut(TextId) -> TextId,
    ) {
        let tracks: IdVec<TrackId, TrackId> =
            other.tracks.values().map(|&track| self.tracks.add(track)).collect();
        for event in &mut other.events {
            (event.label, event.track) = (label(event.label), tracks[event.track]);
            event.first_argument += self.arguments.len() as u32;
        }
        other.arguments.iter_mut().for_each(|argument| argument.name = text(argument.name));
        let moved = |id: EventId| EventId::from(usize::from(id) + self.events.len());
        self.work.extend(other.work.iter().map(|&(id, work)| (moved(id), work)));
        self.runtime_calls.extend(other.runtime_calls.iter().map(|&(id, link)| (moved(id), link)));
        self.events.append(&mut other.events);
        self.arguments.append(&mut other.arguments);
    }

    /// Labels with how often they occur; a label may come more than once.
    pub fn occurrences(&self) -> impl Iterator<Item = (LabelId, u64)> {
        self.events.iter().map(|event| (event.label, 1)).chain(self.counts.iter().copied())
    }

    /// From the first event's start to the last one's end.
    pub fn extent(&self) -> Option<Span> {
        self.events.iter().map(|e| (e.start, e.end)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }
}
