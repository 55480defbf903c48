//! A store for what events refer to, such as their arguments.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;

use crate::{Index, Item, List};

const STRIPES: usize = 32;
/// What repeats is stored once, as long as no more than this many others come between.
const RECENT: usize = 14_000;

/// Items that come in order of time and are read kind by kind. A list for each of a few classes of
/// kinds spares such a pass most pages of the other kinds.
pub struct Striped<T> {
    stripes: Vec<List<T>>,
    /// Where recent items start, by a hash of them and their stripe.
    recent: HashMap<u64, u32>,
}

impl<T> Default for Striped<T> {
    fn default() -> Self {
        Self { stripes: Vec::new(), recent: HashMap::default() }
    }
}

impl<T: Item + Eq + Hash> Striped<T> {
    /// The stripe of a kind.
    #[inline]
    pub fn stripe_of(kind: impl Index) -> u8 {
        (kind.into() % STRIPES) as u8
    }

    /// A stripe that has items.
    #[inline]
    pub fn get(&self, stripe: u8) -> &List<T> {
        &self.stripes[usize::from(stripe)]
    }

    /// Stores items that stand together, and gives the place of the first in the stripe.
    pub fn add(&mut self, stripe: u8, items: &[T]) -> usize {
        if self.stripes.len() <= stripe.into() {
            self.stripes.resize_with(usize::from(stripe) + 1, List::default);
        }
        let list = &mut self.stripes[usize::from(stripe)];
        let (hash, end) = (self.recent.hasher().hash_one((stripe, items)), list.len());
        if let Some(first) = self.recent.get(&hash).map(|&first| first as usize)
            && first + items.len() <= end
            && *list.slice(first..first + items.len()) == *items
        {
            return first;
        }
        if self.recent.len() >= RECENT {
            self.recent.clear();
        }
        self.recent.insert(hash, end as u32);
        list.extend(items.iter().copied());
        end
    }

    /// As [`List::release`].
    pub fn release(&mut self) {
        self.stripes.iter_mut().for_each(List::release);
        self.recent = HashMap::default();
    }

    /// As [`List::forget`].
    pub fn forget(&self) {
        self.stripes.iter().for_each(List::forget);
    }
}
