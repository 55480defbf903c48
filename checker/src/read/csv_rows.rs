//! Splitting CSV text into rows, strictly.
//!
//! The `csv` crate forgives a stray quote, and that is exactly the fault that must be found.

use std::borrow::Cow;
use std::ops::Range;

use tracewitness_ledger::scan;
use tracewitness_trace::DamageKind;

use super::number::cell;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub(super) separator: u8,
    /// `\r` only in files that have no `\n` at all.
    pub(super) newline: u8,
}

#[derive(Clone)]
pub(super) struct Field {
    range: Range<usize>,
    doubled_quotes: bool,
    /// Its value, if it is nothing but digits.
    number: Option<u64>,
}

impl Field {
    /// Its value as a whole number.
    #[inline(always)]
    pub(super) fn number(&self, row: &[u8]) -> Result<i128, Box<DamageKind>> {
        match self.number {
            Some(number) => Ok(number.into()),
            None => cell(&self.text(row)),
        }
    }

    #[inline(always)]
    pub(super) fn text<'a>(&self, row: &'a [u8]) -> Cow<'a, [u8]> {
        let raw = &row[self.range.clone()];
        if self.doubled_quotes { undoubled(raw).into() } else { raw.into() }
    }
}

#[cold]
fn undoubled(raw: &[u8]) -> Vec<u8> {
    let mut after_quote = false;
    let kept = raw.iter().copied().filter(|&byte| {
        after_quote = byte == b'"' && !after_quote;
        byte != b'"' || after_quote
    });
    kept.collect()
}

/// A column's title as it is compared: its letters and digits, in lower case.
pub(super) fn title(text: &[u8]) -> Vec<u8> {
    text.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect()
}

pub(super) enum Split {
    /// A row of this length, its newline included.
    Row(usize),
    StrayQuote,
    /// The text ends inside the row.
    Unfinished,
}

impl Dialect {
    /// Splits the usual row, which is one line of whole numbers and plain quoted texts, and gives its
    /// length. `None` means only that [`split`](Self::split) has to decide.
    #[inline(always)]
    pub(super) fn split_plain(self, text: &[u8], fields: &mut [Field]) -> Option<usize> {
        let (mut at, mut after) = (0, self.separator);
        for field in fields {
            (after == self.separator).then_some(())?;
            if *text.get(at)? == b'"' {
                let end = at + 1 + scan::plain_text(&text[at + 1..])?;
                (*field, at) =
                    (Field { range: at + 1..end, doubled_quotes: false, number: None }, end + 1);
            } else {
                let (number, len) = scan::digits(&text[at..])?;
                let (range, number) = (at..at + len, Some(number));
                (*field, at) = (Field { range, doubled_quotes: false, number }, at + len);
            }
            (after, at) = (*text.get(at)?, at + 1);
        }
        (after == self.newline).then_some(at)
    }

    /// The same for a row of so many numbers after two texts, the first of which is `known`. It gives
    /// the other text, and what follows the row.
    #[inline(always)]
    pub(super) fn split_after<'a, const N: usize>(
        self,
        known: &[u8],
        text: &'a [u8],
    ) -> Option<(&'a [u8], [u64; N], &'a [u8])> {
        let rest = text.strip_prefix(b"\"")?.strip_prefix(known)?;
        let rest = rest.strip_prefix(&[b'"', self.separator, b'"'])?;
        let (name, rest) = rest.split_at(scan::plain_text(rest)?);
        let (mut numbers, mut rest) = ([0; N], &rest[1..]);
        for number in &mut numbers {
            rest = rest.strip_prefix(&[self.separator])?;
            let (value, len) = scan::digits(rest)?;
            (*number, rest) = (value, &rest[len..]);
        }
        Some((name, numbers, rest.strip_prefix(&[self.newline])?))
    }

    /// Splits the row that `text` starts with. At the file's `end` it needs no newline.
    #[inline]
    pub(super) fn split(self, text: &[u8], end: bool, fields: &mut Vec<Field>) -> Split {
        fields.clear();
        let mut at = 0;
        loop {
            if text.get(at) == Some(&b' ') {
                let spaces = text[at..].iter().take_while(|&&byte| byte == b' ').count();
                at += if text.get(at + spaces) == Some(&b'"') { spaces } else { 0 };
            }
            if text.get(at) == Some(&b'"') {
                let Some(field) = quoted(text, at + 1) else { return Split::Unfinished };
                at = field.range.end + 1;
                let padding = |byte: &&u8| **byte != self.newline && matches!(byte, b' ' | b'\r');
                at += text[at..].iter().take_while(padding).count();
                fields.push(field);
            } else {
                // These fields are too short for memchr to pay.
                let len = text[at..].iter().position(|&b| b == self.separator || b == self.newline);
                let stop = len.map_or(text.len(), |len| at + len);
                let last = stop - usize::from(stop > at && text[stop - 1] == b'\r');
                fields.push(Field { range: at..last, doubled_quotes: false, number: None });
                at = stop;
            }
            match text.get(at) {
                Some(&byte) if byte == self.separator => at += 1,
                Some(&byte) if byte == self.newline => return Split::Row(at + 1),
                Some(_) => return Split::StrayQuote,
                None if end => return Split::Row(at),
                None => return Split::Unfinished,
            }
        }
    }

    /// Splits a line whose one free text, in column `name` of `columns`, was quoted but not
    /// escaped. The other columns hold no separator, so they can be counted from both ends.
    pub(super) fn salvage(self, line: &[u8], name: usize, columns: usize) -> Option<Vec<Field>> {
        let line = line.trim_ascii_end();
        let cuts: Vec<usize> = memchr::memchr_iter(self.separator, line).collect();
        let after = columns - 1 - name;
        let kept =
            cuts.get(..name)?.iter().chain(cuts.get(cuts.len().checked_sub(after)?.max(name)..)?);
        let mut start = 0;
        let fields = kept.copied().chain([line.len()]).map(|stop| {
            let quoted = stop >= start + 2 && line[start] == b'"' && line[stop - 1] == b'"';
            let range = if quoted { start + 1..stop - 1 } else { start..stop };
            start = stop + 1;
            Field { range, doubled_quotes: false, number: None }
        });
        Some(fields.collect::<Vec<_>>()).filter(|fields| fields.len() == columns)
    }
}

#[inline]
fn quoted(text: &[u8], start: usize) -> Option<Field> {
    let (mut at, mut doubled_quotes) = (start, false);
    loop {
        at += memchr::memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(Field { range: start..at, doubled_quotes, number: None });
        }
        (at, doubled_quotes) = (at + 2, true);
    }
}
