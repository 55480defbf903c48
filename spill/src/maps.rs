//! Maps and sets that are made of columns.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Column, Index, Item, List};

/// Values for some of a column's ids. It takes no room while it is empty.
pub struct Sparse<I, T>(Column<I, Option<T>>);

impl<I, T> Default for Sparse<I, T> {
    fn default() -> Self {
        Self(Column::default())
    }
}

impl<I: Index, T: Item> Sparse<I, T> {
    /// The id's value, if it has one.
    #[inline]
    pub fn get(&self, id: I) -> Option<T> {
        self.0.try_get(id)?
    }

    /// Whether the id has a value.
    #[inline]
    pub fn contains(&self, id: I) -> bool {
        self.get(id).is_some()
    }

    /// Gives an id a value, and returns the one that it had.
    pub fn insert(&mut self, id: I, value: T) -> Option<T> {
        if id.into() >= self.0.len() {
            self.0.grow(id.into() + 1, None);
        }
        self.0.get_mut(id).replace(value)
    }

    /// Whether no id has a value.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The ids that have values, in order, with those.
    pub fn iter(&self) -> impl Iterator<Item = (I, T)> {
        self.0.enumerated().filter_map(|(id, value)| Some((id, value?)))
    }
}

impl<I: Index, T: Item> Extend<(I, T)> for Sparse<I, T> {
    fn extend<S: IntoIterator<Item = (I, T)>>(&mut self, pairs: S) {
        pairs.into_iter().for_each(|(id, value)| _ = self.insert(id, value));
    }
}

/// Some of a column's ids.
pub type Set<I> = Sparse<I, ()>;

impl<I: Index> Set<I> {
    /// Adds an id. `false` if it was there already.
    pub fn add(&mut self, id: I) -> bool {
        self.insert(id, ()).is_none()
    }

    /// Adds several.
    pub fn add_all(&mut self, ids: impl IntoIterator<Item = I>) {
        ids.into_iter().for_each(|id| _ = self.add(id));
    }
}

/// Values in the order of their keys. A search starts where the last one ended.
pub struct Sorted<K, V> {
    pairs: List<(K, V)>,
    near: AtomicUsize,
}

impl<K, V> Default for Sorted<K, V> {
    fn default() -> Self {
        Self { pairs: List::default(), near: AtomicUsize::new(0) }
    }
}

impl<K: Item + Ord, V: Item> Sorted<K, V> {
    /// Values of one key keep their order.
    pub fn new(mut pairs: List<(K, V)>) -> Self {
        pairs.sort_by_key(|pair| pair.0);
        Self { pairs, near: AtomicUsize::new(0) }
    }

    /// All keys with their values.
    pub fn pairs(&self) -> &List<(K, V)> {
        &self.pairs
    }

    /// The same, to change them. They must stay in order.
    pub fn pairs_mut(&mut self) -> &mut List<(K, V)> {
        &mut self.pairs
    }

    /// How many keys pass a test that the lower ones pass.
    #[inline]
    pub fn count_while(&self, is_before: impl Fn(K) -> bool) -> usize {
        let (all, near) = (self.pairs.all(), self.near.load(Relaxed));
        let count = self.pairs.partition_point(all, near, |pair| is_before(pair.0));
        self.near.store(count, Relaxed);
        count
    }

    /// The place and the value of a key's last pair.
    #[inline]
    pub fn find(&self, key: K) -> Option<(usize, V)> {
        let place = self.count_while(|other| other <= key).checked_sub(1)?;
        let (found, value) = self.pairs.get(place);
        (found == key).then_some((place, value))
    }

    /// A key's last value.
    #[inline]
    pub fn get(&self, key: K) -> Option<V> {
        self.find(key).map(|found| found.1)
    }

    /// All values of a key.
    pub fn values(&self, key: K) -> impl Iterator<Item = V> {
        let places = self.count_while(|other| other < key)..;
        places.map_while(move |place| self.pairs.try_get(place).filter(|p| p.0 == key)).map(|p| p.1)
    }
}
