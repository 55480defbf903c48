//! Putting a column in order, and searching one that is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;

use crate::budget::{self, Charge};
use crate::pages::MOST_SLOTS;
use crate::{Column, Index, Item, List, blocks};

impl<I: Index, T: Item> Column<I, T> {
    /// Sorts all items. Equal ones keep their order.
    pub fn sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.sort_range_by_key(self.all(), key);
    }

    /// Sorts some items. Equal ones keep their order.
    pub fn sort_range_by_key<K: Ord>(&mut self, ids: Range<I>, key: impl Fn(&T) -> K) {
        let (range, run_len) = (ids.start.into()..ids.end.into(), budget::run_len::<T>());
        let is_sorted = |block: Range<I>| {
            let overlapping =
                range.start.max(block.start.into().saturating_sub(1)).into()..block.end;
            self.slice(overlapping).is_sorted_by_key(&key)
        };
        if blocks(ids).all(is_sorted) {
            return;
        }
        let (mut scratch, by_key) = (Charge::default(), &key);
        let has_room = range.len() <= run_len
            || scratch.try_set(range.len() / 2 * size_of::<T>(), budget::for_pages());
        if let Some(items) = self.in_memory().filter(|_| has_room) {
            return sort(&mut items[range], by_key);
        }
        drop(scratch);
        let run = |start: usize| I::from(start)..I::from(range.end.min(start + run_len));
        let runs: Vec<Range<I>> = range.clone().step_by(run_len).map(run).collect();
        for run in &runs {
            let mut items = self.slice(run.clone()).into_owned();
            sort(&mut items, by_key);
            self.overwrite(run.start, items.into_iter());
        }
        if runs.len() > 1 {
            let merged = self.merged(runs, key);
            if range.len() == self.len() {
                *self = merged;
            } else {
                self.overwrite(range.start.into(), merged.iter());
            }
        }
    }

    /// Replaces the items from `first` on.
    fn overwrite(&mut self, first: I, items: impl Iterator<Item = T>) {
        match self.in_memory() {
            Some(all) => {
                all[first.into()..].iter_mut().zip(items).for_each(|(old, new)| *old = new)
            }
            None => items.zip(first.into()..).for_each(|(new, index)| self.set(index.into(), new)),
        }
    }

    fn merged<K: Ord>(&self, runs: Vec<Range<I>>, key: impl Fn(&T) -> K) -> Self {
        let mut runs: Vec<_> = runs.into_iter().map(|run| self.range(run).peekable()).collect();
        let mut merged = Self::with_capacity(runs.iter().map(ExactSizeIterator::len).sum());
        let heads = runs.iter_mut().enumerate();
        let mut heads: BinaryHeap<_> =
            heads.filter_map(|(run, items)| Some(Reverse((key(items.peek()?), run)))).collect();
        while let Some(mut head) = heads.peek_mut() {
            let items = &mut runs[head.0.1];
            merged.extend(items.next());
            match items.peek() {
                Some(next) => head.0.0 = key(next),
                None => _ = PeekMut::pop(head),
            }
        }
        merged
    }

    /// The first of some items for which `is_before` fails, or their end. The search starts at
    /// `near`, and is the quicker the nearer that is.
    #[inline]
    pub fn partition_point(&self, ids: Range<I>, near: I, is_before: impl Fn(T) -> bool) -> I {
        partition_point(ids, near, |id| is_before(self.get(id)))
    }
}

#[inline(always)]
pub(crate) fn partition_point<I: Index>(
    ids: Range<I>,
    near: I,
    mut is_before: impl FnMut(I) -> bool,
) -> I {
    let (mut low, mut high) = (ids.start.into(), ids.end.into());
    let mut is_before = |index: usize| is_before(index.into());
    let (mut probe, mut step) = (near.into().min(high.saturating_sub(1)).max(low), 1);
    // Steps double until one passes the answer, and then the interval is halved.
    while (low..high).contains(&probe) {
        if is_before(probe) {
            (low, probe) = (probe + 1, probe + step);
        } else {
            (high, probe) = (probe, probe.wrapping_sub(step));
        }
        step *= 2;
    }
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if is_before(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low.into()
}

/// Events are mostly near their places, as a range is that was recorded after the calls in it.
/// Insertion is then the quickest, and it gives up once it has moved too many.
fn sort<T: Copy, K: Ord>(items: &mut [T], key: &impl Fn(&T) -> K) {
    let mut allowance = 64_usize;
    for next in 1..items.len() {
        let (item, mut place) = (items[next], next);
        while place > 0 && key(&item) < key(&items[place - 1]) {
            (items[place], place) = (items[place - 1], place - 1);
        }
        items[place] = item;
        let Some(rest) = (allowance + 8).checked_sub(next - place) else {
            return items.sort_by_key(key);
        };
        allowance = rest;
    }
}

/// Fills a column at several places at once, each of which moves in order.
pub struct Scatter<I, T> {
    column: Column<I, T>,
    /// With more places than a spilled column has slots, items wait here to be written in order.
    waiting: Option<Vec<(usize, T)>>,
}

impl<I: Index, T: Item> Scatter<I, T> {
    /// Starts with so many blanks.
    pub fn new(len: usize, blank: T, places: usize) -> Self {
        let mut column = Column::filled(len, blank);
        let waiting = (places > MOST_SLOTS / 2 && column.in_memory().is_none()).then(Vec::new);
        Self { column, waiting }
    }

    /// Gives one item its value, which must happen only once.
    #[inline(always)]
    pub fn put(&mut self, id: I, item: T) {
        let Some(waiting) = &mut self.waiting else { return self.column.set(id, item) };
        waiting.push((id.into(), item));
        if waiting.len() >= 2 * budget::run_len::<T>() {
            self.flush();
        }
    }

    #[inline(never)]
    fn flush(&mut self) {
        let Some(waiting) = &mut self.waiting else { return };
        waiting.sort_unstable_by_key(|item| item.0);
        waiting.drain(..).for_each(|(index, item)| self.column.set(index.into(), item));
    }

    /// The filled column.
    pub fn finish(mut self) -> Column<I, T> {
        self.flush();
        self.column.forget();
        self.column
    }
}

impl<T: Item + Ord> List<T> {
    /// Sorts items by themselves.
    pub fn sort(&mut self) {
        self.sort_by_key(|&item| item);
    }
}
