//! Protocol buffers on the wire. Generated code allocates for every packet and every annotation,
//! and a trace has millions; this borrows the few fields that the reader needs.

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
    // Up to eight bytes at once: drop the top bit of each, and close the gaps in three steps.
    if let Some(word) = bytes.first_chunk().copied().map(u64::from_le_bytes) {
        let ends = !word & 0x8080_8080_8080_8080;
        value = word & (ends ^ ends.wrapping_sub(1)) & 0x7f7f_7f7f_7f7f_7f7f;
        value = value & 0x007f_007f_007f_007f | (value & 0x7f00_7f00_7f00_7f00) >> 1;
        value = value & 0x0000_3fff_0000_3fff | (value & 0x3fff_0000_3fff_0000) >> 2;
        value = value & 0x0fff_ffff | (value & 0x0fff_ffff_0000_0000) >> 4;
        if ends != 0 {
            return Some((value, ends.trailing_zeros() as usize / 8 + 1));
        }
        done = 8;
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
            let bytes = self.take(if key & 4 == 0 { 8 } else { 4 })?;
            Value::Number(bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
        } else {
            return Err(Invalid);
        };
        Ok(Some((key >> 3, value)))
    }

    /// The next field's two varints, if it is a short message of nothing else. It must have the
    /// `number`, the first must have the number `first` and one byte, and the other one of `seconds`.
    #[inline(always)]
    pub(super) fn pair(&mut self, number: u64, first: u64, seconds: [u64; 2]) -> Option<[u64; 2]> {
        let (&[key, len, first_key, value, second_key], rest) = self.0.split_first_chunk()?;
        let is_pair = u64::from(key) == number << 3 | 2
            && u64::from(first_key) == first << 3
            && value < 0x80
            && seconds.map(|second| second << 3).contains(&second_key.into());
        let (second, _) =
            varint(rest).filter(|found| is_pair && found.1 + 3 == usize::from(len))?;
        // Going by `len` lets the processor start on the next field before this one is decoded.
        self.0 = &self.0[2 + usize::from(len)..];
        Some([value.into(), second])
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
