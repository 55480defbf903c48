//! Bytes as lines: a quick path for events as writers usually spell them, serde for any other.

use std::borrow::Cow;
use std::mem::ManuallyDrop;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::{Event, Layer, Line, Outcome, Shape, Unknown, scan};

/// Any line after the header. Unknown keys are ignored.
#[derive(Deserialize)]
struct Fields<'a> {
    ledger: Option<u64>,
    phase: Option<String>,
    end: Option<String>,
    message: Option<String>,
    t: Option<u64>,
    function: Option<String>,
    cpu: Option<u64>,
    layer: Option<Layer>,
    #[serde(borrow)]
    name: Option<Cow<'a, str>>,
    tid: Option<u64>,
    t0: Option<u64>,
    t1: Option<u64>,
    min: Option<u64>,
    instant: Option<bool>,
    encloses: Option<bool>,
    at_most: Option<bool>,
    wildcard: Option<bool>,
    #[serde(borrow)]
    comm: Option<Cow<'a, str>>,
    ranks: Option<u32>,
    peer: Option<i64>,
    root: Option<i64>,
    tag: Option<i64>,
    bytes: Option<u64>,
    stream: Option<u64>,
    device: Option<u32>,
    length: Option<u64>,
    grid: Option<[u32; 3]>,
    group: Option<[u32; 3]>,
}

/// Why a line could not be used.
pub(crate) enum Fault {
    /// It is not JSON, as the last line of a killed run may not be.
    Syntax(String),
    Meaning(String),
}

/// A line with one of these keys is of a kind that this release knows.
const KIND_KEYS: [&str; 5] = ["ledger", "layer", "phase", "end", "function"];
/// The other keys of [`Fields`].
const DETAIL_KEYS: [&str; 23] = [
    "message", "t", "cpu", "name", "tid", "t0", "t1", "min", "instant", "encloses", "comm",
    "ranks", "peer", "root", "tag", "bytes", "stream", "device", "length", "grid", "group",
    "at_most", "wildcard",
];

/// Decodes any line. `None` is one that says nothing.
pub(crate) fn line(text: &[u8]) -> Result<Option<Line<'_>>, Fault> {
    if text.trim_ascii().is_empty() {
        return Ok(None);
    }
    match known_line(text) {
        Ok(Some(line)) => Ok(Some(line)),
        other => unknown(text).map_or(other, |unknown| Ok(Some(Line::Unknown(unknown)))),
    }
}

/// What makes the line one of a later release, whose other keys may mean anything.
fn unknown(text: &[u8]) -> Option<Unknown> {
    let keys: IndexMap<String, Value> = serde_json::from_slice(text).ok()?;
    if let Some(Value::String(layer)) = keys.get("layer") {
        return layer.parse::<Layer>().is_err().then(|| Unknown::Layer(layer.clone()));
    }
    if KIND_KEYS.iter().any(|&key| keys.contains_key(key)) {
        return None;
    }
    keys.into_keys().find(|key| !DETAIL_KEYS.contains(&key.as_str())).map(Unknown::Kind)
}

fn known_line(text: &[u8]) -> Result<Option<Line<'_>>, Fault> {
    let meaning = |reason: &str| Fault::Meaning(reason.to_owned());
    let fields: Fields<'_> = serde_json::from_slice(text).map_err(|error| {
        let reason = error.to_string().replace(" at line 1 column ", " at column ");
        if error.is_data() { Fault::Meaning(reason) } else { Fault::Syntax(reason) }
    })?;
    if fields.ledger.is_some() {
        return Err(meaning("a second header: two processes wrote to this file"));
    }
    if fields.layer.is_some() || fields.t0.is_some() || fields.t1.is_some() {
        return event(fields).map(|event| Some(Line::Event(event))).map_err(meaning);
    }
    let time = || fields.t.ok_or_else(|| meaning("the key \"t\" is missing"));
    if let Some(word) = &fields.end {
        let outcome = match word.as_str() {
            "ok" => Outcome::Ok,
            "wrong-result" => Outcome::WrongResult(fields.message.clone().unwrap_or_default()),
            "stopped" => Outcome::Stopped(fields.message.clone().unwrap_or_default()),
            _ => return Err(meaning("\"end\" must be \"ok\", \"wrong-result\" or \"stopped\"")),
        };
        return Ok(Some(Line::End(outcome, time()?)));
    }
    if let Some((function, cpu)) = fields.function.clone().zip(fields.cpu) {
        return Ok(Some(Line::Planted(function, cpu)));
    }
    fields.phase.clone().map(|name| Ok(Line::Phase(name, time()?))).transpose()
}

fn event(fields: Fields<'_>) -> Result<Event<'_>, &'static str> {
    let event = Event {
        layer: fields.layer.ok_or("an event lacks \"layer\"")?,
        name: fields.name.ok_or("an event lacks \"name\"")?,
        tid: fields.tid,
        t0: fields.t0.ok_or("an event lacks \"t0\"")?,
        t1: fields.t1.ok_or("an event lacks \"t1\"")?,
        min: fields.min.unwrap_or(0),
        instant: fields.instant.unwrap_or(false),
        encloses: fields.encloses.unwrap_or(false),
        at_most: fields.at_most.unwrap_or(false),
        wildcard: fields.wildcard.unwrap_or(false),
        comm: fields.comm,
        ranks: fields.ranks,
        peer: fields.peer,
        root: fields.root,
        tag: fields.tag,
        bytes: fields.bytes,
        stream: fields.stream,
        device: fields.device,
        length: fields.length,
        shape: fields.grid.zip(fields.group).map(|(grid, group)| Shape { grid, group }),
    };
    if fields.grid.is_some() != fields.group.is_some() {
        return Err("an event has only one of \"grid\" and \"group\"");
    }
    if event.t1 < event.t0 {
        return Err("an event's t1 is before its t0");
    }
    if event.tid.is_none() && !event.layer.is_on_device() {
        return Err("an event lacks \"tid\"");
    }
    Ok(event)
}

/// Visits the compact event line at `start`, and gives the start of the next line.
///
/// `None` means only that [`line`] has to decide.
#[inline(always)]
pub(crate) fn compact_event(
    text: &str,
    start: usize,
    mut visit: impl FnMut(&Event<'_>),
) -> Option<usize> {
    let mut at = Cursor { text, rest: text.as_bytes().get(start..)? };
    at.expect(b"{\"layer\":\"")?;
    let layer = if at.eat(b"marker\"") {
        Layer::Marker
    } else if at.eat(b"mpi\"") {
        Layer::Mpi
    } else {
        at.string()?.parse().ok()?
    };
    at.expect(b",\"name\":\"")?;
    let name = at.string()?;
    at.expect(b",\"tid\":")?;
    let tid = at.number()?;
    at.expect(b",\"t0\":")?;
    let t0 = at.number()?;
    at.expect(b",\"t1\":")?;
    let t1 = at.number().filter(|&t1| t1 >= t0)?;
    let min = if at.eat(b",\"min\":") { at.number()? } else { 0 };
    // It must own nothing, for it is never dropped: that call would force it out of registers.
    let plain =
        || ManuallyDrop::new(Event { tid: Some(tid), min, ..Event::new(layer, name, t0, t1) });
    // An event without arguments has a call of its own, in which it can stay in registers.
    if at.eat(b"}\n") {
        visit(&plain());
    } else {
        let mut event = plain();
        at.arguments(&mut event)?;
        (at.eat(b"}\n") || at.eat(b"}\r\n")).then_some(())?;
        visit(&event);
    }
    Some(text.len() - at.rest.len())
}

struct Cursor<'a> {
    text: &'a str,
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn eat<const N: usize>(&mut self, literal: &[u8; N]) -> bool {
        match self.rest.split_first_chunk() {
            Some((head, rest)) if head == literal => self.rest = rest,
            _ => return false,
        }
        true
    }

    #[inline(always)]
    fn expect<const N: usize>(&mut self, literal: &[u8; N]) -> Option<()> {
        self.eat(literal).then_some(())
    }

    /// The rest of a string that has no escapes.
    #[inline(always)]
    fn string(&mut self) -> Option<&'a str> {
        let is_special = |&byte: &u8| byte == b'"' || byte == b'\\' || byte < 0x20;
        let len = scan::plain_text(self.rest).or_else(|| self.rest.iter().position(is_special))?;
        let start = self.text.len() - self.rest.len();
        self.rest = self.rest[len..].strip_prefix(b"\"")?;
        self.text.get(start..start + len)
    }

    /// Up to 18 digits, which always fit an `i64`.
    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        let (value, len) = match *self.rest.first_chunk()? {
            [digit @ b'0'..=b'9', b',' | b'}' | b']'] => ((digit - b'0').into(), 1),
            [b'0', _] => return None,
            _ => scan::digits(self.rest).filter(|&(_, len)| len <= 18)?,
        };
        self.rest = &self.rest[len..];
        Some(value)
    }

    #[inline(always)]
    fn triple(&mut self) -> Option<[u32; 3]> {
        let mut triple = [0; 3];
        for (number, mark) in triple.iter_mut().zip(b"[,,") {
            self.expect(&[*mark])?;
            *number = self.number()?.try_into().ok()?;
        }
        self.expect(b"]").map(|()| triple)
    }

    #[inline(always)]
    fn arguments(&mut self, event: &mut Event<'a>) -> Option<()> {
        if self.eat(b",\"comm\":\"") {
            event.comm = Some(self.string()?.into());
        }
        if self.eat(b",\"ranks\":") {
            event.ranks = Some(self.number()?.try_into().ok()?);
        }
        if self.eat(b",\"peer\":") {
            event.peer = Some(self.number()? as i64);
        }
        if self.eat(b",\"root\":") {
            event.root = Some(self.number()? as i64);
        }
        if self.eat(b",\"tag\":") {
            event.tag = Some(self.number()? as i64);
        }
        if self.eat(b",\"bytes\":") {
            event.bytes = Some(self.number()?);
        }
        if self.rest.starts_with(b"}") {
            return Some(());
        }
        if self.eat(b",\"stream\":") {
            event.stream = Some(self.number()?);
        }
        if self.eat(b",\"device\":") {
            event.device = Some(self.number()?.try_into().ok()?);
        }
        if self.eat(b",\"length\":") {
            event.length = Some(self.number()?);
        }
        if self.eat(b",\"grid\":") {
            let grid = self.triple()?;
            self.expect(b",\"group\":")?;
            event.shape = Some(Shape { grid, group: self.triple()? });
        }
        event.instant = self.eat(b",\"instant\":true");
        event.encloses = self.eat(b",\"encloses\":true");
        event.at_most = self.eat(b",\"at_most\":true");
        event.wildcard = self.eat(b",\"wildcard\":true");
        Some(())
    }
}
