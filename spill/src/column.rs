//! An array that is in memory as long as the limit allows.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::budget::{self, Charge};
use crate::huge_pages::HugePages;
use crate::pages::Pages;
use crate::{Cursor, Index, Item, huge_pages};

/// Items `T`, numbered by `I`. They are given out by value, and an index past the end panics.
pub struct Column<I, T> {
    /// Empty once the column has spilled, so the check of its bounds also chooses the path.
    memory: huge_pages::Vec<T>,
    /// For the capacity of `memory`.
    charge: Charge,
    spilled: Option<Box<Mutex<Pages<T>>>>,
    index: PhantomData<fn(I)>,
}

/// A column whose items need no ids.
pub type List<T> = Column<usize, T>;

impl<I, T> Default for Column<I, T> {
    fn default() -> Self {
        let (charge, spilled, index) = Default::default();
        Self { memory: huge_pages::Vec::new_in(HugePages), charge, spilled, index }
    }
}

impl<I: Index, T: Item> Column<I, T> {
    /// So many copies of one item.
    pub fn filled(len: usize, item: T) -> Self {
        let mut column = Self::default();
        column.grow(len, item);
        column
    }

    /// An empty column that will get so many items.
    pub fn with_capacity(len: usize) -> Self {
        let mut column = Self::default();
        column.reserve(len);
        column
    }

    /// Makes it longer. `blank` must be the same each time.
    pub(crate) fn grow(&mut self, len: usize, blank: T) {
        self.reserve(len);
        match self.pages_mut() {
            Some(pages) => pages.grow(len, blank),
            None => self.memory.resize(len, blank),
        }
    }

    /// Makes room in memory, or spills.
    #[inline(never)]
    fn reserve(&mut self, len: usize) {
        const MOST_DOUBLED: usize = 1 << 20;
        let capacity = self.memory.capacity();
        if self.spilled.is_some() || len <= capacity {
            return;
        }
        let is_small = len <= budget::page_len::<T>();
        // A small column is copied when it grows, and a large one counts against the limit.
        let wanted = len
            .max(capacity + capacity.min(MOST_DOUBLED / size_of::<T>().max(1)).max(capacity / 4));
        let bytes = huge_pages::footprint(wanted * size_of::<T>());
        let ceiling = if is_small { usize::MAX } else { budget::for_columns() };
        if wanted < u32::MAX as usize && self.charge.try_set(bytes, ceiling) {
            self.memory.reserve_exact(bytes / size_of::<T>().max(1) - self.memory.len());
        } else {
            self.spill();
        }
    }

    fn spill(&mut self) {
        let pages = Pages::new(&self.memory);
        *self = Self { spilled: Some(Box::new(Mutex::new(pages))), ..Self::default() };
    }

    /// Moves it out of memory, unless it is tiny.
    pub fn release(&mut self) {
        if self.memory.len() * size_of::<T>() > 2 * size_of::<Pages<T>>() {
            self.spill();
        }
        self.forget();
    }

    /// Frees what reading a spilled column has brought into memory.
    pub fn forget(&self) {
        self.pages().into_iter().for_each(|mut pages| pages.release());
    }

    #[inline]
    pub(crate) fn pages(&self) -> Option<MutexGuard<'_, Pages<T>>> {
        self.spilled.as_deref().map(lock)
    }

    #[inline]
    fn pages_mut(&mut self) -> Option<&mut Pages<T>> {
        Some(self.spilled.as_mut()?.get_mut().unwrap_or_else(PoisonError::into_inner))
    }

    /// All items, if they are in memory.
    pub(crate) fn in_memory(&mut self) -> Option<&mut huge_pages::Vec<T>> {
        self.spilled.is_none().then_some(&mut self.memory)
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.spilled.as_deref().map_or(self.memory.len(), len_of_spilled)
    }

    /// Whether there is no item.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The ids of all items.
    pub fn all(&self) -> Range<I> {
        0.into()..self.len().into()
    }

    /// One item.
    #[inline(always)]
    pub fn get(&self, id: I) -> T {
        self.try_get(id).expect("the index is past the end")
    }

    /// For a loop that gets many items.
    #[inline]
    pub fn cursor(&self) -> Cursor<'_, I, T> {
        Cursor::new(self, &self.memory)
    }

    /// One item, or `None` past the end.
    #[inline(always)]
    pub fn try_get(&self, id: I) -> Option<T> {
        match self.memory.get(id.into()) {
            Some(&item) => Some(item),
            None => self.spilled.as_deref().and_then(|pages| try_get_spilled(pages, id.into())),
        }
    }

    /// One item, to change it.
    #[inline(always)]
    pub fn get_mut(&mut self, id: I) -> &mut T {
        match &mut self.spilled {
            None => &mut self.memory[id.into()],
            Some(pages) => {
                pages.get_mut().unwrap_or_else(PoisonError::into_inner).get_mut(id.into())
            }
        }
    }

    /// Replaces one item.
    #[inline(always)]
    pub fn set(&mut self, id: I, item: T) {
        *self.get_mut(id) = item;
    }

    /// Replaces some items by what `item` gives for their places among those, counted from 0.
    #[inline]
    pub fn fill(&mut self, ids: Range<I>, item: impl Fn(usize) -> T + Copy + Send + 'static) {
        let (first, end) = (ids.start.into(), ids.end.into());
        match self.pages_mut() {
            Some(pages) => pages.fill(first..end, move |index| item(index - first)),
            None => {
                self.memory[first..end].iter_mut().enumerate().for_each(|(at, old)| *old = item(at))
            }
        }
    }

    /// Adds an item at the end, and gives its id.
    #[inline(always)]
    pub fn push(&mut self, item: T) -> I {
        let index = self.memory.len();
        if index < self.memory.capacity() {
            self.memory.push(item);
            return index.into();
        }
        if self.spilled.is_none() {
            self.reserve(index + 1);
        }
        match self.pages_mut() {
            Some(pages) => pages.push(item).into(),
            None => {
                self.memory.push(item);
                index.into()
            }
        }
    }

    /// All items, in order.
    #[inline]
    pub fn iter(&self) -> Items<'_, T> {
        self.range(self.all())
    }

    /// All items with their ids.
    #[inline]
    pub fn enumerated(&self) -> impl Iterator<Item = (I, T)> + Clone {
        self.iter().enumerate().map(|(index, item)| (index.into(), item))
    }

    /// Some items, in order.
    #[inline]
    pub fn range(&self, ids: Range<I>) -> Items<'_, T> {
        let (range, page) = (ids.start.into()..ids.end.into(), Vec::new().into_iter());
        match self.spilled.as_deref() {
            None => Items { memory: self.memory[range].iter(), page, rest: None },
            Some(pages) => Items { memory: [].iter(), page, rest: Some((pages, range)) },
        }
    }

    /// A few items at once.
    #[inline]
    pub fn slice(&self, ids: Range<I>) -> Cow<'_, [T]> {
        match self.spilled {
            None => self.memory[ids.start.into()..ids.end.into()].into(),
            Some(_) => self.copy(ids.start.into()..ids.end.into()).into(),
        }
    }

    #[inline(never)]
    fn copy(&self, range: Range<usize>) -> Vec<T> {
        let mut pages = self.pages().filter(|_| !range.is_empty());
        let Some(pages) = pages.as_deref_mut() else { return Vec::new() };
        let mut items = pages.piece(&range, range.start);
        while items.len() < range.len() {
            items.append(&mut pages.piece(&range, range.start + items.len()));
        }
        items
    }

    /// Visits all items, more quickly than an iterator can.
    #[inline(always)]
    pub fn visit(&self, visit: impl FnMut(I, &T)) {
        self.visit_range(self.all(), visit);
    }

    /// The same for some.
    #[inline(always)]
    pub fn visit_range(&self, ids: Range<I>, mut visit: impl FnMut(I, &T)) {
        for block in blocks(ids) {
            for (item, index) in self.slice(block.clone()).iter().zip(block.start.into()..) {
                visit(index.into(), item);
            }
        }
    }

    /// Visits all items, from the last to the first.
    #[inline]
    pub fn for_each_reversed(&self, mut visit: impl FnMut(T)) {
        let mut end = self.len();
        while end > 0 {
            let piece: Cow<'_, [T]> = match self.pages() {
                Some(mut pages) => pages.piece(&(0..end), end - 1).into(),
                None => self.memory[..].into(),
            };
            piece.iter().rev().for_each(|&item| visit(item));
            end -= piece.len();
        }
    }

    /// Changes every item.
    pub fn update(&mut self, mut change: impl FnMut(&mut T)) {
        (0..self.len()).for_each(|index| change(self.get_mut(index.into())));
    }

    /// Keeps only some items, which `keep` may also change.
    pub fn retain(&mut self, mut keep: impl FnMut(&mut T) -> bool) {
        match self.spilled {
            None => self.memory.retain_mut(keep),
            Some(_) => *self = self.iter().filter_map(|mut t| keep(&mut t).then_some(t)).collect(),
        }
    }
}

/// Cuts a range of ids into pieces for [`Column::slice`]. That is the quickest way through several
/// columns at once.
#[inline]
pub fn blocks<I: Index>(ids: Range<I>) -> impl Iterator<Item = Range<I>> {
    const BLOCK: usize = 1024;
    let (start, end) = (ids.start.into(), ids.end.into());
    let block =
        move |index: usize| start.max(index * BLOCK).into()..end.min((index + 1) * BLOCK).into();
    (start / BLOCK..end.div_ceil(BLOCK)).map(block)
}

#[inline(never)]
fn try_get_spilled<T: Item>(pages: &Mutex<Pages<T>>, index: usize) -> Option<T> {
    let mut pages = lock(pages);
    (index < pages.len()).then(|| pages.get(index))
}

#[inline(never)]
fn len_of_spilled<T: Item>(pages: &Mutex<Pages<T>>) -> usize {
    lock(pages).len()
}

#[inline]
fn lock<T>(pages: &Mutex<Pages<T>>) -> MutexGuard<'_, Pages<T>> {
    pages.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<I: Index, T: Item> Extend<T> for Column<I, T> {
    #[inline]
    fn extend<S: IntoIterator<Item = T>>(&mut self, items: S) {
        items.into_iter().for_each(|item| _ = self.push(item));
    }
}

impl<I: Index, T: Item> FromIterator<T> for Column<I, T> {
    #[inline]
    fn from_iter<S: IntoIterator<Item = T>>(items: S) -> Self {
        let items = items.into_iter();
        let mut column = Self::with_capacity(items.size_hint().0);
        column.extend(items);
        column
    }
}

impl<'a, I: Index, T: Item> IntoIterator for &'a Column<I, T> {
    type Item = T;
    type IntoIter = Items<'a, T>;

    #[inline]
    fn into_iter(self) -> Items<'a, T> {
        self.iter()
    }
}

/// A pass over a column.
#[derive(Clone)]
pub struct Items<'a, T> {
    memory: std::slice::Iter<'a, T>,
    page: std::vec::IntoIter<T>,
    /// What comes after `page`.
    rest: Option<(&'a Mutex<Pages<T>>, Range<usize>)>,
}

impl<T: Item> Items<'_, T> {
    #[cold]
    #[inline(never)]
    fn turn_page(&mut self) -> Option<T> {
        let (pages, rest) = self.rest.as_mut().filter(|rest| !rest.1.is_empty())?;
        self.page = lock(pages).piece(rest, rest.start).into_iter();
        rest.start += self.page.len();
        self.page.next()
    }
}

impl<T: Item> Iterator for Items<'_, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        match self.memory.next() {
            Some(&item) => Some(item),
            None => self.page.next().or_else(|| self.turn_page()),
        }
    }

    #[inline]
    fn fold<B, F: FnMut(B, T) -> B>(self, mut sum: B, mut add: F) -> B {
        let mut piece = Cow::Borrowed(self.memory.as_slice());
        let (mut page, mut rest) = (Some(self.page).filter(|page| page.len() > 0), self.rest);
        loop {
            sum = piece.iter().copied().fold(sum, &mut add);
            piece = match (page.take(), &mut rest) {
                (Some(page), _) => page.collect(),
                (None, Some((pages, rest))) if rest.start < rest.end => {
                    let items = lock(pages).piece(rest, rest.start);
                    rest.start += items.len();
                    items.into()
                }
                (None, _) => return sum,
            };
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.memory.len() + self.page.len() + self.rest.as_ref().map_or(0, |r| r.1.len());
        (len, Some(len))
    }
}

impl<T: Item> ExactSizeIterator for Items<'_, T> {}
