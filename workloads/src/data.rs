//! Seeded data that any rank can compute for any other, so that every result can be checked.

/// The values of one stream, usually a rank's: element `i` depends on seed, stream and `i` alone.
#[derive(Clone, Copy)]
pub(crate) struct Stream(u64);

impl Stream {
    pub(crate) fn new(seed: u64, stream: usize) -> Self {
        Self(mix(mix(seed) ^ stream as u64))
    }

    /// A whole number below 2²⁴, which every element type holds exactly.
    pub(crate) fn whole(self, index: usize) -> u32 {
        (mix(self.0.wrapping_add(mix(index as u64))) >> 40) as u32
    }

    /// A number in [0, 1).
    pub(crate) fn fraction(self, index: usize) -> f32 {
        self.whole(index) as f32 / (1 << 24) as f32
    }

    pub(crate) fn fractions(self, count: usize) -> impl Iterator<Item = f32> {
        (0..count).map(move |index| self.fraction(index))
    }
}

/// The SplitMix64 step.
fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Rounds the terms of a sum that cannot exceed `bound` so that every partial sum is an exact
/// `f32`. MPI may then add them in any order, and the result can still be compared exactly.
pub(crate) fn summable(term: f64, bound: usize) -> f32 {
    let step = bound.next_power_of_two() as f64 / f64::from(1 << 24);
    ((term / step).floor() * step) as f32
}

pub(crate) fn mean(values: &[f32]) -> f32 {
    (values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summable_terms_add_up_the_same_in_any_order() {
        let (ranks, count) = (1000, 30);
        let local = |rank| Stream::new(1, rank).fractions(count).map(f64::from).sum::<f64>();
        let terms: Vec<f32> = (0..ranks).map(|r| summable(local(r), ranks * count)).collect();
        let exact: f64 = terms.iter().map(|&term| f64::from(term)).sum();
        assert_eq!(f64::from(terms.iter().sum::<f32>()), exact);
        assert_eq!(f64::from(terms.iter().rev().sum::<f32>()), exact);
        assert!((exact / (ranks * count) as f64 - 0.5).abs() < 0.01);
    }
}
