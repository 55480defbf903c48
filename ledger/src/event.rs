//! What the lines after the header say.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// The runtime that an event belongs to.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = String, parse_err_fn = unknown_layer)]
#[non_exhaustive]
pub enum Layer {
    /// An MPI call.
    Mpi,
    /// An OpenMP region, an implicit task, or a barrier.
    Openmp,
    /// An OpenSHMEM, rocSHMEM or NVSHMEM call.
    Shmem,
    /// A ROCTx or NVTX range or mark.
    Marker,
    /// A kernel, from enqueue to synchronisation.
    Kernel,
    /// A copy to or from a device, from enqueue to synchronisation.
    Copy,
    /// An allocation of a device's memory, or its release.
    Memory,
}

impl Layer {
    /// Every layer, in the order of the format's definition.
    pub const ALL: &'static [Self] = <Self as VariantArray>::VARIANTS;

    /// The layer's word in a ledger.
    #[inline]
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether its events happen on a device, and so belong to no thread.
    #[inline]
    pub fn is_on_device(self) -> bool {
        matches!(self, Self::Kernel | Self::Copy | Self::Memory)
    }
}

fn unknown_layer(word: &str) -> String {
    let known: Vec<&str> = Layer::ALL.iter().map(|layer| layer.as_str()).collect();
    format!("unknown layer {word:?}: the layers are {}", known.join(", "))
}

/// The size of a kernel's launch, in x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    /// The number of groups, which CUDA calls blocks.
    pub grid: [u32; 3],
    /// The number of work-items in a group.
    pub group: [u32; 3],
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
    /// Less than `bytes` may have moved: it is a receive, or a collective in place.
    pub at_most: bool,
    /// A receive or a probe was given a wildcard for its peer or its tag.
    pub wildcard: bool,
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
    /// The device, by its runtime's index.
    pub device: Option<u32>,
    /// How long a kernel ran, by its own reading of the device's clock.
    pub length: Option<u64>,
    /// The size of a kernel's launch.
    pub shape: Option<Shape>,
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
            at_most: false,
            wildcard: false,
            comm: None,
            ranks: None,
            peer: None,
            root: None,
            tag: None,
            bytes: None,
            stream: None,
            device: None,
            length: None,
            shape: None,
        }
    }
}

/// How a workload ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// It computed the right answer.
    Ok,
    /// It computed a wrong one, described here.
    WrongResult(String),
    /// Recording stopped for this reason, and the process went on. The ledger has every event
    /// that ended before the time of its end line.
    Stopped(String),
}

/// A line after the header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Line<'a> {
    /// Something that a profiler should have seen.
    Event(Event<'a>),
    /// The named phase began at this time.
    Phase(String, u64),
    /// The named function used so many nanoseconds of processor time.
    Planted(String, u64),
    /// The workload ended at this time.
    End(Outcome, u64),
    /// A line that this release does not know, and passes over.
    Unknown(Unknown),
}

/// What a reader did not know about a line that a later release may have written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unknown {
    /// An event in the layer of this name.
    Layer(String),
    /// Another kind of line, named by its first unknown key.
    Kind(String),
}
