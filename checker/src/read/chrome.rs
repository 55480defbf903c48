//! Chrome's trace event JSON, as uftrace and others write it.

use super::input::Input;
use super::json::{self, Json, Result};
use super::number::{argument_value, microseconds};
use super::stack::Stack;
use tracewitness_trace::collections::{HashMap, TextId, Texts};
use tracewitness_trace::{Argument, Capabilities, DamageKind, Position, Time, Trace, Track, time};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { events: true, arguments: true, ..Capabilities::NONE };

/// Enough thread names to recognise a writer by.
const MOST_THREAD_NAMES: usize = 8;

pub(super) fn read(input: Input, trace: &mut Trace) {
    json::document(input, trace, |json, trace| {
        if json.peek()? == b'[' {
            return Reader::default().events(json, trace, true);
        }
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"traceEvents" => Reader::default().events(json, trace, false)?,
                b"metadata" | b"otherData" => {
                    if let Some(Some(version)) = lenient_text(json, "version")? {
                        trace.creator = Some(version);
                    }
                }
                _ => json.skip()?,
            }
        }
        Ok(())
    });
}

/// The text of one member, in a place where writers put whatever they like.
fn lenient_text(json: &mut Json, name: &str) -> Result<Option<Option<String>>> {
    if json.peek()? != b'{' {
        return json.skip().map(|()| None);
    }
    json.member(name, |json| match json.peek()? {
        b'"' => json.text().map(Some),
        _ => json.skip().map(|()| None),
    })
}

#[derive(Default)]
struct Record {
    phase: Option<u8>,
    name: Option<TextId>,
    category: Option<TextId>,
    time: Option<Time>,
    duration: Option<Time>,
    pid: Option<u64>,
    thread: Option<Track>,
    /// `args.name`, with which metadata names a thread.
    given_name: Option<String>,
}

#[derive(Default)]
struct Reader {
    /// The current record's.
    arguments: Vec<Argument>,
    processes: HashMap<Option<u64>, usize>,
    stacks: HashMap<(usize, Track), Stack>,
}

impl Reader {
    /// The format lets a bare array go without its closing bracket, even after a comma.
    fn events(mut self, json: &mut Json, trace: &mut Trace, bare: bool) -> Result<()> {
        json.array()?;
        while !(bare && json.at_end()) && json.element()? && !(bare && json.at_end()) {
            let offset = json.window.offset();
            let record = self.record(json, &mut trace.texts)?;
            if self.add(record, trace, offset).is_none() {
                let kind =
                    DamageKind::incomplete("an event", "its phase, its name or a valid time");
                trace.damaged(kind, Position::Byte(offset));
            }
        }
        Ok(())
    }

    fn record(&mut self, json: &mut Json, texts: &mut Texts) -> Result<Record> {
        let mut record = Record::default();
        self.arguments.clear();
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"ph" => record.phase = scalar(json)?.first().copied(),
                b"name" => record.name = Some(texts.add(scalar(json)?)),
                b"cat" => record.category = Some(texts.add(scalar(json)?)),
                b"ts" => record.time = microseconds(scalar(json)?),
                b"dur" => record.duration = microseconds(scalar(json)?),
                b"pid" => record.pid = argument_value(scalar(json)?).map(|pid| pid as u64),
                b"tid" => {
                    let text = scalar(json)?;
                    record.thread = Some(match argument_value(text) {
                        Some(tid) => Track::Thread(tid as u64),
                        None => Track::Numbered(usize::from(texts.add(text)) as u64),
                    });
                }
                b"args" => self.read_arguments(json, texts, &mut record)?,
                _ => json.skip()?,
            }
        }
        Ok(record)
    }

    fn read_arguments(
        &mut self,
        json: &mut Json,
        texts: &mut Texts,
        record: &mut Record,
    ) -> Result<()> {
        if json.peek()? != b'{' {
            return json.skip();
        }
        json.object()?;
        while let Some(key) = json.key()? {
            let name = texts.add(key);
            let text = scalar(json)?;
            if &texts[name] == "name" {
                record.given_name = Some(String::from_utf8_lossy(text).into_owned());
            }
            self.arguments.push(Argument { name, value: argument_value(text) });
        }
        Ok(())
    }

    /// `None` if the record lacks what its phase needs.
    fn add(&mut self, record: Record, trace: &mut Trace, offset: u64) -> Option<()> {
        let phase = record.phase?;
        if phase == b'M' && trace.thread_names.len() < MOST_THREAD_NAMES {
            trace.thread_names.extend(record.given_name);
        }
        if !b"BEXiI".contains(&phase) {
            return Some(());
        }
        let start = record.time?;
        let index =
            *self.processes.entry(record.pid).or_insert_with(|| trace.process_index(record.pid));
        // uftrace gives the main thread's events no tid.
        let thread =
            record.thread.or(record.pid.map(Track::Thread)).unwrap_or(Track::Numbered(u64::MAX));
        let stack = self.stacks.entry((index, thread)).or_default();
        let event = if phase == b'E' {
            let name = record.name.filter(|&name| !trace.texts[name].is_empty());
            let Some(event) = stack.end(&mut trace.processes[index], name, start) else {
                trace.damaged(DamageKind::StrayEnd, Position::Byte(offset));
                return Some(());
            };
            event
        } else {
            let category = record.category.unwrap_or_else(|| trace.texts.add(""));
            let label = trace.label_of(category, record.name?);
            let process = &mut trace.processes[index];
            match phase {
                b'B' => stack.begin(process, (label, record.name?), thread, start),
                b'X' => process.push(label, thread, start, time(start + record.duration?)),
                _ => process.push(label, thread, start, start),
            }
        };
        trace.processes[index].attach(event, &self.arguments);
        Some(())
    }
}

/// A string's or a number's text; empty for any other value.
fn scalar(json: &mut Json) -> Result<&[u8]> {
    match json.peek()? {
        b'"' => json.string(),
        b'0'..=b'9' | b'-' => json.number(),
        _ => json.skip().map(|()| &[][..]),
    }
}
