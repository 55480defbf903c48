//! Recognising a packet that is laid out like an earlier one, which spares going through its fields.
//!
//! A writer makes the same few kinds of packet again and again, with other numbers and texts in
//! them. A pattern is one packet with blanks for those. Any byte that is not made a blank must be
//! the same, so whatever was worked out from the others holds for every packet that fits.

use std::ops::Range;

use super::wire::{self, Fields, Invalid, Key};

/// Bytes that are compared at once. A shorter packet gets no pattern.
const CHUNK: usize = size_of::<u128>();
/// Nor does one of this length or more.
const LENGTHS: usize = 1024;
const PATTERNS_OF_A_LENGTH: usize = 8;

/// Where a packet has a varint.
#[derive(Clone, Copy, Debug)]
pub(super) struct Number {
    start: u32,
    len: u8,
}

impl Number {
    /// Its value in a packet that fits the pattern.
    #[inline(always)]
    pub(super) fn of(self, packet: &[u8]) -> u64 {
        wire::varint_at(packet, self.start as usize, self.len.into())
    }

    /// The same for a field that is 0 when it is absent.
    #[inline(always)]
    pub(super) fn or_zero(number: Option<Self>, packet: &[u8]) -> u64 {
        let Some(number) = number else { return 0 };
        number.of(packet)
    }
}

/// For each byte of a packet, the bits that must be the same. Each function passes a field's value,
/// and makes it a blank.
#[derive(Default)]
pub(super) struct Mask(Vec<u8>);

impl Mask {
    /// The top bits stay, for they give its length.
    #[inline]
    pub(super) fn number(&mut self, fields: &mut Fields<'_>) -> Result<Number, Invalid> {
        let start = fields.position();
        fields.varint()?;
        self.0[start..fields.position()].fill(0x80);
        Ok(Number { start: start as u32, len: (fields.position() - start) as u8 })
    }

    #[inline]
    pub(super) fn bytes(&mut self, fields: &mut Fields<'_>) -> Result<Range<usize>, Invalid> {
        let len = fields.varint()?;
        self.fixed(fields, len)
    }

    #[inline]
    pub(super) fn fixed(
        &mut self,
        fields: &mut Fields<'_>,
        len: u64,
    ) -> Result<Range<usize>, Invalid> {
        let start = fields.position();
        fields.take(len)?;
        self.0[start..fields.position()].fill(0);
        Ok(start..fields.position())
    }

    pub(super) fn skip(&mut self, fields: &mut Fields<'_>, key: Key) -> Result<(), Invalid> {
        match fields.length(key)? {
            Some(len) => self.fixed(fields, len).map(drop),
            None => self.number(fields).map(drop),
        }
    }
}

#[derive(Default)]
struct Pattern<T> {
    /// Each chunk with its mask. The last one ends with the packet, and may overlap another.
    chunks: Vec<[u128; 2]>,
    last: [u128; 2],
    layout: T,
}

impl<T> Pattern<T> {
    #[inline(always)]
    fn fits(&self, chunks: &[[u8; CHUNK]], last: &[u8; CHUNK]) -> bool {
        let fits = |chunk: &[u8; CHUNK], &[own, mask]: &[u128; 2]| {
            (u128::from_ne_bytes(*chunk) ^ own) & mask == 0
        };
        fits(last, &self.last)
            && chunks.iter().zip(&self.chunks).all(|(chunk, own)| fits(chunk, own))
    }

    fn set(&mut self, packet: &[u8], mask: &[u8]) {
        let pair =
            |(own, mask): (&[u8; CHUNK], &[u8; CHUNK])| [*own, *mask].map(u128::from_ne_bytes);
        self.chunks.clear();
        self.chunks.extend(packet.as_chunks().0.iter().zip(mask.as_chunks().0).map(pair));
        self.last = packet.last_chunk().zip(mask.last_chunk()).map(pair).unwrap_or_default();
    }
}

/// Recent patterns, each with the layout `T` of its packets.
#[derive(Default)]
pub(super) struct Patterns<T> {
    /// The newest comes first.
    by_length: Vec<Vec<Pattern<T>>>,
    /// Those of the latest packet that fitted none.
    mask: Mask,
    layout: T,
}

impl<T: Default> Patterns<T> {
    /// A packet's layout. If it is new, `find` works it out in place of an old one.
    #[inline(always)]
    pub(super) fn layout(&mut self, packet: &[u8], find: impl FnOnce(&mut T, &mut Mask)) -> &T {
        let fitting =
            self.by_length.get(packet.len()).zip(packet.last_chunk()).and_then(|(known, last)| {
                known.iter().position(|pattern| pattern.fits(packet.as_chunks().0, last))
            });
        match fitting {
            Some(index) => &self.by_length[packet.len()][index].layout,
            None => self.learn(packet, find),
        }
    }

    #[inline(never)]
    fn learn(&mut self, packet: &[u8], find: impl FnOnce(&mut T, &mut Mask)) -> &T {
        if self.mask.0.len() >= LENGTHS {
            // A pattern must not inherit the room that a long packet took.
            self.layout = T::default();
        }
        self.mask.0.clear();
        self.mask.0.resize(packet.len(), 0xff);
        find(&mut self.layout, &mut self.mask);
        if !(CHUNK..LENGTHS).contains(&packet.len()) {
            return &self.layout;
        }
        self.by_length.resize_with(self.by_length.len().max(packet.len() + 1), Vec::new);
        let known = &mut self.by_length[packet.len()];
        let oldest = (known.len() == PATTERNS_OF_A_LENGTH).then(|| known.pop()).flatten();
        let mut pattern = oldest.unwrap_or_default();
        pattern.set(packet, &self.mask.0);
        std::mem::swap(&mut pattern.layout, &mut self.layout);
        known.insert(0, pattern);
        &known[0].layout
    }
}
