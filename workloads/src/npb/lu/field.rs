//! A value at each point of the cube, stored as lines of vectors along x.
//!
//! Each line has a lock, which nobody ever waits for: barriers keep writers and readers apart. The
//! locks let threads share a field in safe code, and turn a missed barrier into a failure.

use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::grid::Grid;
use super::physics::State;
use super::vector::{LANES, Vector};
use crate::openmp::Member;

const RACE: &str = "a barrier keeps a line's writer and its readers apart";

pub(super) type Line = Vec<Vector>;

pub(super) struct Field {
    planes: usize,
    /// By row, then plane, so that a slab's locks are together.
    lines: Vec<RwLock<Line>>,
}

impl Field {
    /// The lines are empty until they are filled, so that their memory is near their owner.
    pub(super) fn new(grid: &Grid) -> Self {
        let planes = grid.planes.len();
        Self { planes, lines: (0..grid.rows.len() * planes).map(|_| RwLock::default()).collect() }
    }

    /// Sets this member's part of the whole cube.
    pub(super) fn fill(
        &self,
        grid: &Grid,
        member: &Member<'_>,
        value: impl Fn([usize; 3]) -> State,
    ) {
        for plane in 0..self.planes {
            for row in member.chunk(0..grid.rows.len()) {
                let mut line = self.write(row, plane);
                line.clear();
                line.reserve_exact(grid.columns.len());
                for column in 0..grid.columns.len() {
                    let mut vector = Vector::ZERO;
                    for lane in 0..LANES {
                        vector.set(lane, value(grid.point([column, row, plane], lane)));
                    }
                    line.push(vector);
                }
            }
        }
    }

    #[inline]
    pub(super) fn read(&self, row: usize, plane: usize) -> RwLockReadGuard<'_, Line> {
        self.lines[row * self.planes + plane].try_read().expect(RACE)
    }

    #[inline]
    pub(super) fn write(&self, row: usize, plane: usize) -> RwLockWriteGuard<'_, Line> {
        self.lines[row * self.planes + plane].try_write().expect(RACE)
    }
}
