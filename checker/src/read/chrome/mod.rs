//! Chrome's trace event JSON, as uftrace, PyTorch, the old rocprof and others write it.

mod devices;

use crate::read::input::Input;
use crate::read::json::{self, Json, Result};
use crate::read::number::{argument_value, microseconds};
use crate::read::stack::Stack;
use tracewitness_trace::collections::{HashMap, TextId, Texts};
use tracewitness_trace::{Argument, Capabilities, DamageKind, Position, Time, Trace, Track, time};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { events: true, arguments: true, ..Capabilities::NONE };

/// Enough thread names to recognise a writer by.
const MOST_THREAD_NAMES: usize = 8;
/// The step of times that have no, one or two decimals.
const STEPS: [Time; 3] = [1000, 100, 10];

pub(super) fn read(input: Input, trace: &mut Trace) {
    let mut reader = Reader::default();
    json::document(input, trace, |json, trace| {
        if json.peek()? == b'[' {
            return reader.events(json, trace, true);
        }
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"traceEvents" => reader.events(json, trace, false)?,
                b"deviceProperties" => {
                    reader.is_kineto = true;
                    devices::read_gpus(json, trace)?;
                }
                b"samples" => json.skip_unread(trace, "samples")?,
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
    trace.rounding = reader.rounding();
    if reader.is_rocprof {
        devices::arrange_rocprof(trace);
    } else if reader.is_kineto || devices::looks_like_kineto(trace) {
        devices::arrange_kineto(trace);
    }
}

/// Whether an object has the key `traceEvents`, after however many others.
pub(super) fn has_events(input: Input) -> bool {
    let mut found = false;
    json::document(input, &mut Trace::default(), |json, _| {
        json.object()?;
        while let Some(key) = json.key()? {
            found = key == b"traceEvents";
            if found {
                break;
            }
            json.skip()?;
        }
        Ok(())
    });
    found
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
    /// The old rocprof opens its list with `{}`.
    has_keys: bool,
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
    stacks: HashMap<(usize, Track), Stack>,
    /// How many of the three decimals of a microsecond any time has needed.
    decimals: usize,
    /// Some end is the sum of a start and a length, each of them rounded.
    has_lengths: bool,
    is_kineto: bool,
    is_rocprof: bool,
}

impl Reader {
    /// The format lets a bare array go without its closing bracket, even after a comma.
    fn events(&mut self, json: &mut Json, trace: &mut Trace, bare: bool) -> Result<()> {
        json.array()?;
        while !(bare && json.at_end()) && json.element()? && !(bare && json.at_end()) {
            let offset = json.window.offset();
            let record = self.record(json, &mut trace.texts)?;
            if record.has_keys && self.add(record, trace, offset).is_none() {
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
        while let Some(key) =
            json.key_among([b"ph", b"name", b"cat", b"ts", b"dur", b"pid", b"tid"])?
        {
            record.has_keys = true;
            match key {
                b"ph" => record.phase = scalar(json)?.first().copied(),
                b"name" => record.name = Some(texts.add(scalar(json)?)),
                b"cat" => record.category = Some(texts.add(scalar(json)?)),
                b"ts" => record.time = moment(json)?,
                b"dur" => record.duration = moment(json)?,
                b"pid" => record.pid = whole(json)?.map(|pid| pid as u64),
                b"tid" => {
                    if let Some((tid, _)) = json.decimal(0) {
                        record.thread = Some(Track::Thread(tid));
                        continue;
                    }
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
            if ["grid", "block"].contains(&&texts[name]) && json.peek()? == b'[' {
                // One argument for each axis.
                json.each(|json| {
                    let value = whole(json)?;
                    self.arguments.push(Argument { name, value });
                    Ok(())
                })?;
                continue;
            }
            let text = scalar(json)?;
            if &texts[name] == "name" {
                record.given_name = Some(String::from_utf8_lossy(text).into_owned());
            }
            self.arguments.push(Argument { name, value: argument_value(text) });
        }
        Ok(())
    }

    /// A file is judged at the resolution that its times show.
    fn rounding(&self) -> Time {
        STEPS.get(self.decimals).map_or(0, |step| if self.has_lengths { 2 * step } else { *step })
    }

    /// A record that is no event of a thread or stream.
    fn other(&mut self, phase: u8, record: Record, trace: &mut Trace) {
        match (phase, record.given_name) {
            (b'M', Some(name)) => {
                self.is_rocprof |= devices::is_section_of_rocprof(record.pid, &name);
                if trace.thread_names.len() < MOST_THREAD_NAMES {
                    trace.thread_names.push(name);
                }
            }
            (b'C', _) => trace.not_read("counter events"),
            (b'b' | b'n' | b'S', _) => trace.not_read("asynchronous events"),
            (b'P', _) => trace.not_read("samples"),
            _ => {}
        }
    }

    /// `None` if the record lacks what its phase needs.
    fn add(&mut self, record: Record, trace: &mut Trace, offset: u64) -> Option<()> {
        let phase = record.phase?;
        if !b"BEXiI".contains(&phase) {
            self.other(phase, record, trace);
            return Some(());
        }
        let start = record.time?;
        while let Some(step) = STEPS.get(self.decimals)
            && (start % step != 0 || record.duration.is_some_and(|length| length % step != 0))
        {
            self.decimals += 1;
        }
        self.has_lengths |= phase == b'X';
        let index = trace.process_index(record.pid);
        // uftrace gives the main thread's events no tid.
        let thread =
            record.thread.or(record.pid.map(Track::Thread)).unwrap_or(Track::Numbered(u64::MAX));
        let event = if phase == b'E' {
            let name = record.name.filter(|&name| !trace.texts[name].is_empty());
            let stack = self.stacks.entry((index, thread)).or_default();
            let Some(event) = stack.end(trace.process_at(index), name, start) else {
                trace.damaged(DamageKind::StrayEnd, Position::Byte(offset));
                return Some(());
            };
            event
        } else {
            let category = record.category.unwrap_or_else(|| trace.texts.add(""));
            let label = trace.label_of(category, record.name?);
            let process = trace.process_at(index);
            match phase {
                b'B' => {
                    let stack = self.stacks.entry((index, thread)).or_default();
                    stack.begin(process, (label, record.name?), thread, start)
                }
                b'X' => process.push(label, thread, start, time(start + record.duration?)),
                _ => process.push(label, thread, start, start),
            }
        };
        trace.processes[index].attach(event, &self.arguments);
        Some(())
    }
}

/// Microseconds as nanoseconds.
#[inline(always)]
fn moment(json: &mut Json) -> Result<Option<Time>> {
    Ok(match json.decimal(3) {
        Some((whole, (fraction, decimals))) => Some(time(
            i128::from(whole) * 1000 + i128::from(fraction * [1000, 100, 10, 1][decimals]),
        )),
        None => microseconds(scalar(json)?),
    })
}

#[inline(always)]
fn whole(json: &mut Json) -> Result<Option<i64>> {
    Ok(match json.decimal(0) {
        Some((whole, _)) => Some(whole as i64),
        None => argument_value(scalar(json)?),
    })
}

/// A string's or a number's text; empty for any other value.
#[inline(always)]
fn scalar(json: &mut Json) -> Result<&[u8]> {
    match json.peek()? {
        b'"' => json.string(),
        b'0'..=b'9' => json.number(),
        b'-' if json.window.want(2).get(1).is_some_and(u8::is_ascii_digit) => json.number(),
        _ => json.skip().map(|()| &[][..]),
    }
}
