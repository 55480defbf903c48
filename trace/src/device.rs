//! What a trace says of devices and their work, beyond names and times.

use std::fmt;

use bitcode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::collections::TextId;

/// A number of work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Encode, Decode)]
#[serde(untagged)]
pub enum Size {
    /// In x, y and z.
    Each([u64; 3]),
    /// Only the product of those.
    Total(u64),
}

impl Size {
    /// The work-items of a grid that is given as a number of groups.
    pub fn of_groups(groups: [u64; 3], group: [u64; 3]) -> Self {
        Self::Each([0, 1, 2].map(|axis| groups[axis].saturating_mul(group[axis])))
    }

    /// The product over the axes.
    pub fn total(self) -> u64 {
        match self {
            Self::Each(axes) => axes.into_iter().fold(1, u64::saturating_mul),
            Self::Total(total) => total,
        }
    }

    /// The other size, with no more detail than this one has.
    #[must_use]
    pub fn alike(self, other: Self) -> Self {
        if matches!(self, Self::Total(_)) { Self::Total(other.total()) } else { other }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Each([x, y, z]) => write!(f, "{x}×{y}×{z}"),
            Self::Total(total) => total.fmt(f),
        }
    }
}

/// The size of a kernel's launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Encode, Decode)]
pub struct Launch {
    /// The work-items of the whole grid.
    pub items: Size,
    /// Those of one group.
    pub group: Size,
}

impl Launch {
    /// From a grid that is given as a number of groups, as CUDA and the ledger give it.
    pub fn of_groups(groups: [u64; 3], group: [u64; 3]) -> Self {
        Self { items: Size::of_groups(groups, group), group: Size::Each(group) }
    }
}

impl fmt::Display for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} work-items in groups of {}", self.items, self.group)
    }
}

/// What a file has on one kernel, copy or allocation.
#[derive(Clone, Copy, Debug, Default, Encode, Decode)]
pub struct Work {
    /// The id that it shares with the call that launched it.
    pub correlation: Option<u64>,
    /// The stream as the program knows it, never a hardware queue. 0 is the null stream, or none.
    pub stream: Option<u64>,
    /// The file's number for the device.
    pub device: Option<u64>,
    /// A kernel's size.
    pub launch: Option<Launch>,
    /// The file says that it is a node of a graph.
    pub in_graph: bool,
}

/// One value of a hardware counter, for one run of a kernel.
#[derive(Clone, Copy, Debug, Encode, Decode)]
pub struct Counter {
    /// The counter's name.
    pub name: TextId,
    /// Summed over the device.
    pub value: f64,
    /// The kernel's name.
    pub kernel: TextId,
    /// The file's number for the device.
    pub device: Option<u64>,
    /// The kernel's size.
    pub launch: Option<Launch>,
}

/// A GPU in a file's list of them.
#[derive(Clone, Debug)]
pub struct Gpu {
    /// The numbers under which the file may know it.
    pub ids: Vec<u64>,
    /// The work-items in one of its waves.
    pub wave_size: Option<u64>,
}

/// What a file's numbers for devices count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Numbering {
    /// The machine's processors of all kinds, or nothing in particular.
    #[default]
    Agents,
    /// The machine's GPUs, some of which the program may not see.
    Gpus,
    /// The program's GPUs: they are the ledger's numbers.
    Program,
}

/// A file's devices.
#[derive(Clone, Debug, Default)]
pub struct Devices {
    /// Empty if the file does not list them.
    pub gpus: Vec<Gpu>,
    /// What their numbers count.
    pub numbering: Numbering,
}

impl Devices {
    /// The listed GPU with this number.
    pub fn get(&self, id: u64) -> Option<&Gpu> {
        self.gpus.iter().find(|gpu| gpu.ids.contains(&id))
    }
}
