//! A shortcut through long arrays of JSON records that differ only in their numbers.
//!
//! The scanner reads one record properly. Its text then becomes a pattern of fixed pieces with
//! whole numbers between them, and a record that fits the pattern needs no scanning.

#[derive(Default)]
pub(super) struct Shape {
    /// The text before each number, and the slot that the number goes to.
    steps: Vec<(Box<[u8]>, Option<usize>)>,
    closing: Box<[u8]>,
}

impl Shape {
    /// `slots` gives, for each slot, the offset in `text` of the number that filled it.
    pub(super) fn learn(text: &[u8], slots: &[Option<usize>]) -> Option<Self> {
        let mut steps = Vec::new();
        let (mut piece, mut at, mut quoted) = (0, 0, false);
        while let Some(&byte) = text.get(at) {
            match byte {
                b'\\' => return None,
                b'-' | b'.' | b'e' | b'E' if !quoted => return None,
                b'0'..=b'9' if !quoted => {
                    steps.push((text[piece..at].into(), slots.iter().position(|&s| s == Some(at))));
                    at += text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                    piece = at;
                }
                _ => (quoted, at) = (quoted ^ (byte == b'"'), at + 1),
            }
        }
        Some(Self { steps, closing: text[piece..].into() })
    }

    /// If `text` starts with a record of this shape, fills the slots and gives its length.
    #[inline]
    pub(super) fn read(&self, text: &[u8], slots: &mut [Option<i128>]) -> Option<usize> {
        let mut rest = text;
        for (piece, slot) in &self.steps {
            rest = rest.strip_prefix(&**piece)?;
            let (value, len) = atoi_simd::parse_prefix_pos::<u64, false>(rest).ok()?;
            if let Some(slot) = *slot {
                slots[slot] = Some(value.into());
            }
            rest = &rest[len..];
        }
        Some(text.len() - rest.strip_prefix(&*self.closing)?.len())
    }
}
