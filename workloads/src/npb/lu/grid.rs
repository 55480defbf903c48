//! How the points of the cube are dealt to vector lanes.
//!
//! In a sweep a point waits for its neighbours along every axis, so neighbours cannot share a
//! vector. Instead x is cut into one chunk for each lane, and each lane lags one plane behind the
//! lane before it. The vector at `[column, row, plane]` holds, in lane `l`, the point
//!
//! ```text
//! x = l * columns + column,   y = row,   z = plane - l
//! ```
//!
//! Its neighbours are then the vectors next to it, lane for lane. Only at the end of a chunk does
//! the next point in x lie elsewhere: one lane on, in the next plane. Lanes that fall outside the
//! cube repeat the boundary, and like the boundary they never change.

use std::array::from_fn;
use std::ops::Range;

use super::vector::{LANES, Lanes};
use crate::openmp::Member;

/// Where a vector's points lie along one axis.
pub(super) struct Place {
    index: [usize; LANES],
    /// 1 between the boundaries, else 0.
    inside: Lanes,
    /// The weights of the fourth difference, from two points below to two above.
    pub(super) fourth_difference: [Lanes; 5],
}

impl Place {
    fn new(side: usize, index: impl Fn(usize) -> usize) -> Self {
        let index: [usize; LANES] = from_fn(|lane| index(lane).min(side - 1));
        let inside = |at: usize| f64::from((1..side - 1).contains(&at));
        // The difference leaves out the boundary and what lies beyond it.
        let weight = |at: usize, n: usize| match n {
            2 if at == 1 || at == side - 2 => 5.0,
            _ => [1.0, -4.0, 6.0, -4.0, 1.0][n] * inside((at + n).saturating_sub(2)),
        };
        Self {
            index,
            inside: index.map(inside),
            fourth_difference: from_fn(|n| index.map(|at| weight(at, n))),
        }
    }
}

pub(super) struct Grid {
    pub(super) columns: Vec<Place>,
    pub(super) rows: Vec<Place>,
    pub(super) planes: Vec<Place>,
}

impl Grid {
    pub(super) fn new(side: usize) -> Self {
        let axis = |length: usize, index: &dyn Fn(usize, usize) -> usize| {
            (0..length).map(|at| Place::new(side, |lane| index(at, lane))).collect()
        };
        let columns = side.div_ceil(LANES);
        Self {
            columns: axis(columns, &|column, lane| lane * columns + column),
            rows: axis(side, &|row, _| row),
            planes: axis(side + LANES - 1, &|plane, lane| plane.saturating_sub(lane)),
        }
    }

    #[inline(always)]
    pub(super) fn places(&self, [column, row, plane]: [usize; 3]) -> [&Place; 3] {
        [&self.columns[column], &self.rows[row], &self.planes[plane]]
    }

    /// The point that a lane of a vector holds.
    pub(super) fn point(&self, vector: [usize; 3], lane: usize) -> [usize; 3] {
        self.places(vector).map(|place| place.index[lane])
    }

    /// The vector and the lane that hold a point.
    pub(super) fn locate(&self, [x, y, z]: [usize; 3]) -> ([usize; 3], usize) {
        let lane = x / self.columns.len();
        ([x % self.columns.len(), y, z + lane], lane)
    }

    pub(super) fn inner_rows(&self) -> Range<usize> {
        1..self.rows.len() - 1
    }

    /// Those in which some lane is inside.
    pub(super) fn inner_planes(&self) -> Range<usize> {
        1..self.planes.len() - 1
    }

    /// The rows and planes of the inner lines in a member's slab.
    pub(super) fn slab(&self, member: &Member<'_>) -> impl Iterator<Item = (usize, usize)> {
        let rows = member.chunk(self.inner_rows());
        self.inner_planes().flat_map(move |plane| rows.clone().map(move |row| (row, plane)))
    }
}

/// 1 if a lane's point is inside the cube, else 0.
#[inline(always)]
pub(super) fn inside([x, y, z]: [&Place; 3], lane: usize) -> f64 {
    x.inside[lane] * y.inside[lane] * z.inside[lane]
}
