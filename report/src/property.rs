//! The properties of an event that a check can verify.

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

/// Something that a trace can get right or wrong about the events of one name.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Property {
    /// None is lost, and none is invented.
    Count,
    /// Each is on the thread that made the call.
    Thread,
    /// Each lies inside its bracket.
    Time,
    /// Each lasts at least as long as the ledger proves.
    Duration,
    /// Each lies inside the calls that it was made in.
    Nesting,
    /// The other rank of a message.
    Peer,
    /// The root of a collective.
    Root,
    /// The tag of a message.
    Tag,
    /// The communicator.
    Comm,
    /// The size of a message or a copy.
    Bytes,
    /// The stream of a kernel or a copy, and the order on it.
    Stream,
    /// The link from a kernel or a copy to the call that launched it.
    Correlation,
    /// The grid and group sizes of a kernel.
    Shape,
    /// The device of a kernel or a copy.
    Device,
}

impl Property {
    /// What it is about, as in "trust it for …".
    pub(crate) fn plural(self) -> &'static str {
        match self {
            Self::Count => "counts",
            Self::Thread => "threads",
            // Each rank's clock is fitted on its own.
            Self::Time => "times within a rank",
            Self::Duration => "durations",
            Self::Nesting => "nesting",
            Self::Peer => "peers",
            Self::Root => "roots",
            Self::Tag => "tags",
            Self::Comm => "communicators",
            Self::Bytes => "sizes",
            Self::Stream => "streams",
            Self::Correlation => "launch calls",
            Self::Shape => "shapes",
            Self::Device => "devices",
        }
    }
}
