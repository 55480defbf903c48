//! The states of several points, laid out for vector instructions.
//!
//! A loop over the lanes may do any scalar arithmetic on [`Vector::get`] and [`Vector::set`], and
//! the compiler turns it into vector instructions. It does so only if the loop has no branch and
//! no call, and if what it writes cannot overlap what it reads: so such loops are functions of
//! their own, whose references promise that. (Operators on whole arrays do not vectorise well.)

use std::array::from_fn;

use super::physics::State;

pub(super) const LANES: usize = 8;

pub(super) type Lanes = [f64; LANES];

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Vector([Lanes; 5]);

impl Vector {
    pub(super) const ZERO: Self = Self([[0.0; LANES]; 5]);

    #[inline(always)]
    pub(super) fn get(&self, lane: usize) -> State {
        let [a, b, c, d, e] = &self.0;
        State([a[lane], b[lane], c[lane], d[lane], e[lane]])
    }

    #[inline(always)]
    pub(super) fn set(&mut self, lane: usize, state: State) {
        let [a, b, c, d, e] = &mut self.0;
        [a[lane], b[lane], c[lane], d[lane], e[lane]] = state.0;
    }

    /// Each lane takes the state of the one `AHEAD` of it, going round at the end.
    #[inline(always)]
    pub(super) fn rotated<const AHEAD: usize>(&self) -> Self {
        let mut rotated = Self::ZERO;
        for (to, from) in rotated.0.iter_mut().zip(&self.0) {
            *to = from_fn(|lane| from[(lane + AHEAD) % LANES]);
        }
        rotated
    }
}
