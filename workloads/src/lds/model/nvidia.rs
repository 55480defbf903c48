//! NVIDIA's shared memory, with Hopper's cycles.

use std::collections::BTreeSet;

use super::{Case, Direction, Prediction};

const LANES: usize = 32;
const BANKS: u32 = 32;
/// The part of a load's latency that does not depend on its addresses or its width.
const PIPELINE: u32 = 20;

/// A warp is served in phases of 128 bytes. Where neighbouring lanes read the same place, a phase
/// of a wide read takes twice the lanes.
fn lanes_per_phase(case: Case, warp: &[u32]) -> usize {
    let paired = case.direction == Direction::Read && warp.chunks(2).all(|two| two[0] == two[1]);
    let lanes = LANES / case.words() as usize;
    if paired { LANES.min(2 * lanes) } else { lanes }
}

/// A bank serves one word in each pass, to all the lanes that want it.
fn passes_of_phase(addresses: &[u32], words: u32) -> u32 {
    let touched: BTreeSet<u32> = addresses.iter().flat_map(|a| a / 4..a / 4 + words).collect();
    let in_bank = |bank| touched.iter().filter(|&word| word % BANKS == bank).count() as u32;
    (0..BANKS).map(in_bank).max().unwrap_or(0)
}

/// One warp's own pace holds until the workgroup's warps together keep the banks busy.
pub(super) fn predict(case: Case) -> Prediction {
    let warp = &case.addresses()[..LANES];
    let phases = warp.chunks(lanes_per_phase(case, warp));
    let passes: u32 = phases.clone().map(|phase| passes_of_phase(phase, case.words())).sum();
    let alone = match case.direction {
        Direction::Read => PIPELINE + phases.len() as u32 + 2 * passes,
        // Two cycles for each register that is sent: the address, and the data.
        Direction::Write => 2 * (1 + case.words()),
    };
    Prediction { passes, cycles: alone.max(passes * case.workgroup / LANES as u32).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(direction: Direction, bits: u32) -> [u32; 9] {
        let case = |stride| Case { direction, bits, stride, workgroup: 64 };
        [0, 1, 2, 4, 8, 16, 32, 3, 5].map(|stride| predict(case(stride)).passes)
    }

    /// As Nsight Compute counts them.
    #[test]
    fn passes_by_stride() {
        assert_eq!(passes(Direction::Read, 32), [1, 1, 2, 4, 8, 16, 32, 1, 1]);
        assert_eq!(passes(Direction::Read, 64), [1, 2, 4, 8, 16, 32, 32, 2, 2]);
        assert_eq!(passes(Direction::Read, 128), [2, 4, 8, 16, 32, 32, 32, 4, 4]);
        assert_eq!(passes(Direction::Write, 32), [1, 1, 2, 4, 8, 16, 32, 1, 1]);
        assert_eq!(passes(Direction::Write, 64), [2, 2, 4, 8, 16, 32, 32, 2, 2]);
        assert_eq!(passes(Direction::Write, 128), [4, 4, 8, 16, 32, 32, 32, 4, 4]);
    }
}
