//! A value at each point of the cube, stored as lines along x.
//!
//! Each line has a lock, which nobody ever waits for: barriers keep writers and readers apart. The
//! locks let threads share a field in safe code, and turn a missed barrier into a failure.

use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::physics::State;
use crate::openmp::Member;

const RACE: &str = "a barrier keeps a line's writer and its readers apart";

pub(super) type Line = Vec<State>;

pub(super) struct Field {
    pub(super) side: usize,
    /// By row (y), then plane (z), so that a slab's locks are together.
    lines: Vec<RwLock<Line>>,
}

impl Field {
    /// The lines are empty until they are filled, so that their memory is near their owner.
    pub(super) fn new(side: usize) -> Self {
        Self { side, lines: (0..side * side).map(|_| RwLock::default()).collect() }
    }

    /// Sets this member's part of the whole cube.
    pub(super) fn fill(&self, member: &Member<'_>, value: impl Fn([usize; 3]) -> State) {
        for plane in 0..self.side {
            for row in member.share(0..self.side) {
                let mut line = self.write(row, plane);
                line.clear();
                line.extend((0..self.side).map(|column| value([column, row, plane])));
            }
        }
    }

    /// The rows and planes of this member's lines that are not on the boundary.
    pub(super) fn own_interior(&self, member: &Member<'_>) -> impl Iterator<Item = (usize, usize)> {
        let rows = member.share(1..self.side - 1);
        (1..self.side - 1).flat_map(move |plane| rows.clone().map(move |row| (row, plane)))
    }

    #[inline]
    pub(super) fn read(&self, row: usize, plane: usize) -> RwLockReadGuard<'_, Line> {
        self.lines[row * self.side + plane].try_read().expect(RACE)
    }

    #[inline]
    pub(super) fn write(&self, row: usize, plane: usize) -> RwLockWriteGuard<'_, Line> {
        self.lines[row * self.side + plane].try_write().expect(RACE)
    }
}
