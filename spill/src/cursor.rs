//! Looking items up one by one, in a loop that mostly stays near the last.

use std::borrow::Cow;
use std::ops::Range;

use crate::sort::partition_point;
use crate::{Column, Index, Item};

/// After a jump, so many items on either side are copied.
const REACH: usize = 4;

/// [`Column::get`] takes a lock for each item of a spilled column. This keeps a copy of some
/// neighbours instead, and of more as long as the look-ups move forwards.
pub struct Cursor<'a, I, T: Item> {
    column: &'a Column<I, T>,
    /// The index of the first of `items`.
    first: usize,
    items: Cow<'a, [T]>,
}

impl<'a, I: Index, T: Item> Cursor<'a, I, T> {
    pub(crate) fn new(column: &'a Column<I, T>, memory: &'a [T]) -> Self {
        Self { column, first: 0, items: memory.into() }
    }

    /// One item.
    #[inline(always)]
    pub fn get(&mut self, id: I) -> T {
        match self.items.get(id.into().wrapping_sub(self.first)) {
            Some(&item) => item,
            None => self.fetch(id.into()),
        }
    }

    #[cold]
    #[inline(never)]
    fn fetch(&mut self, index: usize) -> T {
        let mut pages = self.column.pages().expect("the index is past the end");
        let ahead = 4 * self.items.len();
        let reach = if index.wrapping_sub(self.first) < ahead { ahead } else { REACH };
        let (first, near) = pages.lend(&(index.saturating_sub(REACH)..index + reach), index);
        self.first = first;
        near.clone_into(self.items.to_mut());
        self.items[index - first]
    }

    /// As [`Column::partition_point`].
    #[inline]
    pub fn partition_point(&mut self, ids: Range<I>, near: I, is_before: impl Fn(T) -> bool) -> I {
        partition_point(ids, near, |id| is_before(self.get(id)))
    }
}
