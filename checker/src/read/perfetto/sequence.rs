//! What packets on one sequence take over from those before: interned texts, clocks and defaults.

use std::iter::repeat_n;

use tracewitness_trace::collections::{HashMap, List, TextId, Texts};
use tracewitness_trace::{Time, time};

use super::fields::{defaults, snapshot};
use super::layout::{Packet, Table, Text, Value};
use super::patterns::Number;
use super::wire::{self, Invalid};
use crate::read::device::agent;
use crate::read::number::argument_value;

const BOOT_CLOCK: u64 = 6;
/// The ids of clocks that belong to one sequence.
const SEQUENCE_CLOCKS: std::ops::Range<u64> = 64..128;

#[derive(Default)]
pub(super) struct Sequence {
    /// By [`Table`].
    interned: [Interned; 4],
    clock: Option<u64>,
    pub(super) track: Option<u64>,
    clocks: HashMap<u64, Clock>,
}

/// Texts by their interning ids. rocprofv3 gives the name of every range an id of its own.
#[derive(Default)]
struct Interned {
    /// Writers count ids upwards.
    counted: List<Option<TextId>>,
    others: HashMap<u64, TextId>,
}

impl Interned {
    #[inline(always)]
    fn get(&self, id: u64) -> Option<TextId> {
        self.counted.try_get(id as usize).flatten().or_else(|| self.other(id))
    }

    #[cold]
    fn other(&self, id: u64) -> Option<TextId> {
        self.others.get(&id).copied()
    }

    #[inline(always)]
    fn insert(&mut self, id: u64, text: TextId) {
        const MOST_SKIPPED: usize = 256;
        match (id as usize).checked_sub(self.counted.len()) {
            None => self.counted.set(id as usize, Some(text)),
            Some(skipped @ ..=MOST_SKIPPED) => {
                self.counted.extend(repeat_n(None, skipped));
                self.counted.push(Some(text));
            }
            Some(_) => _ = self.others.insert(id, text),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Clock {
    /// Added to a scaled timestamp to give boot time. An incremental clock keeps the result.
    base: Time,
    unit: u32,
    incremental: bool,
}

impl Sequence {
    #[inline(always)]
    pub(super) fn update(
        &mut self,
        (packet, bytes): (&Packet, &[u8]),
        shared: &mut HashMap<u64, Clock>,
        texts: &mut Texts,
    ) -> Result<(), Invalid> {
        if packet.cleared {
            *self = Self::default();
        }
        if let Some(defaults) = packet.defaults.clone().map(|range| &bytes[range]) {
            self.clock = wire::number(defaults, defaults::TIMESTAMP_CLOCK_ID)?;
            self.track = wire::number(
                wire::bytes(defaults, defaults::TRACK_EVENT)?.unwrap_or_default(),
                defaults::TRACK_UUID,
            )?;
        }
        if let Some(snapshot) = packet.snapshot.clone() {
            self.snapshot(&bytes[snapshot], shared)?;
        }
        for entry in &packet.interned {
            let (id, text) = (Number::or_zero(entry.id, bytes), &bytes[entry.text.clone()]);
            self.interned[entry.table as usize].insert(id, texts.add(text));
        }
        Ok(())
    }

    /// A snapshot reads several clocks at once, which ties each to the boot clock.
    #[cold]
    fn snapshot(&mut self, bytes: &[u8], shared: &mut HashMap<u64, Clock>) -> Result<(), Invalid> {
        let mut readings = Vec::new();
        wire::each(bytes, snapshot::CLOCKS, |clock| {
            let unit = wire::number(clock, snapshot::UNIT_MULTIPLIER_NS)?.unwrap_or(1) as u32;
            let reading = time(
                i128::from(wire::number(clock, snapshot::TIMESTAMP)?.unwrap_or(0))
                    * i128::from(unit),
            );
            let incremental = wire::number(clock, snapshot::IS_INCREMENTAL)? > Some(0);
            readings.push((
                wire::number(clock, snapshot::CLOCK_ID)?.unwrap_or(0),
                reading,
                unit,
                incremental,
            ));
            Ok(())
        })?;
        let boot = readings.iter().find(|reading| reading.0 == BOOT_CLOCK).map(|reading| reading.1);
        for (id, reading, unit, incremental) in readings {
            let boot = boot.unwrap_or(reading);
            let base = if incremental { boot } else { boot - reading };
            let clocks =
                if SEQUENCE_CLOCKS.contains(&id) { &mut self.clocks } else { &mut *shared };
            clocks.insert(id, Clock { base, unit, incremental });
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn boot_time(
        &mut self,
        stamp: u64,
        clock: Option<u64>,
        shared: &HashMap<u64, Clock>,
    ) -> Time {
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

    /// `None` for an id that was never interned.
    #[inline(always)]
    pub(super) fn text(
        &self,
        table: Table,
        text: &Text,
        packet: &[u8],
        texts: &mut Texts,
    ) -> Option<TextId> {
        match text {
            Text::Interned(id) => self.interned[table as usize].get(id.of(packet)),
            Text::Spelt(range) => Some(texts.add(&packet[range.clone()])),
        }
    }

    /// An annotation's value, if it is a whole number.
    #[inline(always)]
    pub(super) fn value(&self, value: &Option<Value>, packet: &[u8], texts: &Texts) -> Option<i64> {
        match value.as_ref()? {
            Value::Number(number) => Some(number.of(packet) as i64),
            Value::Text(Text::Spelt(range)) => annotation_value(&packet[range.clone()]),
            Value::Text(Text::Interned(id)) => {
                let text = self.interned[Table::AnnotationStrings as usize].get(id.of(packet))?;
                annotation_value(texts[text].as_bytes())
            }
        }
    }
}

/// Besides numbers, ROCm's tools write agents as `Agent-2` and sizes as `(64,4,1)`.
fn annotation_value(text: &[u8]) -> Option<i64> {
    if text.starts_with(b"Agent-") || text.starts_with(b"GPU-") {
        return agent(text).map(|agent| agent as i64);
    }
    match text.strip_prefix(b"(").and_then(|rest| rest.strip_suffix(b")")) {
        Some(axes) => axes
            .split(|&byte| byte == b',')
            .try_fold(1, |product: i64, axis| product.checked_mul(argument_value(axis)?)),
        None => argument_value(text),
    }
}
