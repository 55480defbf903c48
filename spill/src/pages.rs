//! A spilled column: packed pages in the file, and a few of them unpacked in memory.

use std::cell::RefCell;
use std::io;
use std::ops::Range;

use crate::Item;
use crate::budget::{self, Charge};
use crate::file::{Chunks, Failure, Place, checked};

/// A column starts with the fewest slots, and gets another whenever a page is needed again soon
/// after it had to leave.
const FEWEST_SLOTS: usize = 2;
pub(crate) const MOST_SLOTS: usize = 256;

thread_local! {
    static CODEC: RefCell<(bitcode::Buffer, Vec<u8>)> = RefCell::default();
}

#[derive(Clone, Copy, Default)]
struct Page {
    place: Place,
    slot: Option<u16>,
    /// The number of loads when it last left its slot; 0 if it never had one.
    left_at: u32,
    /// What gives its items while it is not written.
    rule: Option<u32>,
}

/// Makes the items of a range of indices.
type Rule<T> = Box<dyn Fn(Range<usize>) -> Vec<T> + Send>;

struct Slot<T> {
    page: usize,
    items: Vec<T>,
    is_changed: bool,
}

pub(crate) struct Pages<T> {
    len: usize,
    /// A page has two to this power of items.
    shift: u32,
    /// The value of items that were never written.
    blank: Option<T>,
    rules: Vec<Rule<T>>,
    directory: Vec<Page>,
    slots: Vec<Slot<T>>,
    /// Slots are reused in turn, and this one is next.
    hand: usize,
    loads: u32,
    chunks: Chunks,
    charge: Charge,
}

impl<T: Item> Pages<T> {
    pub(crate) fn new(items: &[T]) -> Self {
        let (page_len, mut chunks) = (budget::page_len::<T>(), Chunks::default());
        let page = |items: &[T]| {
            let mut page = Page::default();
            store(&mut chunks, &mut page.place, items);
            page
        };
        Self {
            len: items.len(),
            shift: page_len.ilog2(),
            blank: None,
            rules: Vec::new(),
            directory: items.chunks(page_len).map(page).collect(),
            slots: Vec::new(),
            hand: 0,
            loads: 0,
            chunks,
            charge: Charge::default(),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    fn slot(&mut self, page: usize) -> &mut Slot<T> {
        let slot = self.directory[page].slot.map_or_else(|| self.load(page), usize::from);
        &mut self.slots[slot]
    }

    #[inline]
    fn within(&self, index: usize) -> usize {
        index & ((1 << self.shift) - 1)
    }

    #[inline]
    pub(crate) fn get(&mut self, index: usize) -> T {
        let within = self.within(index);
        self.slot(index >> self.shift).items[within]
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, index: usize) -> &mut T {
        let within = self.within(index);
        let slot = self.slot(index >> self.shift);
        slot.is_changed = true;
        &mut slot.items[within]
    }

    /// Adds an item at the end, and gives its index.
    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) -> usize {
        let (index, page) = self.make_room();
        page.push(item);
        index
    }

    /// Gives the index of the next item, and the page to which it must now be pushed.
    #[inline]
    fn make_room(&mut self) -> (usize, &mut Vec<T>) {
        let (index, page) = (self.len, self.len >> self.shift);
        if self.within(index) == 0 {
            self.cover(index + 1);
        }
        let slot = self.directory[page].slot.map_or_else(|| self.load(page), usize::from);
        self.len += 1;
        self.slots[slot].is_changed = true;
        (index, &mut self.slots[slot].items)
    }

    /// Makes it longer. `blank` must be the same each time.
    pub(crate) fn grow(&mut self, len: usize, blank: T) {
        self.blank = Some(blank);
        while self.len < len && self.within(self.len) != 0 {
            self.push(blank);
        }
        self.cover(len);
        self.len = len;
    }

    /// Replaces items by what a rule gives for their indices. A whole page that has nothing yet
    /// only notes the rule, which spares writing and reading it.
    pub(crate) fn fill(
        &mut self,
        range: Range<usize>,
        item: impl Fn(usize) -> T + Copy + Send + 'static,
    ) {
        let rule = self.rules.len();
        for page in range.start >> self.shift..range.end.div_ceil(1 << self.shift) {
            let (bounds, known) = (self.bounds(page), &mut self.directory[page]);
            let part = bounds.start.max(range.start)..bounds.end.min(range.end);
            if part.len() == 1 << self.shift && known.slot.is_none() && !known.place.is_written() {
                known.rule = Some(rule as u32);
                self.rules.resize_with(rule + 1, || Box::new(move |all| all.map(item).collect()));
            } else {
                part.for_each(|index| *self.get_mut(index) = item(index));
            }
        }
    }

    fn cover(&mut self, len: usize) {
        let pages = len.div_ceil(1 << self.shift);
        if pages << self.shift > u32::MAX as usize {
            Failure::TooMany.raise();
        }
        self.directory.resize(pages, Page::default());
    }

    fn bounds(&self, page: usize) -> Range<usize> {
        page << self.shift..self.len.min((page + 1) << self.shift)
    }

    /// The part of a range that lies in the page of `index`, and its items. Reading a whole page
    /// takes no slot, so a pass leaves the slots as they were.
    pub(crate) fn piece(&mut self, range: &Range<usize>, index: usize) -> Vec<T> {
        let (page, bounds) = (index >> self.shift, self.bounds(index >> self.shift));
        let is_whole = range.start <= bounds.start && bounds.end <= range.end;
        if is_whole && self.directory[page].slot.is_none() {
            return self.unpack(page);
        }
        self.lend(range, index).1.to_vec()
    }

    /// The same from a slot, after the index of the first.
    pub(crate) fn lend(&mut self, range: &Range<usize>, index: usize) -> (usize, &[T]) {
        let (page, bounds) = (index >> self.shift, self.bounds(index >> self.shift));
        let (start, end) = (range.start.max(bounds.start), range.end.min(bounds.end));
        (start, &self.slot(page).items[start - bounds.start..end - bounds.start])
    }

    fn unpack(&self, page: usize) -> Vec<T> {
        let place = self.directory[page].place;
        if place.is_written() {
            return CODEC.with_borrow_mut(|(codec, bytes)| {
                place.read(bytes);
                checked(codec.decode(bytes).map_err(io::Error::other))
            });
        }
        if let Some(rule) = self.directory[page].rule {
            return self.rules[rule as usize](self.bounds(page));
        }
        let mut items = Vec::with_capacity(1 << self.shift);
        self.blank.into_iter().for_each(|blank| items.resize(self.bounds(page).len(), blank));
        items
    }

    #[cold]
    #[inline(never)]
    fn load(&mut self, page: usize) -> usize {
        let loaded = Slot { page, items: self.unpack(page), is_changed: false };
        let (left_at, count) = (self.directory[page].left_at, self.slots.len());
        self.loads = self.loads.wrapping_add(1);
        let is_missed = left_at != 0 && self.loads.wrapping_sub(left_at) as usize <= MOST_SLOTS;
        let bytes = (count + 1) * (size_of::<T>() << self.shift);
        let ceiling = if count < FEWEST_SLOTS { usize::MAX } else { budget::for_pages() };
        let wants_more = count < FEWEST_SLOTS || is_missed && count < MOST_SLOTS;
        let slot = if wants_more && self.charge.try_set(bytes, ceiling) {
            self.slots.push(loaded);
            count
        } else {
            self.hand = (self.hand + 1) % count;
            let old = std::mem::replace(&mut self.slots[self.hand], loaded);
            self.put_away(old);
            self.hand
        };
        self.directory[page].slot = Some(slot as u16);
        slot
    }

    fn put_away(&mut self, slot: Slot<T>) {
        let page = &mut self.directory[slot.page];
        (page.slot, page.left_at) = (None, self.loads);
        if slot.is_changed {
            store(&mut self.chunks, &mut page.place, &slot.items);
        }
    }

    /// Gives up all slots.
    pub(crate) fn release(&mut self) {
        std::mem::take(&mut self.slots).into_iter().for_each(|slot| self.put_away(slot));
        self.charge = Charge::default();
    }
}

fn store<T: Item>(chunks: &mut Chunks, place: &mut Place, items: &[T]) {
    CODEC.with_borrow_mut(|(codec, _)| chunks.write(place, codec.encode(items)));
}
