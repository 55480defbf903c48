//! Protocol buffers on the wire. Generated code allocates for every packet and every annotation,
//! and a trace has millions; this borrows the few fields that the reader needs.

use std::num::NonZeroU64;

/// The bytes do not follow the wire format.
pub(super) struct Invalid;

/// A field's number and its wire type.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key(pub(super) u64);

impl Key {
    pub(super) const fn varint(number: u64) -> Self {
        Self(number << 3)
    }

    pub(super) const fn fixed64(number: u64) -> Self {
        Self(number << 3 | 1)
    }

    pub(super) const fn bytes(number: u64) -> Self {
        Self(number << 3 | 2)
    }
}

/// A varint and its length. Perfetto pads lengths with redundant bytes, which is allowed.
#[inline(always)]
pub(super) fn varint(bytes: &[u8]) -> Option<(u64, usize)> {
    if let Some(&byte @ ..0x80) = bytes.first() {
        return Some((byte.into(), 1));
    }
    let (mut value, mut done) = (0, 0);
    if let Some(word) = bytes.first_chunk().copied().map(u64::from_le_bytes) {
        if let Some(len) = length_in(word) {
            return Some((value_in(word), len));
        }
        (value, done) = (value_in(word), 8);
    }
    for index in done..10 {
        let byte = *bytes.get(index)?;
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Some((value, index + 1));
        }
    }
    None
}

const TOP_BITS: u64 = 0x8080_8080_8080_8080;

/// The length of the varint that a word starts with, if it ends there too.
#[inline(always)]
fn length_in(word: u64) -> Option<usize> {
    NonZeroU64::new(!word & TOP_BITS).map(|ends| ends.trailing_zeros() as usize / 8 + 1)
}

/// As much of its value as the word has: this drops the top bits, and closes the gaps in three steps.
#[inline(always)]
fn value_in(word: u64) -> u64 {
    let ends = !word & TOP_BITS;
    let value = word & (ends ^ ends.wrapping_sub(1)) & !TOP_BITS;
    let value = value & 0x007f_007f_007f_007f | (value & 0x7f00_7f00_7f00_7f00) >> 1;
    let value = value & 0x0000_3fff_0000_3fff | (value & 0x3fff_0000_3fff_0000) >> 2;
    value & 0x0fff_ffff | (value & 0x0fff_ffff_0000_0000) >> 4
}

/// The number in up to eight bytes, lowest first.
#[inline(always)]
fn fixed(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

/// The fields of a message. After each key, its value must be read or skipped.
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn key(&mut self) -> Result<Option<Key>, Invalid> {
        let key;
        (key, self.0) = match *self.0 {
            [] => return Ok(None),
            [key @ ..0x80, ref rest @ ..] => (key.into(), rest),
            [low, high @ ..0x80, ref rest @ ..] => {
                (u64::from(high) << 7 | u64::from(low & 0x7f), rest)
            }
            _ => long_key(self.0)?,
        };
        Ok(Some(Key(key)))
    }

    #[inline(always)]
    pub(super) fn varint(&mut self) -> Result<u64, Invalid> {
        if let [byte @ ..0x80, ref rest @ ..] = *self.0 {
            self.0 = rest;
            return Ok(byte.into());
        }
        let (value, len) = varint(self.0).ok_or(Invalid)?;
        self.take(len as u64).map(|_| value)
    }

    #[inline(always)]
    pub(super) fn fixed64(&mut self) -> Result<u64, Invalid> {
        self.take(8).map(fixed)
    }

    #[inline(always)]
    pub(super) fn bytes(&mut self) -> Result<&'a [u8], Invalid> {
        let len = self.varint()?;
        self.take(len)
    }

    #[inline(always)]
    pub(super) fn skip(&mut self, Key(key): Key) -> Result<(), Invalid> {
        match (key >> 3, key & 7) {
            (1.., 0) => self.varint().map(drop),
            (1.., 1) => self.take(8).map(drop),
            (1.., 2) => self.bytes().map(drop),
            (1.., 5) => self.take(4).map(drop),
            _ => Err(Invalid),
        }
    }

    /// The next field's two varints, if it is a short message of nothing else, and all have these
    /// short keys. The first must be one byte, and the second is decoded only on demand.
    #[inline(always)]
    pub(super) fn pair(
        &mut self,
        own: Key,
        first: Key,
        seconds: [Key; 2],
    ) -> Option<(u64, impl Fn() -> u64 + use<>)> {
        let (&[key, len, first_key, value, second_key], rest) = self.0.split_first_chunk()?;
        let head = u32::from_le_bytes([key, len, first_key, value]) & 0x80ff_00ff;
        if u64::from(head) != own.0 | first.0 << 16 || !seconds.contains(&Key(second_key.into())) {
            return None;
        }
        let word = rest.first_chunk().map_or_else(|| fixed(rest), |&word| u64::from_le_bytes(word));
        // Going by `len` lets the processor start on the next field before this one is decoded.
        let second_len = usize::from(len).wrapping_sub(3);
        self.0 = rest.get(second_len..).filter(|_| length_in(word) == Some(second_len))?;
        Some((value.into(), move || value_in(word)))
    }

    #[inline(always)]
    fn take(&mut self, len: u64) -> Result<&'a [u8], Invalid> {
        let taken;
        (taken, self.0) = self.0.split_at_checked(len as usize).ok_or(Invalid)?;
        Ok(taken)
    }
}

#[cold]
fn long_key(bytes: &[u8]) -> Result<(u64, &[u8]), Invalid> {
    varint(bytes).map(|(key, len)| (key, &bytes[len..])).ok_or(Invalid)
}

/// Lets `read` take the value of each field that has a key.
fn each_value<'a>(
    message: &'a [u8],
    wanted: Key,
    mut read: impl FnMut(&mut Fields<'a>) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    let mut fields = Fields(message);
    while let Some(key) = fields.key()? {
        if key == wanted { read(&mut fields) } else { fields.skip(key) }?;
    }
    Ok(())
}

pub(super) fn number(message: &[u8], wanted: Key) -> Result<Option<u64>, Invalid> {
    let mut last = None;
    each_value(message, wanted, |fields| fields.varint().map(|number| last = Some(number)))?;
    Ok(last)
}

pub(super) fn bytes(message: &[u8], wanted: Key) -> Result<Option<&[u8]>, Invalid> {
    let mut last = None;
    each_value(message, wanted, |fields| fields.bytes().map(|bytes| last = Some(bytes)))?;
    Ok(last)
}

/// Calls `visit` with each occurrence of a repeated message field.
pub(super) fn each<'a>(
    message: &'a [u8],
    wanted: Key,
    mut visit: impl FnMut(&'a [u8]) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    each_value(message, wanted, |fields| visit(fields.bytes()?))
}
