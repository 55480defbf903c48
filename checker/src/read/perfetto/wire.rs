//! Protocol buffers on the wire. Generated code allocates for every packet and every annotation,
//! and a trace has millions; this borrows the few fields that the reader needs.

use std::num::NonZeroU64;

/// The bytes do not follow the wire format.
pub(super) struct Invalid;

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    /// A varint, or the bits of a fixed-width field.
    Number(u64),
    Bytes(&'a [u8]),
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

/// The fields of a message.
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Fields<'a> {
    /// The next field's number and value.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Result<Option<(u64, Value<'a>)>, Invalid> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let key = self.varint()?;
        // Not a `match`: a jump through a table is slow where it goes elsewhere each time.
        let value = if key >> 3 == 0 {
            return Err(Invalid);
        } else if key & 7 == 0 {
            Value::Number(self.varint()?)
        } else if key & 7 == 2 {
            let len = self.varint()?;
            Value::Bytes(self.take(len)?)
        } else if key & 3 == 1 {
            Value::Number(if key & 4 == 0 { fixed(self.take(8)?) } else { fixed(self.take(4)?) })
        } else {
            return Err(Invalid);
        };
        Ok(Some((key >> 3, value)))
    }

    /// The next field's two varints, if it is a short message of nothing else. It must have the
    /// `number`, the first must have the number `first` and one byte, and the other one of `seconds`.
    /// That is decoded only on demand.
    #[inline(always)]
    pub(super) fn pair(
        &mut self,
        number: u64,
        first: u64,
        seconds: [u64; 2],
    ) -> Option<(u64, impl Fn() -> u64 + use<>)> {
        let (&[key, len, first_key, value, second_key], rest) = self.0.split_first_chunk()?;
        let word = rest.first_chunk().map_or_else(|| fixed(rest), |&word| u64::from_le_bytes(word));
        let is_pair = u64::from(key) == number << 3 | 2
            && u64::from(first_key) == first << 3
            && value < 0x80
            && seconds.map(|second| second << 3).contains(&second_key.into())
            && length_in(word) == Some(usize::from(len).wrapping_sub(3));
        if !is_pair {
            return None;
        }
        // Going by `len` lets the processor start on the next field before this one is decoded.
        self.0 = self.0.get(2 + usize::from(len)..)?;
        Some((value.into(), move || value_in(word)))
    }

    #[inline(always)]
    fn varint(&mut self) -> Result<u64, Invalid> {
        let (value, len) = varint(self.0).ok_or(Invalid)?;
        self.0 = &self.0[len..];
        Ok(value)
    }

    #[inline(always)]
    fn take(&mut self, len: u64) -> Result<&'a [u8], Invalid> {
        let taken;
        (taken, self.0) = self.0.split_at_checked(len as usize).ok_or(Invalid)?;
        Ok(taken)
    }
}

fn field(message: &[u8], wanted: u64) -> Result<Option<Value<'_>>, Invalid> {
    let (mut fields, mut found) = (Fields(message), None);
    while let Some((number, value)) = fields.next()? {
        if number == wanted {
            found = Some(value);
        }
    }
    Ok(found)
}

pub(super) fn number(message: &[u8], wanted: u64) -> Result<Option<u64>, Invalid> {
    Ok(match field(message, wanted)? {
        Some(Value::Number(number)) => Some(number),
        _ => None,
    })
}

pub(super) fn bytes(message: &[u8], wanted: u64) -> Result<Option<&[u8]>, Invalid> {
    Ok(match field(message, wanted)? {
        Some(Value::Bytes(bytes)) => Some(bytes),
        _ => None,
    })
}

/// Calls `visit` with each occurrence of a repeated message field.
pub(super) fn each<'a>(
    message: &'a [u8],
    wanted: u64,
    mut visit: impl FnMut(&'a [u8]) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    let mut fields = Fields(message);
    while let Some(field) = fields.next()? {
        match field {
            (number, Value::Bytes(bytes)) if number == wanted => visit(bytes)?,
            _ => {}
        }
    }
    Ok(())
}
