//! Decoding packets into tracks. Field numbers are those of Perfetto's `.proto` files.

use std::io::Read;

use flate2::read::ZlibDecoder;

use super::tracks::{Slice, Tracks};
use super::wire::{self, Fields, Invalid, Value};
use crate::read::input::{MAX_ITEM_BYTES, inflation_limit, too_long};
use crate::read::number::argument_value;
use tracewitness_trace::collections::{HashMap, TextId, Texts};
use tracewitness_trace::{Argument, DamageKind, Position, Time, Trace, time};

const BOOT_CLOCK: u64 = 6;

// Fields of InternedData, and the tables that they fill.
const CATEGORIES: u64 = 1;
const NAMES: u64 = 2;
const ANNOTATION_NAMES: u64 = 3;
const ANNOTATION_STRINGS: u64 = 29;

/// What packets on one sequence take over from those before.
#[derive(Default)]
struct Sequence {
    /// Table and interning id to an id in the trace's texts.
    interned: HashMap<(u64, u64), TextId>,
    clock: Option<u64>,
    track: Option<u64>,
    clocks: HashMap<u64, Clock>,
}

#[derive(Clone, Copy)]
struct Clock {
    /// Added to a scaled timestamp to give boot time. An incremental clock keeps the result.
    base: Time,
    unit: u32,
    incremental: bool,
}

/// The parts of a packet, which come in any order but must be used in this one.
#[derive(Default)]
struct Packet<'a> {
    sequence: u64,
    cleared: bool,
    first: bool,
    dropped_before: bool,
    defaults: Option<&'a [u8]>,
    snapshot: Option<&'a [u8]>,
    interned: Option<&'a [u8]>,
    timestamp: Option<u64>,
    clock: Option<u64>,
    event: Option<&'a [u8]>,
}

pub(super) struct Decoder<'t> {
    pub(super) trace: &'t mut Trace,
    pub(super) tracks: Tracks,
    /// Where the current packet is in the file.
    pub(super) offset: u64,
    sequences: HashMap<u64, Sequence>,
    /// Clocks that all sequences share.
    clocks: HashMap<u64, Clock>,
    inflated: u64,
    /// The names `begin_ns`, `end_ns`, `delta_ns` and `tid`.
    timing: [TextId; 4],
}

impl<'t> Decoder<'t> {
    pub(super) fn new(trace: &'t mut Trace) -> Self {
        let timing = ["begin_ns", "end_ns", "delta_ns", "tid"].map(|name| trace.texts.add(name));
        let (tracks, sequences, clocks) = Default::default();
        Self { trace, tracks, offset: 0, sequences, clocks, inflated: 0, timing }
    }

    pub(super) fn damaged(&mut self, kind: DamageKind) {
        self.trace.damaged(kind, Position::Byte(self.offset));
    }

    pub(super) fn packet(&mut self, bytes: &[u8], compressed: bool) -> Result<(), Invalid> {
        let (mut packet, mut fields) = (Packet::default(), Fields(bytes));
        while let Some(field) = fields.next()? {
            match field {
                (6, Value::Bytes(bytes)) => packet.snapshot = Some(bytes),
                (8, Value::Number(number)) => packet.timestamp = Some(number),
                (10, Value::Number(number)) => packet.sequence = number,
                (11, Value::Bytes(bytes)) => packet.event = Some(bytes),
                (12, Value::Bytes(bytes)) => packet.interned = Some(bytes),
                (13 | 41, Value::Number(flags)) => packet.cleared |= flags & 1 == 1,
                (35, Value::Bytes(bytes)) => self.statistics(bytes)?,
                (42, Value::Number(flag)) => packet.dropped_before = flag != 0,
                (50, Value::Bytes(_)) if compressed => return Err(Invalid),
                (50, Value::Bytes(bytes)) => self.compressed(bytes)?,
                (58, Value::Number(number)) => packet.clock = Some(number),
                (59, Value::Bytes(bytes)) => packet.defaults = Some(bytes),
                (60, Value::Bytes(bytes)) => self.descriptor(bytes)?,
                (87, Value::Number(flag)) => packet.first = flag != 0,
                _ => {}
            }
        }
        // Writers set the flag on a sequence's first packet too. In a merged file ids repeat, and
        // older writers do not say which packet is first; clearing the state gives them away.
        let known = self.sequences.contains_key(&packet.sequence);
        if packet.dropped_before && known && !packet.first && !packet.cleared {
            self.trace.overflowed = true;
        }
        let sequence = self.sequences.entry(packet.sequence).or_default();
        sequence.update(&packet, &mut self.clocks, self.trace)?;
        let time =
            packet.timestamp.map(|stamp| sequence.boot_time(stamp, packet.clock, &self.clocks));
        match (packet.event, time) {
            (Some(event), Some(time)) => self.event(event, packet.sequence, time)?,
            (Some(_), None) => self.damaged(DamageKind::incomplete("an event", "its timestamp")),
            (None, _) => {}
        }
        Ok(())
    }

    fn compressed(&mut self, bytes: &[u8]) -> Result<(), Invalid> {
        let room = inflation_limit(self.offset).saturating_sub(self.inflated);
        let limit = room.min(MAX_ITEM_BYTES as u64);
        let mut packets = Vec::new();
        ZlibDecoder::new(bytes).take(limit).read_to_end(&mut packets).map_err(|_| Invalid)?;
        self.inflated += packets.len() as u64;
        if packets.len() as u64 == limit {
            self.damaged(too_long("a compressed packet"));
            return Ok(());
        }
        wire::each(&packets, 1, |packet| self.packet(packet, true))
    }

    fn statistics(&mut self, bytes: &[u8]) -> Result<(), Invalid> {
        wire::each(bytes, 1, |buffer| {
            let (overwritten, discarded) = (wire::number(buffer, 3)?, wire::number(buffer, 18)?);
            if overwritten.max(discarded) > Some(0) {
                self.trace.overflowed = true;
            }
            Ok(())
        })
    }

    /// A track may be described several times, each time in part.
    fn descriptor(&mut self, bytes: &[u8]) -> Result<(), Invalid> {
        let track = self.tracks.by_uuid.entry(wire::number(bytes, 1)?.unwrap_or(0)).or_default();
        let mut fields = Fields(bytes);
        while let Some(field) = fields.next()? {
            match field {
                (2 | 10 | 13, Value::Bytes(name)) => {
                    track.name = Some(String::from_utf8_lossy(name).into())
                }
                (3, Value::Bytes(process)) => track.pid = wire::number(process, 1)?.or(track.pid),
                (4, Value::Bytes(thread)) => {
                    track.pid = wire::number(thread, 1)?.or(track.pid);
                    track.tid = wire::number(thread, 2)?.or(track.tid);
                }
                (5, Value::Number(parent)) => track.parent = Some(parent),
                (8, Value::Bytes(_)) => track.is_counter = true,
                _ => {}
            }
        }
        Ok(())
    }

    fn event(&mut self, bytes: &[u8], sequence: u64, start: Time) -> Result<(), Invalid> {
        let Some(sequence) = self.sequences.get(&sequence) else { return Ok(()) };
        let (texts, tracks) = (&mut self.trace.texts, &mut self.tracks);
        let (mut kind, mut uuid, mut value) = (0, sequence.track, 0.0);
        // `Some(None)` is an id that was never interned.
        let (mut category, mut name) = (None, None);
        let (mut timing, first) = ([None; 4], tracks.arguments.len());
        let mut fields = Fields(bytes);
        while let Some(field) = fields.next()? {
            match field {
                (3, Value::Number(id)) => {
                    category = category.or(Some(sequence.text(CATEGORIES, id)))
                }
                (3, Value::Bytes(packed)) => {
                    category = wire::varint(packed).map(|(id, _)| sequence.text(CATEGORIES, id));
                }
                (4, Value::Bytes(bytes)) => {
                    let Some(argument) = sequence.annotation(bytes, texts)? else { continue };
                    *tracks.annotations.entry(argument.name).or_default() += 1;
                    match self.timing.iter().position(|&name| name == argument.name) {
                        Some(slot) => timing[slot] = argument.value,
                        None => tracks.arguments.push(argument),
                    }
                }
                (9, Value::Number(number)) => kind = number,
                (10, Value::Number(id)) => name = Some(sequence.text(NAMES, id)),
                (11, Value::Number(number)) => uuid = Some(number),
                (22, Value::Bytes(text)) => category = category.or(Some(Some(texts.add(text)))),
                (23, Value::Bytes(text)) => name = Some(Some(texts.add(text))),
                (30, Value::Number(number)) => value = number as i64 as f64,
                (44, Value::Number(bits)) => value = f64::from_bits(bits),
                _ => {}
            }
        }
        let track = tracks.by_uuid.entry(uuid.unwrap_or(0)).or_default();
        match kind {
            1 | 3 => {
                let undefined = category == Some(None) || name == Some(None);
                let [category, name] =
                    [category, name].map(|id| id.flatten().unwrap_or_else(|| texts.add("")));
                let [begin, end, _, tid] = timing;
                track.slices.push(Slice {
                    start,
                    end: end.map(time).or((kind == 3).then_some(start)),
                    true_start: begin.map_or(start, time),
                    label: self.trace.label_of(category, name),
                    tid: tid.unwrap_or(0) as u32,
                    arguments: first as u32..tracks.arguments.len() as u32,
                    depth: 0,
                    instant: kind == 3,
                });
                if undefined {
                    self.damaged(DamageKind::dangling("a name"));
                }
                return Ok(());
            }
            2 => track.ends.push((start, track.slices.len() as u32)),
            4 => track.values.push((start, value)),
            _ => {}
        }
        tracks.arguments.truncate(first);
        Ok(())
    }
}

impl Sequence {
    fn text(&self, table: u64, id: u64) -> Option<TextId> {
        self.interned.get(&(table, id)).copied()
    }

    fn update(
        &mut self,
        packet: &Packet<'_>,
        shared: &mut HashMap<u64, Clock>,
        trace: &mut Trace,
    ) -> Result<(), Invalid> {
        if packet.cleared {
            *self = Self::default();
        }
        if let Some(defaults) = packet.defaults {
            self.clock = wire::number(defaults, 58)?;
            self.track = wire::number(wire::bytes(defaults, 11)?.unwrap_or_default(), 11)?;
        }
        if let Some(snapshot) = packet.snapshot {
            self.snapshot(snapshot, shared)?;
        }
        let mut fields = Fields(packet.interned.unwrap_or_default());
        while let Some(field) = fields.next()? {
            if let (
                table @ (CATEGORIES | NAMES | ANNOTATION_NAMES | ANNOTATION_STRINGS),
                Value::Bytes(entry),
            ) = field
            {
                let text = trace.texts.add(wire::bytes(entry, 2)?.unwrap_or_default());
                self.interned.insert((table, wire::number(entry, 1)?.unwrap_or(0)), text);
            }
        }
        Ok(())
    }

    /// A snapshot reads several clocks at once, which ties each to the boot clock.
    fn snapshot(&mut self, bytes: &[u8], shared: &mut HashMap<u64, Clock>) -> Result<(), Invalid> {
        let mut readings = Vec::new();
        wire::each(bytes, 1, |clock| {
            let unit = wire::number(clock, 4)?.unwrap_or(1) as u32;
            let reading = time(i128::from(wire::number(clock, 2)?.unwrap_or(0)) * i128::from(unit));
            let incremental = wire::number(clock, 3)? > Some(0);
            readings.push((wire::number(clock, 1)?.unwrap_or(0), reading, unit, incremental));
            Ok(())
        })?;
        let boot = readings.iter().find(|reading| reading.0 == BOOT_CLOCK).map(|reading| reading.1);
        for (id, reading, unit, incremental) in readings {
            let boot = boot.unwrap_or(reading);
            let base = if incremental { boot } else { boot - reading };
            let clocks = if (64..128).contains(&id) { &mut self.clocks } else { &mut *shared };
            clocks.insert(id, Clock { base, unit, incremental });
        }
        Ok(())
    }

    fn boot_time(&mut self, stamp: u64, clock: Option<u64>, shared: &HashMap<u64, Clock>) -> Time {
        let Some(id) = clock.or(self.clock).filter(|&id| id != BOOT_CLOCK) else {
            return time(stamp);
        };
        let mut copy = shared.get(&id).copied();
        let Some(clock) = self.clocks.get_mut(&id).or(copy.as_mut()) else { return time(stamp) };
        let now = time(i128::from(clock.base) + i128::from(stamp) * i128::from(clock.unit));
        if clock.incremental {
            clock.base = now;
        }
        now
    }

    fn annotation(&self, bytes: &[u8], texts: &mut Texts) -> Result<Option<Argument>, Invalid> {
        let (mut name, mut value, mut fields) = (None, None, Fields(bytes));
        while let Some(field) = fields.next()? {
            match field {
                (1, Value::Number(id)) => name = self.text(ANNOTATION_NAMES, id),
                (10, Value::Bytes(text)) => name = Some(texts.add(text)),
                (2 | 3 | 4 | 7, Value::Number(number)) => value = Some(number as i64),
                (6, Value::Bytes(text)) => value = argument_value(text),
                (17, Value::Number(id)) => {
                    let text = self.text(ANNOTATION_STRINGS, id);
                    value = text.and_then(|text| argument_value(texts[text].as_bytes()));
                }
                _ => {}
            }
        }
        Ok(name.map(|name| Argument { name, value }))
    }
}
