//! The first few events of a finding, each with what is wrong with it.

use std::fmt;

use serde::{Deserialize, Serialize};
use tracewitness_trace::{Launch, Time, Track};

use crate::property::Property;
use crate::words::{duration, name, ordinal};

/// One faulty event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    /// Its name in the ledger.
    pub name: String,
    /// Its place among the calls of that name on its thread, from 1. `None` if only the trace has it.
    pub ordinal: Option<usize>,
    /// The thread that made the call.
    pub thread: Option<u64>,
    /// When it began, from the start of the run.
    pub at_ns: Time,
    /// What is wrong with it, where the cause does not say it all.
    #[serde(flatten)]
    pub detail: Option<Detail>,
}

/// One side of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edge {
    /// Its start.
    Start,
    /// Its end.
    End,
}

/// What is wrong with one event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "detail", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the words in `fmt` say what each is")]
pub enum Detail {
    Duplicate,
    OnTrack {
        actual: Track,
    },
    Backwards {
        by_ns: Time,
    },
    OutsideBracket {
        edge: Edge,
        by_ns: Time,
        tolerance_ns: Time,
    },
    InsideWork {
        edge: Edge,
        by_ns: Time,
        tolerance_ns: Time,
    },
    OutsideRegion {
        edge: Edge,
        by_ns: Time,
        tolerance_ns: Time,
    },
    CoversNeighbour {
        edge: Edge,
    },
    IntoNeighbour {
        edge: Edge,
        other: String,
        by_ns: Time,
    },
    Lasts {
        actual_ns: Time,
        expected_ns: Time,
        tolerance_ns: Time,
    },
    Value {
        field: Property,
        actual: Option<i64>,
        expected: i64,
    },
    /// The trace's number is `None` for the world.
    Communicator {
        actual: Option<i64>,
        expected: String,
    },
    InPlaceOf {
        other: String,
    },
    NotInside {
        other: String,
    },
    ReplacedOnStream {
        other: String,
    },
    Overtakes {
        other: String,
    },
    Overlaps {
        other: String,
        by_ns: Time,
        tolerance_ns: Time,
    },
    BeforeCall {
        call: String,
        by_ns: Time,
        tolerance_ns: Time,
    },
    BeforePeer {
        rank: u32,
        by_ns: Time,
    },
    UnknownId {
        id: u64,
    },
    SharedId {
        id: u64,
    },
    OthersCall {
        call: String,
    },
    Shape {
        actual: Launch,
        expected: Option<Launch>,
    },
    OnDevice {
        actual: u64,
        expected: Option<u64>,
    },
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Edge::{End, Start};
        let mut off =
            |verb: &str, by: &Time, what: &str| write!(f, "{verb} {} {what}", duration(*by));
        match self {
            Self::Backwards { by_ns } => off("ends", by_ns, "before it starts"),
            Self::OutsideBracket { edge: Start, by_ns, .. } => {
                off("starts", by_ns, "before the call was made")
            }
            Self::OutsideBracket { edge: End, by_ns, .. } => {
                off("ends", by_ns, "after the call returned")
            }
            Self::InsideWork { edge: Start, by_ns, .. } => {
                off("starts", by_ns, "after the work did")
            }
            Self::InsideWork { edge: End, by_ns, .. } => off("ends", by_ns, "before the work did"),
            Self::OutsideRegion { edge: Start, by_ns, .. } => {
                off("starts", by_ns, "before its parallel region")
            }
            Self::OutsideRegion { edge: End, by_ns, .. } => {
                off("ends", by_ns, "after its parallel region")
            }
            Self::Overlaps { other, by_ns, .. } => {
                off("runs for", by_ns, &format!("beside {}", name(other)))
            }
            Self::BeforeCall { call, by_ns, .. } => {
                off("starts", by_ns, &format!("before its {}", name(call)))
            }
            Self::BeforePeer { rank, by_ns } => {
                off("ends", by_ns, &format!("before rank {rank} made its call"))
            }
            Self::Overtakes { other } => {
                write!(f, "runs before {}, which was launched earlier", name(other))
            }
            Self::UnknownId { id } => write!(f, "has the correlation id {id}"),
            Self::SharedId { id } => write!(f, "has the correlation id {id} of several calls"),
            Self::OthersCall { call } => write!(f, "has a {} that did not launch it", name(call)),
            Self::Shape { actual, expected: None } => write!(f, "has {actual}"),
            Self::Shape { actual, expected: Some(expected) } => {
                write!(f, "has {actual} instead of {expected}")
            }
            Self::OnDevice { actual, expected: None } => write!(f, "is on device {actual}"),
            Self::OnDevice { actual, expected: Some(expected) } => {
                write!(f, "is on the trace's device {actual}, and ran on the program's {expected}")
            }
            Self::CoversNeighbour { edge: Start } => {
                f.write_str("starts before the thread's previous one")
            }
            Self::CoversNeighbour { edge: End } => f.write_str("outlasts the thread's next one"),
            Self::IntoNeighbour { edge: Start, other, by_ns } => {
                off("starts", by_ns, &format!("before the previous call, {other}, returned"))
            }
            Self::IntoNeighbour { edge: End, other, by_ns } => {
                off("ends", by_ns, &format!("after the next call, {other}, was made"))
            }
            Self::Duplicate => f.write_str("a duplicate"),
            Self::OnTrack { actual: Track::Thread(tid) } => write!(f, "is on thread {tid}"),
            Self::OnTrack { actual: Track::Numbered(number) } => {
                write!(f, "is on the trace's thread {number}")
            }
            Self::OnTrack { actual: Track::Stream { id, .. } } => write!(f, "is on stream {id}"),
            Self::Lasts { actual_ns, expected_ns, .. } => {
                let (lasted, off) =
                    (duration(*actual_ns), duration((expected_ns - actual_ns).abs()));
                let side = if actual_ns < expected_ns { "less" } else { "more" };
                write!(f, "lasts {lasted}, which is {off} {side} than the work inside it")
            }
            Self::Value { field, actual: None, .. } => write!(f, "has no {field}"),
            Self::Value { field, actual: Some(actual), expected } => {
                write!(f, "has {field} {actual} instead of {expected}")
            }
            Self::Communicator { actual: None, expected } => {
                write!(f, "whose communicator is the world, not {expected}")
            }
            Self::Communicator { actual: Some(number), expected } => {
                write!(f, "whose communicator is number {number}, not {expected}")
            }
            Self::InPlaceOf { other } => write!(f, "is in the place of {}", name(other)),
            Self::NotInside { other } => write!(f, "is not inside {}", name(other)),
            Self::ReplacedOnStream { other } => {
                write!(f, "has {} in its place on the stream", name(other))
            }
        }
    }
}

impl Example {
    /// As in "the 17th, 2.1 ms into the run". Name and thread are left out where the message has them.
    pub(crate) fn text(&self, with_name: bool, with_thread: bool) -> String {
        let when = match self.at_ns {
            since @ 0.. => format!("{} into the run", duration(since)),
            since => format!("{} before the run", duration(-since)),
        };
        let detail = self.detail.as_ref().map(Detail::to_string);
        let name = with_name.then(|| name(&self.name));
        let Some(place) = self.ordinal else {
            let name = name.map(|name| name + ", ").unwrap_or_default();
            return format!("{name}{} {when}", detail.as_deref().unwrap_or("one"));
        };
        let name = name.map(|name| format!(" {name}")).unwrap_or_default();
        let thread = self.thread.filter(|_| with_thread).map(|tid| format!(" of thread {tid}"));
        let detail = detail.map(|detail| format!(", {detail}")).unwrap_or_default();
        format!("the {}{name}{}, {when}{detail}", ordinal(place), thread.unwrap_or_default())
    }
}
