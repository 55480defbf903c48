//! What must be worked out over all of an output's events before one name can be judged.

mod communicators;
mod launches;
mod losses;
mod neighbours;
mod placement;
mod regions;
mod streams;
mod tracks;

pub(super) use self::communicators::Numbering;
pub(super) use self::launches::{Batch, Batches, device_numbers, forgive_exchanges, has_surplus};
pub(super) use self::losses::Losses;
pub(super) use self::placement::{Placement, Placements};
pub(super) use self::streams::{StreamFault, Streams};
pub(super) use self::tracks::Tracks;

/// So few faults may be chance, and show no pattern.
pub(super) const FEW: u64 = 2;
