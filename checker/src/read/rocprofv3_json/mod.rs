//! rocprofv3's JSON.
//!
//! Records name their kind, operation, message and kernel by number. The tables for those may come
//! before or after them, so events get their labels only when a process has been read.

mod devices;
mod record;

use self::devices::Counters;
use self::record::{
    AGENT, BYTES, CORRELATION, END, KERNEL, KIND, OPERATION, QUEUE, Record, START, STREAM, THREAD,
};
use super::device::is_of_runtime_calls;
use super::input::Input;
use super::json::{self, Json, Result};
use super::shape::Shape;
use tracewitness_ledger::scan;
use tracewitness_trace::collections::{HashMap, IdVec, Interner, List, Sorted, TextId};
use tracewitness_trace::{
    Argument, Capabilities, DamageKind, LabelId, Position, Process, Trace, Track, Work, time,
};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { events: true, arguments: true, ..Capabilities::NONE };

/// A record that fits a [`Shape`] is shorter than this, even when it is pretty-printed.
const SHAPE_BYTES: usize = 4096;

pub(super) fn read(input: Input, trace: &mut Trace) {
    json::document(input, trace, |json, trace| {
        let mut process = |json: &mut Json| {
            let mut reader = Reader::default();
            let read = reader.process(json, trace);
            reader.finish(trace, read.is_ok());
            read
        };
        json.member("rocprofiler-sdk-tool", |json| json.each(&mut process)).map(drop)
    });
}

/// How a record gets its name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Naming {
    Operation,
    Message,
    Kernel,
}

/// A record's naming, kind and operation.
type RecordType = (Naming, u64, u64);

/// What the records of a section are.
#[derive(Clone, Copy, Default)]
enum Domain {
    KernelsOrCopies,
    RuntimeCalls,
    #[default]
    Other,
}

#[derive(Default)]
struct Reader {
    /// Until `finish`, an event's label is an index into `types`.
    process: Process,
    types: Interner<LabelId, RecordType>,
    latest_type: Option<(RecordType, LabelId)>,
    /// For each event, the id of its message or kernel.
    name_ids: List<u64>,
    /// Each kind's name and the names of its operations.
    kinds: Vec<(TextId, Vec<TextId>)>,
    messages: List<(u64, TextId)>,
    kernels: HashMap<u64, TextId>,
    /// The section that is being read.
    domain: Domain,
    counters: Counters,
}

impl Reader {
    fn process(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"metadata" => self.metadata(json)?,
                b"strings" => self.strings(json, trace)?,
                b"kernel_symbols" => json.each(|json| self.kernel_symbol(json, trace))?,
                b"buffer_records" => self.domains(json, trace)?,
                b"agents" => json.each(|json| devices::agent(json, trace))?,
                b"counters" => json.each(|json| self.counters.name(json, trace))?,
                b"callback_records" => self.callback_records(json, trace)?,
                _ => json.skip()?,
            }
        }
        Ok(())
    }

    fn metadata(&mut self, json: &mut Json) -> Result<()> {
        let (mut start, mut end) = (None, None);
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"pid" => self.process.pid = json.unsigned()?,
                b"init_time" => start = json.integer()?.map(time),
                b"fini_time" => end = json.integer()?.map(time),
                b"node" => self.process.host = json.member("hostname", Json::text)?,
                _ => json.skip()?,
            }
        }
        self.process.lifetime = start.zip(end).filter(|(start, end)| 0 < *start && start < end);
        Ok(())
    }

    fn strings(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"buffer_records" => json.each(|json| self.kind(json, trace))?,
                b"marker_api" => json.each(|json| self.message(json, trace))?,
                _ => json.skip()?,
            }
        }
        Ok(())
    }

    fn kind(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        let (mut kind, mut operations) = (trace.texts.add(""), Vec::new());
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"kind" => kind = trace.texts.add(json.string()?),
                b"operations" => {
                    json.each(|json| {
                        json.string().map(|name| operations.push(trace.texts.add(name)))
                    })?;
                }
                _ => json.skip()?,
            }
        }
        self.kinds.push((kind, operations));
        Ok(())
    }

    #[inline(always)]
    fn message(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        let Some((id, text, len)) = compact_message(json.window.rest()) else {
            return self.any_message(json, trace);
        };
        self.messages.push((id, trace.texts.add(text)));
        json.window.take(len);
        Ok(())
    }

    fn any_message(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        let (mut id, mut text) = (None, None);
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"key" => id = json.unsigned()?,
                b"value" => text = Some(trace.texts.add(json.string()?)),
                _ => json.skip()?,
            }
        }
        self.messages.extend(id.zip(text));
        Ok(())
    }

    fn kernel_symbol(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        let (mut id, mut formatted, mut raw) = (None, None, None);
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"kernel_id" => id = json.unsigned()?,
                b"formatted_kernel_name" => formatted = Some(trace.texts.add(json.string()?)),
                b"kernel_name" => raw = Some(trace.texts.add(json.string()?)),
                _ => json.skip()?,
            }
        }
        let formatted = formatted.filter(|&name| !trace.texts[name].is_empty());
        self.kernels.extend(id.zip(formatted.or(raw)));
        Ok(())
    }

    fn domains(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        json.object()?;
        while let Some(key) = json.key()? {
            self.domain = match key {
                b"kernel_dispatch" | b"memory_copy" => Domain::KernelsOrCopies,
                _ if is_of_runtime_calls(key) => Domain::RuntimeCalls,
                _ => Domain::Other,
            };
            match key {
                b"marker_api" => drop(self.records(json, trace, Naming::Message, true)?),
                b"kernel_dispatch" => drop(self.records(json, trace, Naming::Kernel, true)?),
                // Samples and page faults are no events with a start and an end.
                _ if key.starts_with(b"pc_sample") || key.starts_with(b"kfd") => {
                    let section = section(key);
                    json.skip_unread(trace, &section)?;
                }
                _ => {
                    let strict = key.ends_with(b"_api") || key == b"memory_copy";
                    let (section, before) = (section(key), self.process.events.len());
                    if self.records(json, trace, Naming::Operation, strict)?
                        > self.process.events.len() - before
                        && !strict
                    {
                        trace.not_read(&section);
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives the number of records. In a domain that is not known to be `strict`, one without times
    /// is no fault.
    fn records(
        &mut self,
        json: &mut Json,
        trace: &mut Trace,
        naming: Naming,
        strict: bool,
    ) -> Result<usize> {
        if !strict && json.peek()? != b'[' {
            return json.skip().map(|()| 0);
        }
        let (mut shape, mut record, mut count) = (None::<Shape>, Record::default(), 0);
        let (mut text, bytes) = (Vec::new(), trace.texts.add("bytes"));
        json.each(|json| {
            json.peek()?;
            let offset = json.window.offset();
            let ahead = json.window.want(SHAPE_BYTES);
            record.arguments.clear();
            count += 1;
            if let Some(len) = shape.as_ref().and_then(|shape| shape.read(ahead, &mut record.slots))
            {
                json.window.take(len);
            } else {
                text.clear();
                text.extend_from_slice(&ahead[..ahead.len().min(SHAPE_BYTES)]);
                (record.slots, record.offsets) = Default::default();
                record.read(json, trace)?;
                let slots = record.offsets.map(|at| at.map(|at| (at - offset) as usize));
                let text = text.get(..(json.window.offset() - offset) as usize);
                let whole = record
                    .offsets
                    .iter()
                    .zip(record.slots)
                    .all(|(o, s)| o.is_some() == s.is_some());
                let text = text.filter(|_| whole && record.arguments.is_empty());
                shape = text.and_then(|text| Shape::learn(text, &slots, shape.as_ref()));
            }
            if let Some(count) = record.slots[BYTES] {
                record.arguments.push(Argument { name: bytes, value: count.try_into().ok() });
            }
            if self.add(&record, naming).is_none() && strict {
                let kind = DamageKind::incomplete("a record", "its kind, its id or its times");
                trace.damaged(kind, Position::Byte(offset));
            }
            Ok(())
        })?;
        Ok(count)
    }

    #[inline]
    fn add(&mut self, record: &Record, naming: Naming) -> Option<()> {
        let number = |slot: usize| record.id(slot);
        let (start, end) = (time(record.slots[START]?), time(record.slots[END]?));
        let name_id = match naming {
            Naming::Operation => 0,
            Naming::Message => number(CORRELATION)?,
            Naming::Kernel => number(KERNEL)?,
        };
        let on_device = matches!(self.domain, Domain::KernelsOrCopies);
        let track = match number(STREAM).or(number(QUEUE)).filter(|_| on_device) {
            Some(id) => Track::Stream { device: None, id },
            None => number(THREAD).map_or(Track::Numbered(0), Track::Thread),
        };
        let own_type = (naming, number(KIND)?, number(OPERATION).unwrap_or(0));
        let label = match self.latest_type {
            Some((known, label)) if known == own_type => label,
            _ => self.latest_type.insert((own_type, self.types.add(own_type))).1,
        };
        let event = self.process.push(label, track, start, end);
        self.process.attach(event, &record.arguments);
        self.name_ids.push(name_id);
        let correlation = number(CORRELATION);
        match self.domain {
            Domain::KernelsOrCopies => {
                let (stream, device) = (number(STREAM), number(AGENT));
                let launch = record.launch();
                let work = Work { correlation, stream, device, launch, in_graph: false };
                self.process.add_work(event, work);
            }
            Domain::RuntimeCalls => {
                self.process.runtime_calls.extend(correlation.map(|id| (event, id)));
            }
            Domain::Other => {}
        }
        Some(())
    }

    fn callback_records(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        if json.peek()? != b'{' {
            return json.skip();
        }
        json.object()?;
        while let Some(section) = json.key()?.map(section) {
            if section == "section counter_collection" && json.peek()? == b'[' {
                json.each(|json| self.counters.dispatch(json, trace))?;
            } else {
                json.skip_unread(trace, &section)?;
            }
        }
        Ok(())
    }

    /// Gives the events their labels. In a file that broke off, the tables may just not have come.
    fn finish(mut self, trace: &mut Trace, whole: bool) {
        let messages = Sorted::new(std::mem::take(&mut self.messages));
        let types: IdVec<LabelId, _> =
            self.types.values().map(|&t| self.describe(t, trace)).collect();
        let mut ids = self.name_ids.iter();
        self.process.retain(|event| {
            let (naming, category, operation) = types[event.label];
            let id = ids.next().unwrap_or_default();
            let name = match naming {
                Naming::Operation => operation,
                Naming::Message => messages.get(id),
                Naming::Kernel => self.kernels.get(&id).copied(),
            };
            match category.zip(name) {
                Some((category, name)) => event.label = trace.label_of(category, name),
                None if whole => trace.damaged(
                    DamageKind::dangling("a kind, operation, message or kernel"),
                    Position::Time(event.start),
                ),
                None => {}
            }
            category.is_some() && name.is_some()
        });
        self.counters.finish(&self.kernels, trace);
        trace.processes.push(self.process);
        trace.make_room();
    }

    /// A record type's naming, category and operation.
    fn describe(
        &self,
        (naming, kind, operation): RecordType,
        trace: &Trace,
    ) -> (Naming, Option<TextId>, Option<TextId>) {
        let Some((category, operations)) = self.kinds.get(kind as usize) else {
            return (naming, None, None);
        };
        let operation = operations.get(operation as usize).copied();
        let plain_call = operation.is_some_and(|name| !takes_message(&trace.texts[name]));
        let naming =
            if naming == Naming::Message && plain_call { Naming::Operation } else { naming };
        (naming, Some(*category), operation)
    }
}

/// The id, the text and the length of a message as rocprofv3 spells it.
#[inline(always)]
fn compact_message(all: &[u8]) -> Option<(u64, &[u8], usize)> {
    let rest = all.strip_prefix(b"{\"key\":")?;
    let (id, len) = scan::digits(rest)?;
    let rest = rest[len..].strip_prefix(b",\"value\":\"")?;
    let (text, rest) = rest.split_at(scan::plain_text(rest)?);
    Some((id, text, all.len() - rest.strip_prefix(b"\"}")?.len()))
}

fn section(key: &[u8]) -> String {
    format!("section {}", String::from_utf8_lossy(key))
}

/// Whether a ROCTx operation is a mark or a range, which goes by its message.
pub(super) fn takes_message(operation: &str) -> bool {
    ["roctxMarkA", "roctxThreadRangeA", "roctxProcessRangeA", "roctxRangePushA", "roctxRangeStartA"]
        .contains(&operation)
}
