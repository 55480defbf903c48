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
use super::input::{self, Window};
use crate::error::Error;
use heck::ToShoutySnakeCase;
use tracewitness_trace::{Capabilities, DamageKind, Format, Harm, Position, Trace};

pub(super) const CAPABILITIES: Capabilities = Capabilities {
    events: true,
    arguments: true,
    many_ranks: true,
    global_clock: true,
    ..Capabilities::NONE
};

const LIBRARY: &str = "libotf2";
const DEFINITIONS: &str = "the definitions";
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

/// Whether a file exists but lacks its closing marks. libotf2 does not notice that. It stops at the
/// marks, so it does not mind the newline that tools for text add after them.
fn is_cut_short(path: &Path) -> bool {
    let last_bytes = |file: File| {
        let len = file.metadata()?.len();
        let mut last = vec![0; len.min(4) as usize];
        file.read_exact_at(&mut last, len.saturating_sub(4)).map(|()| last)
    };
    input::open(path).is_ok_and(|file| {
        !last_bytes(file).is_ok_and(|last| last.trim_ascii_end().ends_with(&END_OF_FILE))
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
        trace.damaged(DamageKind::CutShort, Position::part(DEFINITIONS));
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
        reader.failed(DamageKind::ReaderFailed { library: LIBRARY.into() });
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
                Kind::Creator => self.trace.creator = Some(text().into()),
                Kind::Failure => self
                    .failed(DamageKind::Rejected { library: LIBRARY.into(), error: text().into() }),
                // `MpiSend` becomes `MPI_SEND`, as otf2-print spells it.
                Kind::Records => {
                    self.trace.records.push((text().to_shouty_snake_case(), message.word(0)))
                }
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

    /// Gives up the part that is being read. One reason for that is enough.
    fn failed(&mut self, kind: DamageKind) {
        let at =
            Position::part(self.events.take().map_or(DEFINITIONS.to_owned(), |events| events.file));
        if !self
            .trace
            .damage
            .iter()
            .any(|damage| damage.at == at && damage.kind.harm() == Harm::Unknown)
        {
            self.trace.damaged(kind, at);
        }
    }

    fn begin(&mut self, position: usize, id: u64) {
        if self.begun.replace(position + 1).is_none() {
            self.definitions.make_processes(self.trace);
            if self.definitions.ticks_per_second == 0 {
                self.failed(DamageKind::absent("the definition of its clock"));
            }
        }
        let cut = ["def", "evt"]
            .map(|extension| is_cut_short(&location_file(self.anchor, id, extension)));
        for (_, extension) in cut.iter().zip(["def", "evt"]).filter(|(cut, _)| **cut) {
            self.trace.damaged(DamageKind::CutShort, Position::part(format!("{id}.{extension}")));
        }
        self.events = Events::new(id, cut[1], &self.definitions, self.trace);
        if self.events.is_none() {
            self.failed(DamageKind::absent("the group of a location"));
        }
    }

    fn end(&mut self, count: u64) {
        match &self.events {
            Some(events) if count < events.declared => {
                self.failed(DamageKind::FewerRecordsThanDeclared)
            }
            Some(events) if count > events.declared => {
                self.trace
                    .damaged(DamageKind::MoreRecordsThanDeclared, Position::part(&events.file));
            }
            _ => {}
        }
        self.events = None;
    }
}
