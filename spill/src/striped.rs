//! A store for what events refer to, such as their arguments.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::HashMap;

use crate::{Index, Item, List};

const STRIPES: usize = 32;
/// What repeats is stored once, as long as no more than this many others come between.
const RECENT: usize = 14_000;

/// Items that come in order of time and are read kind by kind. A list for each of a few classes of
/// kinds spares such a pass most pages of the other kinds.
pub struct Striped<T> {
    stripes: Vec<Stripe<T>>,
    /// Where recent items start, by a hash of them and their stripe.
    recent: HashMap<u64, u32>,
}

struct Stripe<T> {
    list: List<T>,
    /// Where the items are that were added last.
    latest: Range<usize>,
}

impl<T: Item + Eq> Stripe<T> {
    #[inline(always)]
    fn has_at(&mut self, first: usize, items: &[T]) -> bool {
        match self.list.in_memory() {
            Some(all) => all.get(first..first + items.len()).is_some_and(|there| there == items),
            None => {
                items.iter().zip(first..).all(|(&item, at)| self.list.try_get(at) == Some(item))
            }
        }
    }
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
        &self.stripes[usize::from(stripe)].list
    }

    /// Stores items that stand together, and gives the place of the first in the stripe.
    #[inline(always)]
    pub fn add(&mut self, stripe: u8, items: &[T]) -> usize {
        // A program tends to repeat a call, or to make its calls in the same order as before.
        if let Some(own) = self.stripes.get_mut(usize::from(stripe)) {
            for first in [own.latest.start, own.latest.end] {
                if own.has_at(first, items) {
                    own.latest = first..first + items.len();
                    return first;
                }
            }
        }
        let first = self.find_or_store(stripe, items);
        self.stripes[usize::from(stripe)].latest = first..first + items.len();
        first
    }

    #[inline(never)]
    fn find_or_store(&mut self, stripe: u8, items: &[T]) -> usize {
        while self.stripes.len() <= stripe.into() {
            self.stripes.push(Stripe { list: List::default(), latest: 0..0 });
        }
        let own = &mut self.stripes[usize::from(stripe)];
        let (hash, end) = (self.recent.hasher().hash_one((stripe, items)), own.list.len());
        if let Some(first) = self.recent.get(&hash).map(|&first| first as usize)
            && own.has_at(first, items)
        {
            return first;
        }
        if self.recent.len() >= RECENT {
            self.recent.clear();
        }
        self.recent.insert(hash, end as u32);
        own.list.extend(items.iter().copied());
        end
    }

    /// As [`List::release`].
    pub fn release(&mut self) {
        self.stripes.iter_mut().for_each(|stripe| stripe.list.release());
        self.recent = HashMap::default();
    }

    /// As [`List::forget`].
    pub fn forget(&self) {
        self.stripes.iter().for_each(|stripe| stripe.list.forget());
    }
}
