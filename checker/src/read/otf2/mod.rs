//! OTF2 archives, read through libotf2, which is the format's only definition.
//!
//! The library runs in a [worker](worker) process. If it crashes on one location, a new worker
//! goes on with the next.

mod callbacks;
mod definitions;
mod events;
mod library;
mod pipe;
mod worker;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use self::definitions::Definitions;
use self::events::Events;
use self::library::Otf2;
use self::pipe::{Kind, Message};
use self::worker::Worker;
use super::Format;
use super::input::Window;
use crate::error::Error;
use crate::model::{Harm, Trace};

const MOST_CRASHES: usize = 16;
/// A worker gets this much processor time, and a second more for each megabyte or file.
const BASE_SECONDS: u64 = 5;
/// The marks that close every definition and event file.
const END_OF_FILE: [u8; 2] = [2, 1];

fn definitions_file(anchor: &Path) -> PathBuf {
    anchor.with_extension("def")
}

fn location_file(anchor: &Path, id: u64, extension: &str) -> PathBuf {
    anchor.with_extension("").join(format!("{id}.{extension}"))
}

/// Whether a file exists but lacks its closing marks. libotf2 does not notice that.
fn is_cut_short(path: &Path) -> bool {
    let mut last = [0; 2];
    File::open(path).is_ok_and(|file| {
        let read =
            file.metadata().and_then(|m| file.read_exact_at(&mut last, m.len().saturating_sub(2)));
        read.is_err() || last != END_OF_FILE
    })
}

pub(super) fn read(anchor: &Path, trace: &mut Trace) -> Result<(), Error> {
    let unreadable =
        |reason| Error::Unreadable { path: anchor.to_owned(), format: Format::Otf2, reason };
    if anchor.extension().is_none_or(|extension| extension != "otf2") {
        return Err(unreadable(
            "libotf2 needs the archive unpacked, with an anchor named *.otf2".into(),
        ));
    }
    let otf2 = Otf2::get().map_err(unreadable)?;
    let files = std::fs::read_dir(anchor.with_extension("")).into_iter().flatten().flatten();
    let seconds: u64 =
        files.filter_map(|file| file.metadata().ok()).map(|file| 1 + (file.len() >> 20)).sum();
    if is_cut_short(&definitions_file(anchor)) {
        trace.damaged(Harm::Unknown, "a file was cut short", "the definitions");
    }
    let mut reader =
        Reader { anchor, trace, definitions: Definitions::default(), events: None, begun: None };
    for _ in 0..MOST_CRASHES {
        let resume = reader.begun;
        let started = Worker::start(otf2, anchor, resume, BASE_SECONDS + seconds);
        let (_worker, pipe) = started.map_err(Error::io(anchor))?;
        if reader.follow(&mut Window::new(Box::new(pipe))) {
            break;
        }
        reader.failed("libotf2 crashed or hung");
        if reader.begun == resume {
            break;
        }
    }
    Ok(())
}

struct Reader<'a> {
    anchor: &'a Path,
    trace: &'a mut Trace,
    definitions: Definitions,
    /// The location that is being read.
    events: Option<Events>,
    /// How many locations have been begun; `None` while the definitions are coming.
    begun: Option<usize>,
}

impl Reader<'_> {
    /// Takes in a worker's messages; `false` if it died.
    fn follow(&mut self, window: &mut Window) -> bool {
        while let Some(message) = Message::receive(window) {
            let text = || String::from_utf8_lossy(message.text);
            match message.kind {
                Kind::Done => return true,
                Kind::Creator => self.trace.signs.push(format!("creator:{}", text())),
                Kind::Failure => self.failed(&text()),
                Kind::Records => self.trace.records.push((record_name(&text()), message.word(0))),
                Kind::BeginLocation => self.begin(message.word(0) as usize, message.word(1)),
                Kind::EndLocation => self.end(message.word(0)),
                _ if self.begun.is_none() => self.definitions.add(&message, self.trace),
                _ => {
                    if let Some(events) = &mut self.events {
                        events.add(&message, &self.definitions, self.trace);
                    }
                }
            }
        }
        false
    }

    fn failed(&mut self, reason: &str) {
        let at = self.events.take().map_or("the definitions".to_owned(), |events| events.file);
        if !self.trace.damage.iter().any(|damage| damage.at == at) {
            self.trace.damaged(Harm::Unknown, reason, at);
        }
    }

    fn begin(&mut self, position: usize, id: u64) {
        if self.begun.replace(position + 1).is_none() {
            self.definitions.make_processes(self.trace);
            if self.definitions.ticks_per_second == 0 {
                self.failed("the clock is not defined");
            }
        }
        let cut = ["def", "evt"]
            .map(|extension| is_cut_short(&location_file(self.anchor, id, extension)));
        for (_, extension) in cut.iter().zip(["def", "evt"]).filter(|(cut, _)| **cut) {
            self.trace.damaged(Harm::Unknown, "a file was cut short", format!("{id}.{extension}"));
        }
        self.events = Events::new(id, cut[1], &self.definitions, self.trace);
        if self.events.is_none() {
            self.failed("a location belongs to no group");
        }
    }

    fn end(&mut self, count: u64) {
        match &self.events {
            Some(events) if count < events.declared => {
                self.failed("a location has fewer records than it declares")
            }
            Some(events) if count > events.declared => {
                self.trace.damaged(
                    Harm::None,
                    "a location has more records than it declares",
                    &events.file,
                );
            }
            _ => {}
        }
        self.events = None;
    }
}

/// `MpiSend` as otf2-print spells it: `MPI_SEND`.
fn record_name(camel: &str) -> String {
    let mut name = String::new();
    for letter in camel.chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}
