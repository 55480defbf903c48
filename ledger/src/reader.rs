//! Reading a ledger in bounded memory.

use std::io::{BufRead, BufReader, Read};

use serde::Deserialize;

use crate::decode::{self, Fault};
use crate::text::{self, BLOCK_BYTES, Decoder};
use crate::{Event, Header, Line, ReadError, VERSION};

/// The longest line that is read. A command line, the longest real content, stops at 2 MiB.
pub(crate) const MAX_LINE_BYTES: usize = 16 << 20;

/// A ledger whose header has been read.
pub struct Reader<R> {
    header: Header,
    input: BufReader<Decoder<R>>,
    lines_read: u64,
}

impl<R: Read> Reader<R> {
    /// Reads the header, and refuses a format that is newer than this release.
    pub fn new(input: R) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        struct Version {
            ledger: u64,
        }

        let mut input = BufReader::new(text::decoder(input));
        let mut line = Vec::new();
        let mut start = (&mut input).take(MAX_LINE_BYTES as u64);
        let mut lines_read = 0;
        while line.trim_ascii().is_empty() {
            line.clear();
            lines_read += 1;
            if start.read_until(b'\n', &mut line)? == 0 {
                break;
            }
        }
        let line = line.trim_ascii();
        let version = match serde_json::from_slice::<Version>(line) {
            Ok(version) if line.starts_with(b"{") => version.ledger,
            _ => return Err(ReadError::NotALedger),
        };
        if version > VERSION {
            return Err(ReadError::Newer(version));
        }
        let bad = |reason: String| ReadError::BadLine { line: lines_read, reason };
        let header: Header = serde_json::from_slice(line).map_err(|e| bad(e.to_string()))?;
        if header.rank >= header.size {
            return Err(bad(format!("there is no rank {} of {}", header.rank, header.size)));
        }
        Ok(Self { header, input, lines_read })
    }

    /// The first line.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Hands each further line to `visit`, or the [`ReadError::BadLine`] that says why it is
    /// unusable. The torn last line of a ledger that has no end line is left out.
    pub fn for_each(
        self,
        mut visit: impl FnMut(Result<Line<'_>, ReadError>),
    ) -> Result<(), ReadError> {
        self.visit(|found| match found {
            Found::Event(event) => visit(Ok(Line::Event(event.clone()))),
            Found::Line(line) => visit(*line),
        })
    }

    /// The same, but quicker, because it does not move the usual event.
    pub(crate) fn visit(self, mut visit: impl FnMut(Found<'_, '_>)) -> Result<(), ReadError> {
        let mut lines = Lines { number: self.lines_read, ended: false, maybe_torn: None };
        let (mut input, mut line) = (BufReader::with_capacity(BLOCK_BYTES, self.input), Vec::new());
        // One line is copied, which refills the buffer. The whole lines after it are read in place.
        while (&mut input).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
            if line.len() == MAX_LINE_BYTES {
                let reason = format!("longer than the limit of {} MiB", MAX_LINE_BYTES >> 20);
                return Err(ReadError::BadLine { line: lines.number + 1, reason });
            }
            lines.block(&line, &mut visit);
            line.clear();
            let whole = memchr::memrchr(b'\n', input.buffer()).map_or(0, |last| last + 1);
            lines.block(&input.buffer()[..whole], &mut visit);
            input.consume(whole);
        }
        if let Some(error) = lines.maybe_torn.filter(|_| lines.ended) {
            visit(Found::Line(Box::new(Err(error))));
        }
        Ok(())
    }
}

pub(crate) enum Found<'a, 'text> {
    Event(&'a Event<'text>),
    Line(Box<Result<Line<'text>, ReadError>>),
}

struct Lines {
    number: u64,
    ended: bool,
    /// A line that is not JSON is a fault only once another follows it.
    maybe_torn: Option<ReadError>,
}

impl Lines {
    fn block(&mut self, block: &[u8], visit: &mut impl FnMut(Found<'_, '_>)) {
        // Without valid text the quick path finds nothing, and each line is judged alone.
        let text = simdutf8::basic::from_utf8(block).unwrap_or("");
        let mut at = 0;
        while at < block.len() {
            self.number += 1;
            if let Some(error) = self.maybe_torn.take() {
                visit(Found::Line(Box::new(Err(error))));
            }
            if let Some(next) = decode::compact_event(
                text,
                at,
                #[inline(always)]
                |event| visit(Found::Event(event)),
            ) {
                at = next;
                continue;
            }
            let len = memchr::memchr(b'\n', &block[at..]).unwrap_or(block.len() - at);
            let bad = |reason: String| ReadError::BadLine { line: self.number, reason };
            match decode::line(&block[at..at + len]) {
                Ok(Some(line)) => {
                    self.ended |= matches!(line, Line::End(..));
                    visit(Found::Line(Box::new(Ok(line))));
                }
                Ok(None) => {}
                Err(Fault::Syntax(reason)) => self.maybe_torn = Some(bad(reason)),
                Err(Fault::Meaning(reason)) => visit(Found::Line(Box::new(Err(bad(reason))))),
            }
            at += len + 1;
        }
    }
}
