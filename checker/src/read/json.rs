//! A streaming JSON scanner.
//!
//! serde_json does not serve here: traces hold bytes that are not UTF-8, a truncated file must
//! still give what it has, and reading from a stream must keep up with the disk.

use super::input::{Input, MAX_ITEM_BYTES, Window, too_long};
use tracewitness_ledger::scan;
use tracewitness_trace::{DamageKind, Position, Trace};

/// Deeper nesting is refused. timemory's call trees, the deepest real use, take two levels a frame.
const MAX_DEPTH: usize = 2000;
/// No number that means anything here is longer.
const MAX_NUMBER_BYTES: usize = 400;

pub(super) struct Fault {
    kind: DamageKind,
    offset: u64,
}

pub(super) type Result<T> = std::result::Result<T, Box<Fault>>;

pub(super) struct Json {
    pub(super) window: Window,
    depth: usize,
    /// Nothing has been read yet from the innermost object or array.
    fresh: bool,
    /// A string whose escapes were replaced.
    unescaped: Vec<u8>,
    /// Where the first string that is not UTF-8 ends.
    not_utf8: Option<u64>,
}

/// Reads a document with `root`, and notes in the trace where that failed.
pub(super) fn document(
    input: Input,
    trace: &mut Trace,
    root: impl FnOnce(&mut Json, &mut Trace) -> Result<()>,
) {
    let mut json = Json {
        window: Window::new(input),
        depth: 0,
        fresh: true,
        unescaped: Vec::new(),
        not_utf8: None,
    };
    let read = root(&mut json, trace).and_then(|()| {
        if !json.at_end() {
            return Err(json.expected("no more text after its end"));
        }
        json.window.failure().map_or(Ok(()), |failure| Err(json.fault(failure)))
    });
    if let Some(offset) = json.not_utf8 {
        trace.damaged(DamageKind::NotUtf8, Position::Byte(offset));
    }
    if let Err(fault) = read {
        trace.damaged(fault.kind, Position::Byte(fault.offset));
    }
}

impl Json {
    #[cold]
    pub(super) fn fault(&self, kind: DamageKind) -> Box<Fault> {
        Box::new(Fault { kind, offset: self.window.offset() })
    }

    #[cold]
    fn expected(&self, what: &str) -> Box<Fault> {
        self.fault(DamageKind::InvalidJson { expected: what.into() })
    }

    pub(super) fn at_end(&mut self) -> bool {
        self.peek().is_err()
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Result<u8> {
        match self.window.rest().first() {
            Some(&byte) if byte > b' ' => Ok(byte),
            _ => self.peek_past_space(),
        }
    }

    fn peek_past_space(&mut self) -> Result<u8> {
        loop {
            let rest = self.window.rest();
            let space =
                rest.iter().take_while(|b| matches!(b, b' ' | b'\n' | b'\r' | b'\t')).count();
            self.window.take(space);
            if let Some(&byte) = self.window.rest().first() {
                return Ok(byte);
            }
            if !self.window.grow() {
                return Err(self.fault(self.window.cut_short()));
            }
        }
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8, what: &str) -> Result<()> {
        if self.peek()? != byte {
            return Err(self.expected(what));
        }
        self.window.take(1);
        Ok(())
    }

    #[inline(always)]
    fn enter(&mut self, bracket: u8, what: &str) -> Result<()> {
        self.expect(bracket, what)?;
        (self.depth, self.fresh) = (self.depth + 1, true);
        if self.depth > MAX_DEPTH {
            let (item, limit) = ("the JSON's nesting".into(), format!("{MAX_DEPTH} levels"));
            return Err(self.fault(DamageKind::BeyondLimit { item, limit }));
        }
        Ok(())
    }

    /// Enters an object; [`key`](Self::key) walks it.
    #[inline(always)]
    pub(super) fn object(&mut self) -> Result<()> {
        self.enter(b'{', "an object")
    }

    /// Enters an array; [`element`](Self::element) walks it.
    #[inline(always)]
    pub(super) fn array(&mut self) -> Result<()> {
        self.enter(b'[', "an array")
    }

    #[inline(always)]
    fn more(&mut self, closing: u8) -> Result<bool> {
        let fresh = std::mem::replace(&mut self.fresh, false);
        if self.peek()? == closing {
            self.window.take(1);
            self.depth -= 1;
            return Ok(false);
        }
        if !fresh {
            self.expect(b',', "a comma or a closing bracket")?;
        }
        Ok(true)
    }

    /// Whether another element follows, which the caller must then read or skip.
    #[inline(always)]
    pub(super) fn element(&mut self) -> Result<bool> {
        self.more(b']')
    }

    /// The next key, whose value the caller must then read or skip.
    #[inline(always)]
    pub(super) fn key(&mut self) -> Result<Option<&[u8]>> {
        if !self.more(b'}')? {
            return Ok(None);
        }
        self.expect(b'"', "a key")?;
        if let Some(len) = self.plain_len()
            && self.window.rest().get(len + 1) == Some(&b':')
        {
            return Ok(Some(&self.window.take(len + 2)[..len]));
        }
        self.unescape()?;
        self.expect(b':', "a colon")?;
        Ok(Some(&self.unescaped))
    }

    /// As [`key`](Self::key), but quicker for the `usual` ones: the processor can go on to the value
    /// without waiting for the search for the key's end.
    #[inline(always)]
    pub(super) fn key_among<const N: usize>(
        &mut self,
        usual: [&'static [u8]; N],
    ) -> Result<Option<&[u8]>> {
        if let Some(head) = self.window.rest().first_chunk::<16>()
            && let (false, [b',', b'"', text @ ..] | [b',', b' ', b'"', text @ ..])
            | (true, [b'"', text @ ..]) = (self.fresh, &head[..])
        {
            for key in usual {
                if let Some(value) = text.strip_prefix(key).and_then(|it| it.strip_prefix(b"\":")) {
                    let len = head.len() - value.len();
                    self.window.take(len);
                    self.fresh = false;
                    return Ok(Some(key));
                }
            }
        }
        self.key()
    }

    #[inline(always)]
    pub(super) fn string(&mut self) -> Result<&[u8]> {
        self.expect(b'"', "a string")?;
        if let Some(len) = self.plain_len() {
            return Ok(&self.window.take(len + 1)[..len]);
        }
        self.unescape()?;
        Ok(&self.unescaped)
    }

    pub(super) fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.string()?).into_owned())
    }

    /// The length of the string that has just been opened, if it is in view, is ASCII and has no escape.
    #[inline(always)]
    fn plain_len(&self) -> Option<usize> {
        scan::plain_text(self.window.rest())
    }

    fn unescape(&mut self) -> Result<()> {
        self.unescaped.clear();
        loop {
            let rest = self.window.want(1);
            let plain = rest.iter().take_while(|&&b| b != b'"' && b != b'\\' && b >= b' ').count();
            self.unescaped.extend_from_slice(self.window.take(plain));
            if self.unescaped.len() > MAX_ITEM_BYTES {
                return Err(self.fault(too_long("a string")));
            }
            match self.window.want(12).first() {
                Some(b'"') => {
                    if self.not_utf8.is_none() && str::from_utf8(&self.unescaped).is_err() {
                        self.not_utf8 = Some(self.window.offset());
                    }
                    return self.expect(b'"', "a quote");
                }
                Some(b'\\') => {
                    let (found, len) =
                        escape(self.window.rest()).ok_or_else(|| self.expected("an escape"))?;
                    self.unescaped.extend_from_slice(found.encode_utf8(&mut [0; 4]).as_bytes());
                    self.window.take(len);
                }
                Some(..b' ') => return Err(self.expected("no raw control character in a string")),
                Some(_) => {}
                None => return Err(self.fault(self.window.cut_short())),
            }
        }
    }

    /// A number's text.
    #[inline]
    pub(super) fn number(&mut self) -> Result<&[u8]> {
        self.peek()?;
        let rest = self.window.want(MAX_NUMBER_BYTES);
        let part = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let text = &rest[..rest.iter().take(MAX_NUMBER_BYTES).take_while(part).count()];
        let (len, cut) = (text.len(), text.len() == rest.len());
        let plain = len > 0 && text.iter().all(u8::is_ascii_digit);
        let valid = plain || str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok());
        match (cut, valid) {
            (true, _) => Err(self.fault(self.window.cut_short())),
            (false, false) => Err(self.expected("a value")),
            (false, true) => Ok(self.window.take(len)),
        }
    }

    /// The usual number, if one comes next: its whole part, and the value and the number of its
    /// decimals. `None` means only that it must be read in another way.
    #[inline(always)]
    pub(super) fn decimal(&mut self, most_decimals: usize) -> Option<(u64, (u64, usize))> {
        self.peek().ok()?;
        let rest = self.window.rest();
        let (whole, len) = scan::digits(rest)?;
        let fraction = rest[len..].strip_prefix(b".").and_then(scan::digits);
        let len = len + fraction.map_or(0, |(_, decimals)| decimals + 1);
        let fraction = fraction.unwrap_or((0, 0));
        (fraction.1 <= most_decimals && matches!(rest.get(len), Some(b',' | b'}'))).then(|| {
            self.window.take(len);
            (whole, fraction)
        })
    }

    /// A whole number; `None` for any other value, which is skipped.
    #[inline]
    pub(super) fn integer(&mut self) -> Result<Option<i128>> {
        if !matches!(self.peek()?, b'0'..=b'9' | b'-') {
            return self.skip().map(|()| None);
        }
        let rest = self.window.want(32);
        if let Some((value, len)) = scan::digits(rest)
            && matches!(rest.get(len), Some(b',' | b'}'))
        {
            self.window.take(len);
            return Ok(Some(value.into()));
        }
        let text = String::from_utf8_lossy(self.number()?);
        Ok(text.strip_suffix(".0").unwrap_or(&text).parse().ok())
    }

    #[inline]
    pub(super) fn unsigned(&mut self) -> Result<Option<u64>> {
        Ok(self.integer()?.and_then(|value| value.try_into().ok()))
    }

    pub(super) fn skip(&mut self) -> Result<()> {
        match self.peek()? {
            b'"' => self.string().map(drop),
            b'{' => {
                self.object()?;
                while self.key()?.is_some() {
                    self.skip()?;
                }
                Ok(())
            }
            b'[' => self.each(Self::skip),
            _ => {
                // cereal and printf write these for statistics that have no value.
                let words = [
                    "true",
                    "false",
                    "null",
                    "NaN",
                    "Infinity",
                    "-Infinity",
                    "nan",
                    "-nan",
                    "inf",
                    "-inf",
                ];
                let rest = self.window.want(9);
                match words.iter().find(|word| rest.starts_with(word.as_bytes())) {
                    Some(word) => self.window.take(word.len()),
                    None => self.number()?,
                };
                Ok(())
            }
        }
    }

    /// Skips a section of records, and notes it as not read if it has any.
    pub(super) fn skip_unread(&mut self, trace: &mut Trace, section: &str) -> Result<()> {
        if self.peek()? != b'[' {
            return self.skip();
        }
        let mut has_records = false;
        self.each(|json| {
            has_records = true;
            json.skip()
        })?;
        if has_records {
            trace.not_read(section);
        }
        Ok(())
    }

    /// Calls `read` for each element of an array.
    #[inline]
    pub(super) fn each(&mut self, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.array()?;
        while self.element()? {
            read(self)?;
        }
        Ok(())
    }

    /// Reads one member of an object and skips the others.
    pub(super) fn member<T>(
        &mut self,
        name: &str,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut found = None;
        self.object()?;
        while let Some(key) = self.key()? {
            if key == name.as_bytes() {
                found = Some(read(self)?);
            } else {
                self.skip()?;
            }
        }
        Ok(found)
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits
            .iter()
            .try_fold(0, |sum, &digit| Some(sum * 16 + char::from(digit).to_digit(16)? as u16))
    };
    let simple = b"\"\\/bfnrt".iter().position(|letter| Some(letter) == text.get(1));
    if let Some(index) = simple {
        return Some((char::from(b"\"\\/\x08\x0c\n\r\t"[index]), 2));
    }
    let found = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?;
    let found = found.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((found, 6 * found.len_utf16()))
}
