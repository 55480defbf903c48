//! The one way out for text, so that no name from a trace can drive a terminal.

use std::io::{self, Write};

use serde::Serialize;
use tracewitness_report::safe;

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
        self.write(&safe::json_line(value));
    }

    /// A reader that has seen enough, as `head` does, changes no verdict.
    pub(super) fn finish(self) -> io::Result<()> {
        let written = self.written.and_then(|()| self.stream.flush());
        written.or_else(
            |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
        )
    }
}
