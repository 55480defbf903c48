//! Where a packet has the fields that the reader needs. What seldom differs is taken by value.

use std::mem::take;
use std::ops::Range;

use super::fields::{annotation, event, interned, packet};
use super::patterns::{Mask, Number};
use super::wire::{Fields, Invalid, Key};

/// A packet's parts, which come in any order but must be used in this one. Those before an invalid
/// one still hold for the packets that follow.
#[derive(Default, Debug)]
pub(super) struct Packet {
    /// Statistics, descriptors and compressed packets.
    pub(super) standalone: Vec<(Key, Range<usize>)>,
    pub(super) has_invalid_field: bool,
    pub(super) sequence: Option<Number>,
    pub(super) cleared: bool,
    pub(super) first: bool,
    pub(super) dropped_before: bool,
    pub(super) defaults: Option<Range<usize>>,
    pub(super) snapshot: Option<Range<usize>>,
    pub(super) interned: Vec<Entry>,
    pub(super) has_invalid_entry: bool,
    pub(super) timestamp: Option<Number>,
    pub(super) clock: Option<u64>,
    pub(super) event: Option<Result<Event, Invalid>>,
    /// The event's.
    pub(super) annotations: Vec<Annotation>,
}

/// What a sequence interns.
#[derive(Clone, Copy, Debug)]
pub(super) enum Table {
    Categories,
    Names,
    AnnotationNames,
    AnnotationStrings,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) table: Table,
    pub(super) id: Option<Number>,
    pub(super) text: Range<usize>,
}

#[derive(Default, Debug)]
pub(super) struct Event {
    pub(super) kind: u64,
    pub(super) track: Option<Number>,
    pub(super) category: Text,
    pub(super) name: Text,
    pub(super) count: Option<Count>,
}

#[derive(Debug)]
pub(super) enum Text {
    Interned(Number),
    Spelt(Range<usize>),
}

impl Default for Text {
    fn default() -> Self {
        Self::Spelt(0..0)
    }
}

/// A counter's value.
#[derive(Debug)]
pub(super) enum Count {
    Whole(Number),
    Double(Range<usize>),
}

impl Count {
    pub(super) fn of(&self, packet: &[u8]) -> f64 {
        match self {
            Self::Whole(number) => number.of(packet) as i64 as f64,
            Self::Double(range) => packet[range.clone()].try_into().map_or(0.0, f64::from_le_bytes),
        }
    }
}

#[derive(Debug)]
pub(super) struct Annotation {
    pub(super) name: Text,
    pub(super) value: Option<Value>,
}

#[derive(Debug)]
pub(super) enum Value {
    Number(Number),
    Text(Text),
}

impl Packet {
    /// Becomes the layout of another packet.
    pub(super) fn find(&mut self, bytes: &[u8], mask: &mut Mask) {
        *self = Self {
            interned: emptied(&mut self.interned),
            annotations: emptied(&mut self.annotations),
            ..Self::default()
        };
        self.has_invalid_field = self.find_fields(Fields::of(bytes), mask).is_err();
    }

    fn find_fields(&mut self, mut fields: Fields<'_>, mask: &mut Mask) -> Result<(), Invalid> {
        let (mut event, mut interned) = (None, None);
        while let Some(key) = fields.key()? {
            match key {
                packet::TIMESTAMP => self.timestamp = Some(mask.number(&mut fields)?),
                packet::TIMESTAMP_CLOCK_ID => self.clock = Some(fields.varint()?),
                packet::SEQUENCE_ID => self.sequence = Some(mask.number(&mut fields)?),
                packet::SEQUENCE_FLAGS | packet::INCREMENTAL_STATE_CLEARED => {
                    self.cleared |= fields.varint()? & 1 == 1
                }
                packet::FIRST_PACKET_ON_SEQUENCE => self.first = fields.varint()? != 0,
                packet::PREVIOUS_PACKET_DROPPED => self.dropped_before = fields.varint()? != 0,
                packet::TRACK_EVENT => event = Some(fields.nested()?),
                packet::INTERNED_DATA => interned = Some(fields.nested()?),
                packet::CLOCK_SNAPSHOT => self.snapshot = Some(mask.bytes(&mut fields)?),
                packet::DEFAULTS => self.defaults = Some(mask.bytes(&mut fields)?),
                packet::TRACE_STATS
                | packet::TRACK_DESCRIPTOR
                | packet::COMPRESSED_PACKETS
                | packet::ZSTD_COMPRESSED_PACKETS => {
                    self.standalone.push((key, mask.bytes(&mut fields)?))
                }
                _ => mask.skip(&mut fields, key)?,
            }
        }
        self.event = event.map(|fields| self.find_event(fields, mask));
        self.has_invalid_entry =
            interned.is_some_and(|fields| self.find_interned(fields, mask).is_err());
        Ok(())
    }

    fn find_interned(&mut self, mut fields: Fields<'_>, mask: &mut Mask) -> Result<(), Invalid> {
        while let Some(key) = fields.key()? {
            let table = match key {
                interned::CATEGORIES => Table::Categories,
                interned::NAMES => Table::Names,
                interned::ANNOTATION_NAMES => Table::AnnotationNames,
                interned::ANNOTATION_STRINGS => Table::AnnotationStrings,
                _ => {
                    mask.skip(&mut fields, key)?;
                    continue;
                }
            };
            let (mut entry, mut fields) = (Entry { table, id: None, text: 0..0 }, fields.nested()?);
            while let Some(key) = fields.key()? {
                match key {
                    interned::IID => entry.id = Some(mask.number(&mut fields)?),
                    interned::TEXT => entry.text = mask.bytes(&mut fields)?,
                    _ => mask.skip(&mut fields, key)?,
                }
            }
            self.interned.push(entry);
        }
        Ok(())
    }

    fn find_event(&mut self, mut fields: Fields<'_>, mask: &mut Mask) -> Result<Event, Invalid> {
        let (mut event, mut category) = (Event::default(), None);
        while let Some(key) = fields.key()? {
            let fields = &mut fields;
            match key {
                event::TYPE => event.kind = fields.varint()?,
                event::TRACK_UUID => event.track = Some(mask.number(fields)?),
                event::NAME_IID => event.name = Text::Interned(mask.number(fields)?),
                event::NAME => event.name = Text::Spelt(mask.bytes(fields)?),
                event::CATEGORY_IIDS => {
                    _ = category.get_or_insert(Text::Interned(mask.number(fields)?))
                }
                event::CATEGORIES => _ = category.get_or_insert(Text::Spelt(mask.bytes(fields)?)),
                event::PACKED_CATEGORY_IIDS => {
                    category = mask.number(&mut fields.nested()?).ok().map(Text::Interned)
                }
                event::DEBUG_ANNOTATIONS => {
                    self.annotations.extend(find_annotation(fields.nested()?, mask)?)
                }
                event::COUNTER_VALUE => event.count = Some(Count::Whole(mask.number(fields)?)),
                event::DOUBLE_COUNTER_VALUE => {
                    event.count = Some(Count::Double(mask.fixed(fields, 8)?))
                }
                _ => mask.skip(fields, key)?,
            }
        }
        Ok(Event { category: category.unwrap_or_default(), ..event })
    }
}

/// `None` if it has no name.
fn find_annotation(mut fields: Fields<'_>, mask: &mut Mask) -> Result<Option<Annotation>, Invalid> {
    let (mut name, mut value) = (None, None);
    while let Some(key) = fields.key()? {
        let fields = &mut fields;
        match key {
            annotation::NAME_IID => name = Some(Text::Interned(mask.number(fields)?)),
            annotation::NAME => name = Some(Text::Spelt(mask.bytes(fields)?)),
            annotation::BOOL | annotation::UINT | annotation::INT | annotation::POINTER => {
                value = Some(Value::Number(mask.number(fields)?))
            }
            annotation::STRING => value = Some(Value::Text(Text::Spelt(mask.bytes(fields)?))),
            annotation::STRING_IID => {
                value = Some(Value::Text(Text::Interned(mask.number(fields)?)))
            }
            _ => mask.skip(fields, key)?,
        }
    }
    Ok(name.map(|name| Annotation { name, value }))
}

/// A list's room, without its items.
fn emptied<T>(list: &mut Vec<T>) -> Vec<T> {
    list.clear();
    take(list)
}

#[cfg(test)]
mod tests {
    use super::super::patterns::Patterns;
    use super::*;

    /// A begin with a field of every kind that has a blank, and the name that it interns.
    const PACKET: &[u8] = b"\x40\x81\x82\x03\xd0\x03\x06\x50\x02\x68\x02\x18\x85\x01\
        \x5a\x32\x48\x01\x58\x87\x01\x1a\x02\x01\x02\x50\x09\xf0\x01\x05\xe1\x02abcdefgh\
        \x22\x05\x08\x01\x18\x81\x01\x22\x08\x52\x02id\x32\x0242\x22\x02\x08\x02\x35\x00\x00\x00\x00\
        \x62\x0a\x12\x08\x08\x09\x12\x04step";

    #[test]
    fn a_packet_that_fits_a_pattern_has_its_layout() {
        let (mut fitting, mut changed, mut crowded) = (0, PACKET.to_vec(), Patterns::default());
        let layout = |patterns: &mut Patterns<Packet>, bytes: &[u8]| {
            let mut fits = true;
            let layout = patterns.layout(bytes, |layout, mask| {
                fits = false;
                layout.find(bytes, mask)
            });
            (format!("{layout:?}"), fits)
        };
        let sound = layout(&mut Patterns::default(), PACKET).0;
        assert!(
            sound.contains("event: Some(Ok(")
                && sound.contains("table: Names")
                && !sound.contains("true"),
            "{sound}"
        );
        for at in 0..PACKET.len() {
            for byte in 0..=u8::MAX {
                changed[at] = byte;
                let mut patterns = Patterns::default();
                layout(&mut patterns, PACKET);
                let (found, fits) = layout(&mut patterns, &changed);
                assert_eq!(found, layout(&mut Patterns::default(), &changed).0, "{at}: {byte}");
                assert_eq!(found, layout(&mut crowded, &changed).0, "{at}: {byte}");
                fitting += usize::from(fits && byte != PACKET[at]);
            }
            changed[at] = PACKET[at];
        }
        // The bytes of numbers keep their top bit, and those of texts and fixed fields nothing.
        assert_eq!(fitting, 16 * 127 + 20 * 255);
    }
}
