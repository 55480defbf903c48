//! Decoding packets into tracks.

use std::io::Read;

use flate2::read::ZlibDecoder;
use ruzstd::decoding::StreamingDecoder;

use super::annotations::{Annotations, BOOKKEEPING};
use super::fields::{descriptor, event_type, packet, stats, trace};
use super::layout::{Annotation, Event, Packet, Table};
use super::patterns::{Number, Patterns};
use super::sequence::{Clock, Sequence};
use super::tracks::{Optional, Slice, Tracks};
use super::wire::{self, Fields, Invalid, Key};
use crate::read::input::{MAX_ITEM_BYTES, inflation_limit, too_long};
use tracewitness_trace::collections::{HashMap, IndexMap};
use tracewitness_trace::{Argument, DamageKind, Position, Time, Trace, time};

/// How often the memory that the tracks hold is looked at.
const EVENTS_PER_LOOK: u64 = 1 << 14;
const RECENT_TRACKS: usize = 32;

pub(super) struct Decoder<'t> {
    pub(super) trace: &'t mut Trace,
    pub(super) tracks: Tracks,
    /// Where the current packet is in the file.
    pub(super) offset: u64,
    sequences: IndexMap<u64, Sequence>,
    /// The place of the current packet's.
    sequence: usize,
    /// Clocks that all sequences share.
    clocks: HashMap<u64, Clock>,
    inflated: u64,
    /// For the packets inside a compressed one. It is taken out while they are read, so that one
    /// which is compressed again finds none, and is refused.
    inner_patterns: Option<Patterns<Packet>>,
    /// The places of recent events' tracks, by the low bits of their ids.
    recent_tracks: [usize; RECENT_TRACKS],
    events: u64,
}

impl<'t> Decoder<'t> {
    pub(super) fn new(trace: &'t mut Trace) -> Self {
        let tracks =
            Tracks { annotations: Annotations::new(&mut trace.texts), ..Tracks::default() };
        let (offset, sequences, sequence, clocks, inflated, recent_tracks, events) =
            Default::default();
        Self {
            trace,
            tracks,
            offset,
            sequences,
            sequence,
            clocks,
            inflated,
            inner_patterns: Some(Patterns::default()),
            recent_tracks,
            events,
        }
    }

    pub(super) fn damaged(&mut self, kind: DamageKind) {
        self.trace.damaged(kind, Position::Byte(self.offset));
    }

    #[inline(always)]
    pub(super) fn packet(
        &mut self,
        patterns: &mut Patterns<Packet>,
        bytes: &[u8],
    ) -> Result<(), Invalid> {
        let packet = patterns.layout(bytes, |layout, mask| layout.find(bytes, mask));
        for (key, range) in &packet.standalone {
            self.standalone(*key, &bytes[range.clone()])?;
        }
        if packet.has_invalid_field {
            return Err(Invalid);
        }
        // Writers set the flag on a sequence's first packet too. In a merged file ids repeat, and
        // older writers do not say which packet is first; clearing the state gives them away.
        let count = self.sequences.len();
        self.sequence =
            place(&mut self.sequences, Number::or_zero(packet.sequence, bytes), self.sequence);
        let known = self.sequence < count;
        if packet.dropped_before && known && !packet.first && !packet.cleared {
            self.trace.overflowed = true;
        }
        let sequence = &mut self.sequences[self.sequence];
        sequence.update((packet, bytes), &mut self.clocks, &mut self.trace.texts)?;
        if packet.has_invalid_entry {
            return Err(Invalid);
        }
        let time = packet.timestamp.map(
            #[inline(always)]
            |at| sequence.boot_time(at.of(bytes), packet.clock, &self.clocks),
        );
        match (&packet.event, time) {
            (Some(Ok(event)), Some(time)) => self.event((event, &packet.annotations, bytes), time),
            (Some(Err(Invalid)), Some(_)) => return Err(Invalid),
            (Some(_), None) => self.damaged(DamageKind::incomplete("an event", "its timestamp")),
            (None, _) => {}
        }
        Ok(())
    }

    #[cold]
    fn standalone(&mut self, key: Key, bytes: &[u8]) -> Result<(), Invalid> {
        match key {
            packet::TRACE_STATS => self.statistics(bytes),
            packet::TRACK_DESCRIPTOR => self.descriptor(bytes),
            _ => {
                let mut patterns = self.inner_patterns.take().ok_or(Invalid)?;
                let read = match key {
                    packet::COMPRESSED_PACKETS => {
                        self.compressed(&mut patterns, ZlibDecoder::new(bytes))
                    }
                    _ => self.zstd(&mut patterns, bytes),
                };
                self.inner_patterns = Some(patterns);
                read
            }
        }
    }

    fn zstd(&mut self, patterns: &mut Patterns<Packet>, mut frames: &[u8]) -> Result<(), Invalid> {
        while !frames.is_empty() {
            self.compressed(patterns, StreamingDecoder::new(&mut frames).map_err(|_| Invalid)?)?;
        }
        Ok(())
    }

    fn compressed(
        &mut self,
        patterns: &mut Patterns<Packet>,
        unpacked: impl Read,
    ) -> Result<(), Invalid> {
        let room = inflation_limit(self.offset).saturating_sub(self.inflated);
        let limit = room.min(MAX_ITEM_BYTES as u64);
        let mut packets = Vec::new();
        unpacked.take(limit).read_to_end(&mut packets).map_err(|_| Invalid)?;
        self.inflated += packets.len() as u64;
        if packets.len() as u64 == limit {
            self.damaged(too_long("a compressed packet"));
            return Ok(());
        }
        wire::each(&packets, trace::PACKET, |packet| self.packet(patterns, packet))
    }

    fn statistics(&mut self, bytes: &[u8]) -> Result<(), Invalid> {
        wire::each(bytes, stats::BUFFER_STATS, |buffer| {
            let (overwritten, discarded) = (
                wire::number(buffer, stats::CHUNKS_OVERWRITTEN)?,
                wire::number(buffer, stats::CHUNKS_DISCARDED)?,
            );
            if overwritten.max(discarded) > Some(0) {
                self.trace.overflowed = true;
            }
            Ok(())
        })
    }

    /// A track may be described several times, each time in part.
    fn descriptor(&mut self, bytes: &[u8]) -> Result<(), Invalid> {
        let track = self
            .tracks
            .by_uuid
            .entry(wire::number(bytes, descriptor::UUID)?.unwrap_or(0))
            .or_default();
        let mut fields = Fields::of(bytes);
        while let Some(key) = fields.key()? {
            match key {
                descriptor::NAME | descriptor::STATIC_NAME | descriptor::ATRACE_NAME => {
                    track.name = Some(String::from_utf8_lossy(fields.bytes()?).into())
                }
                descriptor::PROCESS => {
                    track.pid = wire::number(fields.bytes()?, descriptor::PID)?.or(track.pid)
                }
                descriptor::THREAD => {
                    let thread = fields.bytes()?;
                    track.pid = wire::number(thread, descriptor::PID)?.or(track.pid);
                    track.tid = wire::number(thread, descriptor::TID)?.or(track.tid);
                }
                descriptor::PARENT_UUID => track.parent = Some(fields.varint()?),
                descriptor::COUNTER => track.is_counter = fields.bytes().map(|_| true)?,
                _ => fields.skip(key)?,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn event(&mut self, (event, annotations, bytes): (&Event, &[Annotation], &[u8]), start: Time) {
        let sequence = &self.sequences[self.sequence];
        let (texts, tracks) = (&mut self.trace.texts, &mut self.tracks);
        let uuid = match event.track {
            Some(uuid) => uuid.of(bytes),
            None => sequence.track.unwrap_or(0),
        };
        let recent = &mut self.recent_tracks[uuid as usize % RECENT_TRACKS];
        *recent = place(&mut tracks.by_uuid, uuid, *recent);
        let track = &mut tracks.by_uuid[*recent];
        let is_slice = matches!(event.kind, event_type::SLICE_BEGIN | event_type::INSTANT);
        let (first, mut bookkeeping) = (track.arguments.len() as u32, [&None; BOOKKEEPING.len()]);
        for Annotation { name, value } in annotations {
            let Some(name) = sequence.text(Table::AnnotationNames, name, bytes, texts) else {
                continue;
            };
            if let Some(place) = tracks.annotations.add(name) {
                bookkeeping[place] = value;
            } else if is_slice {
                track.arguments.push(Argument { name, value: sequence.value(value, bytes, texts) });
            }
        }
        match event.kind {
            _ if is_slice => {
                let category = sequence.text(Table::Categories, &event.category, bytes, texts);
                let name = sequence.text(Table::Names, &event.name, bytes, texts);
                let is_dangling = category.is_none() || name.is_none();
                let category = category.unwrap_or_else(|| texts.add(""));
                let name = name.unwrap_or_else(|| texts.add(""));
                let [begin, end, correlation, ..] = bookkeeping;
                let begin = Optional::new(sequence.value(begin, bytes, texts).map(time));
                let end = Optional::new(sequence.value(end, bytes, texts).map(time));
                track.slices.push(Slice {
                    start,
                    end: Optional::new((event.kind == event_type::INSTANT).then_some(start)),
                    stated: [begin, end],
                    correlation: Optional::new(sequence.value(correlation, bytes, texts)),
                    label: self.trace.label_of(category, name),
                    arguments: (first, track.arguments.len() as u32),
                    depth: 0,
                });
                if is_dangling {
                    self.damaged(DamageKind::dangling("a name"));
                }
            }
            event_type::SLICE_END => _ = track.ends.push((start, track.slices.len() as u32)),
            event_type::COUNTER => {
                _ = track.values.push((start, event.count.as_ref().map_or(0.0, |it| it.of(bytes))))
            }
            _ => {}
        }
        self.events += 1;
        if self.events.is_multiple_of(EVENTS_PER_LOOK) {
            self.tracks.make_room();
        }
    }
}

/// The place of an id, which is added if it is new. Often it is the `latest` again.
#[inline(always)]
fn place<T: Default>(map: &mut IndexMap<u64, T>, id: u64, latest: usize) -> usize {
    if map.get_index(latest).is_some_and(|(&known, _)| known == id) {
        return latest;
    }
    map.get_index_of(&id).unwrap_or_else(|| map.insert_full(id, T::default()).0)
}
