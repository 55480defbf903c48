//! Decoding packets into tracks.

use std::io::Read;

use flate2::read::ZlibDecoder;
use ruzstd::decoding::StreamingDecoder;

use super::annotations::Annotations;
use super::fields::{annotation, descriptor, event, event_type, packet, stats, trace};
use super::sequence::{Clock, Packet, Sequence};
use super::tracks::{Optional, Slice, Tracks};
use super::wire::{self, Fields, Invalid};
use crate::read::input::{MAX_ITEM_BYTES, inflation_limit, too_long};
use tracewitness_trace::collections::{HashMap, IndexMap};
use tracewitness_trace::{Argument, DamageKind, Position, Time, Trace, time};

/// How often the memory that the tracks hold is looked at.
const EVENTS_PER_LOOK: u64 = 1 << 14;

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
    /// The place of the latest event's track.
    track: usize,
    events: u64,
}

impl<'t> Decoder<'t> {
    pub(super) fn new(trace: &'t mut Trace) -> Self {
        let tracks =
            Tracks { annotations: Annotations::new(&mut trace.texts), ..Tracks::default() };
        let (offset, sequences, sequence, clocks, inflated, track, events) = Default::default();
        Self { trace, tracks, offset, sequences, sequence, clocks, inflated, track, events }
    }

    pub(super) fn damaged(&mut self, kind: DamageKind) {
        self.trace.damaged(kind, Position::Byte(self.offset));
    }

    pub(super) fn packet(&mut self, bytes: &[u8], compressed: bool) -> Result<(), Invalid> {
        let (mut packet, mut fields) = (Packet::default(), Fields(bytes));
        while let Some(key) = fields.key()? {
            match key {
                packet::TIMESTAMP => packet.timestamp = Some(fields.varint()?),
                packet::TIMESTAMP_CLOCK_ID => packet.clock = Some(fields.varint()?),
                packet::SEQUENCE_ID => packet.sequence = fields.varint()?,
                packet::SEQUENCE_FLAGS | packet::INCREMENTAL_STATE_CLEARED => {
                    packet.cleared |= fields.varint()? & 1 == 1
                }
                packet::FIRST_PACKET_ON_SEQUENCE => packet.first = fields.varint()? != 0,
                packet::PREVIOUS_PACKET_DROPPED => packet.dropped_before = fields.varint()? != 0,
                packet::TRACK_EVENT => packet.event = Some(fields.bytes()?),
                packet::INTERNED_DATA => packet.interned = Some(fields.bytes()?),
                packet::CLOCK_SNAPSHOT => packet.snapshot = Some(fields.bytes()?),
                packet::DEFAULTS => packet.defaults = Some(fields.bytes()?),
                packet::TRACE_STATS => self.statistics(fields.bytes()?)?,
                packet::TRACK_DESCRIPTOR => self.descriptor(fields.bytes()?)?,
                packet::COMPRESSED_PACKETS | packet::ZSTD_COMPRESSED_PACKETS if compressed => {
                    return Err(Invalid);
                }
                packet::COMPRESSED_PACKETS => self.zlib(fields.bytes()?)?,
                packet::ZSTD_COMPRESSED_PACKETS => self.zstd(fields.bytes()?)?,
                _ => fields.skip(key)?,
            }
        }
        // Writers set the flag on a sequence's first packet too. In a merged file ids repeat, and
        // older writers do not say which packet is first; clearing the state gives them away.
        let count = self.sequences.len();
        self.sequence = place(&mut self.sequences, packet.sequence, self.sequence);
        let known = self.sequence < count;
        if packet.dropped_before && known && !packet.first && !packet.cleared {
            self.trace.overflowed = true;
        }
        let sequence = &mut self.sequences[self.sequence];
        sequence.update(&packet, &mut self.clocks, self.trace)?;
        let time =
            packet.timestamp.map(|stamp| sequence.boot_time(stamp, packet.clock, &self.clocks));
        match (packet.event, time) {
            (Some(event), Some(time)) => self.event(event, time)?,
            (Some(_), None) => self.damaged(DamageKind::incomplete("an event", "its timestamp")),
            (None, _) => {}
        }
        Ok(())
    }

    #[cold]
    fn zlib(&mut self, bytes: &[u8]) -> Result<(), Invalid> {
        self.compressed(ZlibDecoder::new(bytes))
    }

    #[cold]
    fn zstd(&mut self, mut frames: &[u8]) -> Result<(), Invalid> {
        while !frames.is_empty() {
            self.compressed(StreamingDecoder::new(&mut frames).map_err(|_| Invalid)?)?;
        }
        Ok(())
    }

    fn compressed(&mut self, unpacked: impl Read) -> Result<(), Invalid> {
        let room = inflation_limit(self.offset).saturating_sub(self.inflated);
        let limit = room.min(MAX_ITEM_BYTES as u64);
        let mut packets = Vec::new();
        unpacked.take(limit).read_to_end(&mut packets).map_err(|_| Invalid)?;
        self.inflated += packets.len() as u64;
        if packets.len() as u64 == limit {
            self.damaged(too_long("a compressed packet"));
            return Ok(());
        }
        wire::each(&packets, trace::PACKET, |packet| self.packet(packet, true))
    }

    #[cold]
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
    #[cold]
    fn descriptor(&mut self, bytes: &[u8]) -> Result<(), Invalid> {
        let track = self
            .tracks
            .by_uuid
            .entry(wire::number(bytes, descriptor::UUID)?.unwrap_or(0))
            .or_default();
        let mut fields = Fields(bytes);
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

    #[inline(never)]
    fn event(&mut self, bytes: &[u8], start: Time) -> Result<(), Invalid> {
        let sequence = &self.sequences[self.sequence];
        let (texts, tracks) = (&mut self.trace.texts, &mut self.tracks);
        let (mut kind, mut uuid, mut value) = (0, sequence.track, 0.0);
        // `Some(None)` is an id that was never interned.
        let (mut category, mut name) = (None, None);
        let annotations = &mut tracks.annotations;
        annotations.next_event();
        let mut fields = Fields(bytes);
        loop {
            // All of rocprofv3's own annotations are an interned name and a number.
            while let Some((id, number)) = fields.pair(
                event::DEBUG_ANNOTATIONS,
                annotation::NAME_IID,
                [annotation::UINT, annotation::INT],
            ) {
                if let Some(name) = sequence.annotation_names.get(id) {
                    annotations.add(name, || Some(number() as i64));
                }
            }
            let Some(key) = fields.key()? else { break };
            match key {
                event::TYPE => kind = fields.varint()?,
                event::TRACK_UUID => uuid = Some(fields.varint()?),
                event::NAME_IID => name = Some(sequence.names.get(fields.varint()?)),
                event::NAME => name = Some(Some(texts.add(fields.bytes()?))),
                event::CATEGORY_IIDS => {
                    category = category.or(Some(sequence.categories.get(fields.varint()?)))
                }
                event::PACKED_CATEGORY_IIDS => {
                    let first = wire::varint(fields.bytes()?);
                    category = first.map(|(id, _)| sequence.categories.get(id));
                }
                event::CATEGORIES => category = category.or(Some(Some(texts.add(fields.bytes()?)))),
                event::DEBUG_ANNOTATIONS => {
                    if let Some(Argument { name, value }) =
                        sequence.annotation(fields.bytes()?, texts)?
                    {
                        annotations.add(name, || value);
                    }
                }
                event::COUNTER_VALUE => value = fields.varint()? as i64 as f64,
                event::DOUBLE_COUNTER_VALUE => value = f64::from_bits(fields.fixed64()?),
                _ => fields.skip(key)?,
            }
        }
        self.track = place(&mut tracks.by_uuid, uuid.unwrap_or(0), self.track);
        let track = &mut tracks.by_uuid[self.track];
        match kind {
            event_type::SLICE_BEGIN | event_type::INSTANT => {
                let undefined = category == Some(None) || name == Some(None);
                let [category, name] =
                    [category, name].map(|id| id.flatten().unwrap_or_else(|| texts.add("")));
                let Annotations { kept: [begin, end, correlation], ref arguments, .. } =
                    *annotations;
                let first = track.arguments.len() as u32;
                track.arguments.extend(arguments.iter().copied());
                track.slices.push(Slice {
                    start,
                    end: Optional::new((kind == event_type::INSTANT).then_some(start)),
                    stated: [begin, end].map(|at| Optional::new(at.map(time))),
                    correlation: Optional::new(correlation),
                    label: self.trace.label_of(category, name),
                    arguments: (first, first + arguments.len() as u32),
                    depth: 0,
                });
                if undefined {
                    self.damaged(DamageKind::dangling("a name"));
                }
            }
            event_type::SLICE_END => _ = track.ends.push((start, track.slices.len() as u32)),
            event_type::COUNTER => _ = track.values.push((start, value)),
            _ => {}
        }
        self.events += 1;
        if self.events.is_multiple_of(EVENTS_PER_LOOK) {
            self.tracks.make_room();
        }
        Ok(())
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
