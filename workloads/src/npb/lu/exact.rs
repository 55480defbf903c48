//! The polynomial solution that the benchmark is built around, and the guess that it starts from.

use super::physics::State;

const CONSTANT: State = State([2.0, 1.0, 2.0, 2.0, 5.0]);
/// For each axis, the coefficients of the first to the fourth power of its coordinate.
const POWERS: [[[f64; 5]; 4]; 3] = [
    [
        [0.0, 0.0, 2.0, 2.0, 4.0],
        [5.0, 1.0, 0.0, 0.0, 0.1],
        [0.02, 0.01, 0.04, 0.03, 0.05],
        [0.5, 0.4, 0.3, 0.2, 0.1],
    ],
    [
        [0.0, 0.0, 0.0, 0.0, 3.0],
        [3.0, 2.0, 2.0, 2.0, 0.4],
        [0.01, 0.03, 0.03, 0.05, 0.04],
        [0.4, 0.3, 0.5, 0.1, 0.3],
    ],
    [
        [4.0, 0.0, 0.0, 0.0, 2.0],
        [0.5, 3.0, 3.0, 3.0, 0.3],
        [0.03, 0.02, 0.05, 0.04, 0.03],
        [0.3, 0.5, 0.4, 0.3, 0.2],
    ],
];

fn coordinate(side: usize, index: usize) -> f64 {
    index as f64 / (side - 1) as f64
}

#[inline(always)]
pub(super) fn solution(side: usize, at: [usize; 3]) -> State {
    let mut sum = CONSTANT;
    for (powers, index) in POWERS.iter().zip(at) {
        let x = coordinate(side, index);
        sum = sum + powers.iter().rev().fold(State::ZERO, |higher, &c| (higher + State(c)) * x);
    }
    sum
}

/// Exact on the boundary; inside, a blend of the interpolations between opposite faces.
#[inline(always)]
pub(super) fn initial_guess(side: usize, at: [usize; 3]) -> State {
    if at.contains(&0) || at.contains(&(side - 1)) {
        return solution(side, at);
    }
    let mut between = [State::ZERO; 3];
    for (axis, state) in between.iter_mut().enumerate() {
        let (mut low, mut high) = (at, at);
        (low[axis], high[axis]) = (0, side - 1);
        let along = coordinate(side, at[axis]);
        *state = solution(side, low) * (1.0 - along) + solution(side, high) * along;
    }
    let [x, y, z] = between;
    x + y + z - x * y - y * z - z * x + x * y * z
}
