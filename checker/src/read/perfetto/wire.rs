//! Protocol buffers on the wire. Generated code allocates for every packet and every annotation,
//! and a trace has millions; this borrows the few fields that the reader needs.

/// The bytes do not follow the wire format.
#[derive(Clone, Copy, Debug)]
pub(super) struct Invalid;

/// A field's number and its wire type.
#[derive(Clone, Copy, Debug, PartialEq)]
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

const LONGEST_VARINT: usize = 10;

/// A varint and its length. Perfetto pads lengths with redundant bytes, which is allowed.
#[inline(always)]
pub(super) fn varint(bytes: &[u8]) -> Option<(u64, usize)> {
    let len = bytes.iter().take(LONGEST_VARINT).position(|&byte| byte < 0x80)? + 1;
    Some((varint_at(bytes, 0, len), len))
}

/// The value of a varint whose length is known.
#[inline(always)]
pub(super) fn varint_at(bytes: &[u8], start: usize, len: usize) -> u64 {
    if len == 1 {
        return bytes[start].into();
    }
    let join = |bytes: &[u8]| bytes.iter().rfold(0, |sum, &byte| sum << 7 | u64::from(byte & 0x7f));
    match bytes[start..].first_chunk().map(|&word| u64::from_le_bytes(word)) {
        Some(word) if len <= 8 => close_gaps(word & u64::MAX >> (64 - 8 * len)),
        Some(word) => close_gaps(word) | join(&bytes[start + 8..start + len]) << 56,
        None => join(&bytes[start..start + len]),
    }
}

/// Drops the top bit of each byte, and closes the gaps in three steps.
#[inline(always)]
fn close_gaps(word: u64) -> u64 {
    let value = word & 0x007f_007f_007f_007f | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let value = value & 0x0000_3fff_0000_3fff | (value & 0x3fff_0000_3fff_0000) >> 2;
    value & 0x0fff_ffff | (value >> 32) << 28
}

/// The fields of a message. After each key, its value must be read or skipped.
pub(super) struct Fields<'a> {
    message: &'a [u8],
    at: usize,
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn of(message: &'a [u8]) -> Self {
        Self { message, at: 0 }
    }

    #[inline(always)]
    pub(super) fn key(&mut self) -> Result<Option<Key>, Invalid> {
        let Some(&first) = self.message.get(self.at) else { return Ok(None) };
        let (key, len) = match self.message.get(self.at + 1) {
            _ if first < 0x80 => (first.into(), 1),
            Some(&second @ ..0x80) => (u64::from(second) << 7 | u64::from(first & 0x7f), 2),
            _ => long_key(&self.message[self.at..])?,
        };
        self.at += len;
        Ok(Some(Key(key)))
    }

    #[inline(always)]
    pub(super) fn varint(&mut self) -> Result<u64, Invalid> {
        let (value, len) = match *self.message.get(self.at).ok_or(Invalid)? {
            byte @ ..0x80 => (byte.into(), 1),
            _ => varint(&self.message[self.at..]).ok_or(Invalid)?,
        };
        self.at += len;
        Ok(value)
    }

    #[inline(always)]
    pub(super) fn bytes(&mut self) -> Result<&'a [u8], Invalid> {
        let len = self.varint()?;
        self.take(len)
    }

    /// The fields of the message that is the value. Their positions count on from these.
    #[inline(always)]
    pub(super) fn nested(&mut self) -> Result<Self, Invalid> {
        let len = self.bytes()?.len();
        Ok(Self { message: &self.message[..self.at], at: self.at - len })
    }

    #[inline(always)]
    pub(super) fn position(&self) -> usize {
        self.at
    }

    /// Reads up to a value, and gives its length. `None` for a varint.
    #[inline(always)]
    pub(super) fn length(&mut self, Key(key): Key) -> Result<Option<u64>, Invalid> {
        match (key >> 3, key & 7) {
            (1.., 0) => Ok(None),
            (1.., 1) => Ok(Some(8)),
            (1.., 2) => self.varint().map(Some),
            (1.., 5) => Ok(Some(4)),
            _ => Err(Invalid),
        }
    }

    pub(super) fn skip(&mut self, key: Key) -> Result<(), Invalid> {
        match self.length(key)? {
            Some(len) => self.take(len).map(drop),
            None => self.varint().map(drop),
        }
    }

    #[inline(always)]
    pub(super) fn take(&mut self, len: u64) -> Result<&'a [u8], Invalid> {
        let taken = self.message.get(self.at..self.at.wrapping_add(len as usize)).ok_or(Invalid)?;
        self.at += taken.len();
        Ok(taken)
    }
}

#[cold]
fn long_key(bytes: &[u8]) -> Result<(u64, usize), Invalid> {
    varint(bytes).ok_or(Invalid)
}

/// Lets `read` take the value of each field that has a key.
fn each_value<'a>(
    message: &'a [u8],
    wanted: Key,
    mut read: impl FnMut(&mut Fields<'a>) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    let mut fields = Fields::of(message);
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
