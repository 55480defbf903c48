//! What an access pattern should cost. It is arithmetic alone, and needs no GPU.

pub(crate) mod amd;
mod nvidia;

use std::fmt;

use serde::Serialize;

/// The size of the array that the kernels access. Addresses wrap around it.
const BYTES: u32 = 32768;
/// How many accesses each work-item makes.
pub(crate) const ACCESSES: u32 = 16384;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Direction {
    Read,
    Write,
}

/// One case of the sweep: work-item `i` accesses `bits` at `i` times `stride` times that size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Case {
    pub(crate) direction: Direction,
    pub(crate) bits: u32,
    /// Zero is a broadcast.
    pub(crate) stride: u32,
    pub(crate) workgroup: u32,
}

impl Case {
    fn words(self) -> u32 {
        self.bits / 32
    }

    /// Each work-item's address, in bytes.
    pub(crate) fn addresses(self) -> Vec<u32> {
        (0..self.workgroup).map(|item| 4 * self.stride * self.words() * item % BYTES).collect()
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Read { "read" } else { "write" })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} b{} s{} wgs{}.", self.direction, self.bits, self.stride, self.workgroup)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Arch {
    Gfx90a,
    Gfx942,
    Gfx950,
    #[serde(rename = "sm_90")]
    #[value(name = "sm_90")]
    Sm90,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Prediction {
    /// How many clocks the banks take to serve one wave's access.
    pub(crate) passes: u32,
    /// The workgroup's time for one access by each work-item.
    pub(crate) cycles: f64,
}

impl Arch {
    /// Whether its cycles were fitted to this experiment's measurements.
    pub(crate) fn is_calibrated(self) -> bool {
        self == Self::Sm90
    }

    /// Reads depend on each other, and writes do not.
    pub(crate) fn predict(self, case: Case) -> Prediction {
        if self == Self::Sm90 { nvidia::predict(case) } else { amd::predict(self, case) }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(clap::ValueEnum::to_possible_value(self).expect("none is hidden").get_name())
    }
}
