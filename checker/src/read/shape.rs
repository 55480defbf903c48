//! A shortcut through long arrays of JSON records that differ only in their numbers.
//!
//! The scanner reads one record properly. Its text then becomes a pattern of fixed pieces with
//! whole numbers between them, and a record that fits the pattern needs no scanning. A number
//! belongs to its piece until it is seen to change.

use tracewitness_ledger::scan;

/// A piece is compared 16 bytes at once, each with a mask for the bytes that count.
struct Piece {
    words: Box<[(u128, u128)]>,
    len: usize,
}

impl Piece {
    fn new(text: &[u8]) -> Self {
        let word = |bytes: &[u8]| {
            let value = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
            (value, u128::MAX >> (128 - 8 * bytes.len()))
        };
        Self { words: text.chunks(16).map(word).collect(), len: text.len() }
    }

    #[inline(always)]
    fn strip<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let words = text.as_chunks::<16>().0.get(..self.words.len())?.iter().zip(&self.words);
        let differ = |sum, (given, (word, mask)): (&[u8; 16], &(u128, u128))| {
            sum | (u128::from_le_bytes(*given) ^ word) & mask
        };
        (words.fold(0, differ) == 0).then(|| &text[self.len..])
    }
}

pub(super) struct Shape {
    /// The text before each number that changes, and the slot that the number goes to.
    steps: Vec<(Piece, Option<usize>)>,
    closing: Piece,
    /// The digits of each number; `None` once it has changed.
    numbers: Vec<Option<Box<[u8]>>>,
}

impl Shape {
    /// `slots` gives, for each slot, the offset in `text` of the number that filled it. `earlier`
    /// is the shape that the record did not fit.
    pub(super) fn learn(
        text: &[u8],
        slots: &[Option<usize>],
        earlier: Option<&Self>,
    ) -> Option<Self> {
        let (mut steps, mut numbers) = (Vec::new(), Vec::new());
        let (mut piece, mut at, mut quoted) = (0, 0, false);
        while let Some(&byte) = text.get(at) {
            match byte {
                b'\\' => return None,
                b'-' | b'.' | b'e' | b'E' if !quoted => return None,
                b'0'..=b'9' if !quoted => {
                    let end = at + text[at..].iter().take_while(|b| b.is_ascii_digit()).count();
                    let before = earlier.and_then(|earlier| earlier.numbers.get(numbers.len()));
                    let is_fixed =
                        before.is_none_or(|before| before.as_deref() == Some(&text[at..end]));
                    numbers.push(is_fixed.then(|| text[at..end].into()));
                    if !is_fixed {
                        let slot = slots.iter().position(|&slot| slot == Some(at));
                        steps.push((Piece::new(&text[piece..at]), slot));
                        piece = end;
                    }
                    at = end;
                }
                _ => (quoted, at) = (quoted ^ (byte == b'"'), at + 1),
            }
        }
        Some(Self { steps, closing: Piece::new(&text[piece..]), numbers })
    }

    /// If `text` starts with a record of this shape, gives its length. It fills the slots of the
    /// numbers that change, so the others must still be those of the record that it was learnt from.
    #[inline(always)]
    pub(super) fn read(&self, text: &[u8], slots: &mut [Option<i128>]) -> Option<usize> {
        let mut rest = text;
        for (piece, slot) in &self.steps {
            rest = piece.strip(rest)?;
            let (value, len) = scan::digits(rest)?;
            if let Some(slot) = *slot {
                slots[slot] = Some(value.into());
            }
            rest = &rest[len..];
        }
        Some(text.len() - self.closing.strip(rest)?.len())
    }
}
