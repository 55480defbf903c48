//! What the lines after the header say.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The runtime that an event belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layer {
    /// An MPI call.
    Mpi,
    /// An OpenMP region, a thread's share of one, or a barrier.
    Openmp,
    /// An OpenSHMEM, rocSHMEM or NVSHMEM call.
    Shmem,
    /// A ROCTx or NVTX range or mark.
    Marker,
    /// A kernel, from enqueue to synchronisation.
    Kernel,
    /// A copy to or from a device, from enqueue to synchronisation.
    Copy,
}

impl Layer {
    const ALL: [Self; 6] =
        [Self::Mpi, Self::Openmp, Self::Shmem, Self::Marker, Self::Kernel, Self::Copy];

    /// The layer's word in a ledger.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Mpi => "mpi",
            Self::Openmp => "openmp",
            Self::Shmem => "shmem",
            Self::Marker => "marker",
            Self::Kernel => "kernel",
            Self::Copy => "copy",
        }
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Layer {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|layer| layer.as_str() == word);
        found.ok_or_else(|| {
            let known = Self::ALL.map(Self::as_str).join(", ");
            format!("unknown layer {word:?}: the layers are {known}")
        })
    }
}

/// One call, range, kernel or copy. Times are nanoseconds from [`now`](crate::now).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The runtime that it belongs to.
    pub layer: Layer,
    /// The name that a profiler should give it.
    pub name: Cow<'a, str>,
    /// The kernel's id of the thread. Left out, a writer puts in the calling thread's.
    pub tid: Option<u64>,
    /// Read before the call.
    pub t0: u64,
    /// Read after the call returned.
    pub t1: u64,
    /// The least that it can have lasted.
    pub min: u64,
    /// It has no duration: a mark.
    pub instant: bool,
    /// It was timed from inside, so the profiler's event contains it.
    pub encloses: bool,
    /// The communicator: `world`, or a name that the process uses for no other.
    pub comm: Option<Cow<'a, str>>,
    /// The size of `comm`, where that is not the world.
    pub ranks: Option<u32>,
    /// The other end of a message, as a rank in `comm`.
    pub peer: Option<i64>,
    /// The root of a collective, as a rank in `comm`.
    pub root: Option<i64>,
    /// The message's tag.
    pub tag: Option<i64>,
    /// Count times type size, as passed.
    pub bytes: Option<u64>,
    /// The stream that orders a kernel or a copy.
    pub stream: Option<u64>,
}

impl<'a> Event<'a> {
    /// An event of the calling thread, with no arguments.
    #[inline]
    pub fn new(layer: Layer, name: impl Into<Cow<'a, str>>, t0: u64, t1: u64) -> Self {
        Self {
            layer,
            name: name.into(),
            tid: None,
            t0,
            t1,
            min: 0,
            instant: false,
            encloses: false,
            comm: None,
            ranks: None,
            peer: None,
            root: None,
            tag: None,
            bytes: None,
            stream: None,
        }
    }
}

/// How a workload ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It computed the right answer.
    Ok,
    /// It computed a wrong one, described here.
    WrongResult(String),
}
