//! Lines as bytes. Events are on the workload's hot path, so they bypass serde.

use crate::{Event, Outcome};

/// With every key, the longest numbers, and padding.
const LONGEST_WITHOUT_TEXTS: usize = 680;
const LONGEST_ESCAPE: usize = "\\u0000".len();

/// Whole lines, and room after them.
#[derive(Default)]
pub(crate) struct Lines {
    bytes: Vec<u8>,
    len: usize,
}

impl Lines {
    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    pub(crate) fn clear(&mut self) {
        self.len = 0;
    }
}

/// Unlike a `Vec`'s length, its position stays in a register while a line is written.
struct Cursor<'a> {
    bytes: &'a mut [u8],
    at: usize,
}

impl Cursor<'_> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.bytes[self.at..][..bytes.len()].copy_from_slice(bytes);
        self.at += bytes.len();
    }
}

/// Encodes the events of one thread, reusing the digits that consecutive ones share.
pub(crate) struct Encoder {
    own_tid: u64,
    /// The last event's thread, which is another where one process writes for another.
    tid: u64,
    /// `","tid":<tid>,"t0":`
    tid_text: ([u8; 40], usize),
    /// A time without its last six digits: it changes once a millisecond.
    millis: u64,
    millis_text: [u8; 16],
    millis_len: usize,
}

/// The digits of 000 to 999, padded so that they can be copied as one word.
static TRIPLES: [[u8; 4]; 1000] = {
    let mut table = [[0; 4]; 1000];
    let mut n = 0;
    while n < 1000 {
        table[n] = [b'0' + (n / 100) as u8, b'0' + (n / 10 % 10) as u8, b'0' + (n % 10) as u8, 0];
        n += 1;
    }
    table
};

impl Encoder {
    pub(crate) fn new(tid: u64) -> Self {
        Self {
            own_tid: tid,
            tid,
            tid_text: tid_text(tid),
            millis: 0,
            millis_text: [0; 16],
            millis_len: 0,
        }
    }

    #[inline]
    pub(crate) fn event(&mut self, lines: &mut Lines, event: &Event<'_>) {
        let texts = event.name.len() + event.comm.as_ref().map_or(0, |comm| comm.len());
        let room = lines.len + LONGEST_WITHOUT_TEXTS + LONGEST_ESCAPE * texts;
        if lines.bytes.len() < room {
            lines.bytes.resize(room.next_power_of_two(), 0);
        }
        let out = &mut Cursor { bytes: &mut lines.bytes, at: lines.len };
        out.put(b"{\"layer\":\"");
        out.put(event.layer.as_str().as_bytes());
        out.put(b"\",\"name\":\"");
        escaped(out, &event.name);
        let tid = event.tid.unwrap_or(self.own_tid);
        if tid != self.tid {
            (self.tid, self.tid_text) = (tid, tid_text(tid));
        }
        padded(out, &self.tid_text.0, self.tid_text.1);
        self.time(out, event.t0);
        out.put(b",\"t1\":");
        self.time(out, event.t1);
        number(out, b",\"min\":", (event.min > 0).then_some(event.min));
        if let Some(comm) = &event.comm {
            out.put(b",\"comm\":\"");
            escaped(out, comm);
            out.put(b"\"");
        }
        number(out, b",\"ranks\":", event.ranks);
        number(out, b",\"peer\":", event.peer);
        number(out, b",\"root\":", event.root);
        number(out, b",\"tag\":", event.tag);
        number(out, b",\"bytes\":", event.bytes);
        number(out, b",\"stream\":", event.stream);
        number(out, b",\"device\":", event.device);
        number(out, b",\"length\":", event.length);
        if let Some(shape) = &event.shape {
            triple(out, b",\"grid\":[", shape.grid);
            triple(out, b",\"group\":[", shape.group);
        }
        if event.instant {
            out.put(b",\"instant\":true");
        }
        if event.encloses {
            out.put(b",\"encloses\":true");
        }
        if event.at_most {
            out.put(b",\"at_most\":true");
        }
        if event.wildcard {
            out.put(b",\"wildcard\":true");
        }
        out.put(b"}\n");
        lines.len = out.at;
    }

    #[inline(always)]
    fn time(&mut self, out: &mut Cursor<'_>, time: u64) {
        let (millis, rest) = (time / 1_000_000, (time % 1_000_000) as usize);
        if millis == 0 {
            return number(out, b"", Some(time));
        }
        if millis != self.millis {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(millis).as_bytes();
            self.millis_text[..digits.len()].copy_from_slice(digits);
            (self.millis, self.millis_len) = (millis, digits.len());
        }
        padded(out, &self.millis_text, self.millis_len);
        padded(out, &TRIPLES[rest / 1000], 3);
        padded(out, &TRIPLES[rest % 1000], 3);
    }
}

/// Appends the first `len` bytes. A copy of fixed size is a move; any other is a call.
#[inline(always)]
fn padded<const N: usize>(out: &mut Cursor<'_>, bytes: &[u8; N], len: usize) {
    out.put(bytes);
    out.at -= N - len;
}

fn tid_text(tid: u64) -> ([u8; 40], usize) {
    let mut bytes = [0; 40];
    let out = &mut Cursor { bytes: &mut bytes, at: 0 };
    number(out, b"\",\"tid\":", Some(tid));
    out.put(b",\"t0\":");
    let len = out.at;
    (bytes, len)
}

#[inline(always)]
fn number<N: itoa::Integer + TryInto<u8>>(out: &mut Cursor<'_>, key: &[u8], value: Option<N>) {
    let Some(value) = value else { return };
    out.put(key);
    match value.try_into() {
        Ok(digit @ 0..=9) => out.put(&[b'0' + digit]),
        _ => out.put(itoa::Buffer::new().format(value).as_bytes()),
    }
}

fn triple(out: &mut Cursor<'_>, key: &[u8], [x, y, z]: [u32; 3]) {
    number(out, key, Some(x));
    number(out, b",", Some(y));
    number(out, b",", Some(z));
    out.put(b"]");
}

/// Appends the inside of a JSON string.
#[inline(always)]
fn escaped(out: &mut Cursor<'_>, text: &str) {
    static SPECIAL: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 256 {
            table[byte] = byte < 0x20 || byte == b'"' as usize || byte == b'\\' as usize;
            byte += 1;
        }
        table
    };
    if text.bytes().any(|byte| SPECIAL[usize::from(byte)]) {
        let quoted = quoted(text);
        out.put(&quoted.as_bytes()[1..quoted.len() - 1]);
    } else {
        out.put(text.as_bytes());
    }
}

#[cold]
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(crate) fn phase(name: &str, time: u64) -> String {
    format!("{{\"phase\":{},\"t\":{time}}}\n", quoted(name))
}

pub(crate) fn planted(function: &str, cpu: u64) -> String {
    format!("{{\"function\":{},\"cpu\":{cpu}}}\n", quoted(function))
}

pub(crate) fn end(outcome: &Outcome, time: u64) -> String {
    let (word, message) = match outcome {
        Outcome::Ok => return format!("{{\"end\":\"ok\",\"t\":{time}}}\n"),
        Outcome::WrongResult(message) => ("wrong-result", message),
        Outcome::Stopped(message) => ("stopped", message),
    };
    format!("{{\"end\":\"{word}\",\"message\":{},\"t\":{time}}}\n", quoted(message))
}
