//! What must be worked out over all of an output's events before one name can be judged.

mod communicators;
mod losses;
mod neighbours;
mod placement;
mod regions;
mod streams;

pub(super) use self::communicators::Numbering;
pub(super) use self::losses::Losses;
pub(super) use self::placement::{Placement, Placements};
pub(super) use self::streams::Streams;

/// So few faults may be chance, and show no pattern.
pub(super) const FEW: u64 = 2;
