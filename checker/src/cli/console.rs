//! The one way out for text, so that no name from a trace can drive a terminal.

use std::io::{self, Write};

use serde::Serialize;
use tracewitness_report::safe;

const PIECE_BYTES: usize = 64 << 10;

pub(super) struct Console<'a> {
    stream: &'a mut dyn Write,
    written: io::Result<()>,
}

impl<'a> Console<'a> {
    pub(super) fn new(stream: &'a mut dyn Write) -> Self {
        Self { stream, written: Ok(()) }
    }

    fn write(&mut self, text: &str) {
        if self.written.is_ok() {
            self.written = self.stream.write_all(text.as_bytes());
        }
    }

    pub(super) fn lines(&mut self, lines: &[impl AsRef<str>]) {
        self.write(&lines.iter().map(|line| safe::line(line.as_ref()) + "\n").collect::<String>());
    }

    /// Text whose line breaks are meant.
    pub(super) fn paragraph(&mut self, text: &str) {
        self.lines(&text.lines().collect::<Vec<_>>());
    }

    pub(super) fn json(&mut self, value: &impl Serialize) {
        let mut pieces = JsonPieces(self, Vec::new());
        serde_json::to_writer(&mut pieces, value).expect("reports have only string keys");
        pieces.1.push(b'\n');
        pieces.pass_on();
    }

    /// A reader that has seen enough, as `head` does, changes no verdict.
    pub(super) fn finish(self) -> io::Result<()> {
        let written = self.written.and_then(|()| self.stream.flush());
        written.or_else(
            |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
        )
    }
}

/// Passes JSON on in pieces, as the report of a large run has hundreds of megabytes. serde_json
/// writes only whole characters.
struct JsonPieces<'a, 'b>(&'a mut Console<'b>, Vec<u8>);

impl JsonPieces<'_, '_> {
    fn pass_on(&mut self) {
        self.0.write(&safe::json(&String::from_utf8_lossy(&self.1)));
        self.1.clear();
    }
}

impl Write for JsonPieces<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.extend_from_slice(bytes);
        if self.1.len() > PIECE_BYTES {
            self.pass_on();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
