//! The functions that libotf2 calls for each record. They pass it on through the pipe.
//!
//! Each declares only the leading parameters that it uses. The C calling convention allows that,
//! and it lets one set serve OTF2 2 and 3, which differ in trailing parameters.

use std::ffi::{CStr, c_char, c_int};

use super::library::{Callback, Handle, Otf2};
use super::pipe::{Kind, Sender};

const UNDEFINED: u32 = u32::MAX;
const GO_ON: c_int = 0;
const STOP: c_int = 1;

/// The `userData` of every callback.
pub(super) struct State {
    pub(super) otf2: &'static Otf2,
    pub(super) sender: Sender,
    /// Definitions are not sent again after a crash.
    pub(super) muted: bool,
    pub(super) locations: Vec<u64>,
    /// By the record's position in [`EVENTS`].
    pub(super) counts: [u64; EVENTS.len()],
    /// The string `category`, and the attribute of that name.
    category_name: Option<u32>,
    category_attribute: Option<u32>,
    /// The category last sent.
    pub(super) category: u32,
}

impl State {
    pub(super) fn new(otf2: &'static Otf2, sender: Sender) -> Self {
        Self {
            otf2,
            sender,
            muted: false,
            locations: Vec::new(),
            counts: [0; EVENTS.len()],
            category_name: None,
            category_attribute: None,
            category: UNDEFINED,
        }
    }

    #[inline(always)]
    fn pass(&mut self, kind: Kind, words: &[u64], text: &[u8]) -> c_int {
        if self.muted || self.sender.send(kind, words, text).is_ok() { GO_ON } else { STOP }
    }
}

pub(super) extern "C" fn stay_silent(
    _: Handle,
    _: *const c_char,
    _: u64,
    _: *const c_char,
    code: c_int,
) -> c_int {
    code
}

pub(super) const DEFINITIONS: [(&str, Callback); 9] = [
    ("ClockProperties", clock as Callback),
    ("String", string as Callback),
    ("Attribute", attribute as Callback),
    ("SystemTreeNode", node as Callback),
    ("LocationGroup", location_group as Callback),
    ("Location", location as Callback),
    ("Region", region as Callback),
    ("Group", group as Callback),
    ("Comm", comm as Callback),
];

extern "C" fn clock(state: &mut State, resolution: u64) -> c_int {
    state.pass(Kind::Clock, &[resolution], b"")
}

unsafe extern "C" fn string(state: &mut State, id: u32, text: *const c_char) -> c_int {
    // SAFETY: the library passes a C string.
    let text = unsafe { CStr::from_ptr(text) }.to_bytes();
    if text == b"category" {
        state.category_name = Some(id);
    }
    state.pass(Kind::String, &[id.into()], text)
}

extern "C" fn attribute(state: &mut State, id: u32, name: u32) -> c_int {
    if Some(name) == state.category_name {
        state.category_attribute = Some(id);
    }
    GO_ON
}

extern "C" fn node(state: &mut State, id: u32, name: u32, class: u32) -> c_int {
    state.pass(Kind::Node, &[id, name, class].map(u64::from), b"")
}

extern "C" fn location_group(
    state: &mut State,
    id: u32,
    name: u32,
    kind: u8,
    _: u32,
    creator: u32,
) -> c_int {
    state.pass(Kind::LocationGroup, &[id, name, kind.into(), creator].map(u64::from), b"")
}

extern "C" fn location(
    state: &mut State,
    id: u64,
    name: u32,
    _: u8,
    events: u64,
    group: u32,
) -> c_int {
    state.locations.push(id);
    state.pass(Kind::Location, &[id, name.into(), events, group.into()], b"")
}

extern "C" fn region(state: &mut State, id: u32, name: u32) -> c_int {
    state.pass(Kind::Region, &[id.into(), name.into()], b"")
}

unsafe extern "C" fn group(
    state: &mut State,
    id: u32,
    _name: u32,
    kind: u8,
    paradigm: u8,
    _flags: u32,
    count: u32,
    members: *const u64,
) -> c_int {
    let mut words = vec![id.into(), kind.into(), paradigm.into()];
    if count > 0 {
        // SAFETY: the library passes `count` members.
        words.extend_from_slice(unsafe { std::slice::from_raw_parts(members, count as usize) });
    }
    state.pass(Kind::Group, &words, b"")
}

extern "C" fn comm(state: &mut State, id: u32, name: u32, group: u32) -> c_int {
    state.pass(Kind::Comm, &[id, name, group].map(u64::from), b"")
}

macro_rules! events {
    ($($index:literal $name:ident $($callback:ident)?,)*) => {
        /// Each record type that is read or counted.
        pub(super) const EVENTS: [(&str, Callback); [$($index),*].len()] =
            [$((stringify!($name), events!(@pick $index $($callback)?)),)*];
    };
    (@pick $index:literal) => { count::<$index> as Callback };
    (@pick $index:literal $callback:ident) => { $callback::<$index> as Callback };
}

events! {
    0 Enter enter, 1 Leave leave, 2 MpiSend send, 3 MpiIsend send, 4 MpiRecv receive,
    5 MpiIrecvRequest post_receive, 6 MpiIrecv complete_receive, 7 MpiCollectiveEnd collective,
    8 MpiCollectiveBegin, 9 MpiIsendComplete, 10 MpiRequestTest, 11 MpiRequestCancelled,
    12 NonBlockingCollectiveRequest, 13 NonBlockingCollectiveComplete, 14 ProgramBegin, 15 ProgramEnd,
    16 ThreadBegin, 17 ThreadEnd, 18 ThreadCreate, 19 ThreadWait, 20 ThreadFork fork, 21 ThreadJoin join,
    22 ThreadTeamBegin, 23 ThreadTeamEnd, 24 Metric, 25 BufferFlush, 26 MeasurementOnOff,
    27 RmaPut, 28 RmaGet, 29 CallingContextSample,
}

extern "C" fn count<const N: usize>(_: u64, _: u64, _: u64, state: &mut State) -> c_int {
    state.counts[N] += 1;
    GO_ON
}

extern "C" fn enter<const N: usize>(
    _: u64,
    time: u64,
    _: u64,
    state: &mut State,
    list: Handle,
    region: u32,
) -> c_int {
    state.counts[N] += 1;
    let mut category = UNDEFINED;
    if let Some(id) = state.category_attribute {
        // SAFETY: `list` is this record's attribute list, and `category` is a valid place.
        let found = unsafe {
            (state.otf2.has_attribute)(list, id)
                && (state.otf2.string_attribute)(list, id, &mut category) == 0
        };
        category = if found { category } else { UNDEFINED };
    }
    if std::mem::replace(&mut state.category, category) != category {
        state.pass(Kind::Category, &[category.into()], b"");
    }
    state.pass(Kind::Enter, &[time, region.into()], b"")
}

extern "C" fn leave<const N: usize>(
    _: u64,
    time: u64,
    _: u64,
    state: &mut State,
    _: Handle,
    region: u32,
) -> c_int {
    state.counts[N] += 1;
    state.pass(Kind::Leave, &[time, region.into()], b"")
}

extern "C" fn fork<const N: usize>(_: u64, time: u64, _: u64, state: &mut State) -> c_int {
    state.counts[N] += 1;
    state.pass(Kind::Fork, &[time], b"")
}

extern "C" fn join<const N: usize>(_: u64, time: u64, _: u64, state: &mut State) -> c_int {
    state.counts[N] += 1;
    state.pass(Kind::Join, &[time], b"")
}

macro_rules! message_callback {
    ($name:ident, $kind:ident $(, $request:ident)?) => {
        extern "C" fn $name<const N: usize>(
            _: u64, time: u64, _: u64, state: &mut State, _: Handle,
            peer: u32, comm: u32, tag: u32, bytes: u64, $($request: u64)?
        ) -> c_int {
            state.counts[N] += 1;
            state.pass(Kind::$kind, &[time, peer.into(), comm.into(), tag.into(), bytes, $($request)?], b"")
        }
    };
}

message_callback!(send, Send);
message_callback!(receive, Receive);
message_callback!(complete_receive, CompleteReceive, request);

extern "C" fn post_receive<const N: usize>(
    _: u64,
    _: u64,
    _: u64,
    state: &mut State,
    _: Handle,
    request: u64,
) -> c_int {
    state.counts[N] += 1;
    state.pass(Kind::PostReceive, &[request], b"")
}

extern "C" fn collective<const N: usize>(
    _: u64,
    _: u64,
    _: u64,
    state: &mut State,
    _: Handle,
    _operation: u8,
    comm: u32,
    root: u32,
    sent: u64,
    received: u64,
) -> c_int {
    state.counts[N] += 1;
    state.pass(Kind::Collective, &[comm.into(), root.into(), sent, received], b"")
}
