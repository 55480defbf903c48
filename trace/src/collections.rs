//! Typed ids, and containers for work that is done once per event.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Index, Range};

pub use foldhash::{HashMap, HashSet};
use indexmap::Equivalent;
pub use tracewitness_spill::{
    Column, Cursor, Item, Items, List, Scatter, Set, Sorted, Sparse, Striped, blocks,
};
pub use typed_index_collections::{TiVec as IdVec, ti_vec as id_vec};

/// A map that keeps the order of insertion.
pub type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
/// A set that keeps the order of insertion.
pub type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// An index that fits one kind of table only. [`id!`](crate::id) defines one.
pub trait Id: Item + Ord + From<usize> + Into<usize> {}

/// Defines an [`Id`]. It takes four bytes, and so does an `Option` of it.
#[macro_export]
macro_rules! id {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(bitcode::Encode, bitcode::Decode)]
        $visibility struct $name(std::num::NonZeroU32);

        impl $crate::collections::Id for $name {}

        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }
        }

        impl From<$name> for usize {
            #[inline]
            fn from(id: $name) -> Self {
                id.0.get() as usize - 1
            }
        }
    };
}

id! {
    /// A text in [`Texts`].
    pub struct TextId
}

/// Numbers values in order of first appearance.
#[derive(Debug)]
pub struct Interner<I, T>(IndexSet<T>, PhantomData<I>);

impl<I, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self(IndexSet::default(), PhantomData)
    }
}

impl<I: Id, T: Hash + Eq> Interner<I, T> {
    /// The value's id; a new one if the value is new.
    #[inline]
    pub fn add(&mut self, value: T) -> I {
        self.0.insert_full(value).0.into()
    }

    /// The value's id, if it has one.
    #[inline]
    pub fn find<Q: Hash + Equivalent<T> + ?Sized>(&self, value: &Q) -> Option<I> {
        self.0.get_index_of(value).map(I::from)
    }

    /// The number of values.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The ids, in order.
    pub fn ids(&self) -> impl Iterator<Item = I> + Clone + use<I, T> {
        (0..self.0.len()).map(I::from)
    }

    /// The values, in the order of their ids.
    pub fn values(&self) -> impl Iterator<Item = &T> + Clone {
        self.0.iter()
    }

    /// Each id with its value.
    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> + Clone {
        self.ids().zip(self.values())
    }
}

impl<I: Id, T> Index<I> for Interner<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.into()]
    }
}

const RECENT_TEXTS: usize = 32;

/// A text of at most 16 bytes: its first and last bytes, which may overlap, and its length.
type Short = (u64, u64, u8);

#[inline(always)]
fn short(bytes: &[u8]) -> Option<Short> {
    let (head, tail) = match *bytes {
        _ if bytes.len() > 16 => return None,
        _ if bytes.len() >= 8 => {
            (u64::from_le_bytes(*bytes.first_chunk()?), u64::from_le_bytes(*bytes.last_chunk()?))
        }
        [] => (0, 0),
        [first] | [first, _] | [first, _, _] => {
            (u64::from(first) << 8 | u64::from(bytes[bytes.len() / 2]), (*bytes.last()?).into())
        }
        _ => {
            let word = |four: &[u8; 4]| u64::from(u32::from_le_bytes(*four));
            (word(bytes.first_chunk()?), word(bytes.last_chunk()?))
        }
    };
    Some((head, tail, bytes.len() as u8))
}

/// Interned text. Bytes that are not UTF-8 become U+FFFD, as they do in a ledger.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    /// Spares most short texts their hashing.
    recent: [[Option<(Short, TextId)>; 2]; RECENT_TEXTS],
    /// Keyed by raw bytes, so that a repeated text is not validated again.
    ids: HashMap<Box<[u8]>, TextId>,
    texts: IdVec<TextId, Box<str>>,
}

impl Texts {
    /// The text's id; a new one if the text is new.
    #[inline(always)]
    pub fn add(&mut self, bytes: impl AsRef<[u8]>) -> TextId {
        const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
        let bytes = bytes.as_ref();
        let Some(key) = short(bytes) else { return self.look_up(bytes) };
        let set =
            ((key.0 ^ key.1.rotate_right(29)).wrapping_mul(MIX) >> 59) as usize % RECENT_TEXTS;
        match self.recent[set] {
            [Some((known, id)), _] | [_, Some((known, id))] if known == key => id,
            [newer, _] => {
                let id = self.look_up(bytes);
                self.recent[set] = [Some((key, id)), newer];
                id
            }
        }
    }

    #[inline(never)]
    fn look_up(&mut self, bytes: &[u8]) -> TextId {
        self.ids.get(bytes).copied().unwrap_or_else(|| self.insert(bytes))
    }

    #[cold]
    fn insert(&mut self, bytes: &[u8]) -> TextId {
        let id = match String::from_utf8_lossy(bytes) {
            std::borrow::Cow::Owned(repaired) => self.add(repaired),
            text => self.texts.push_and_get_key(text.into()),
        };
        self.ids.insert(bytes.into(), id);
        id
    }

    /// The text's id, if it has one.
    pub fn find(&self, text: &str) -> Option<TextId> {
        self.ids.get(text.as_bytes()).copied()
    }
}

impl Index<TextId> for Texts {
    type Output = str;

    #[inline]
    fn index(&self, id: TextId) -> &str {
        &self.texts[id]
    }
}

/// A map that keeps only its latest keys, for records that lie near each other in a file.
pub struct Recent<K, V> {
    newer: HashMap<K, V>,
    older: HashMap<K, V>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { newer: HashMap::default(), older: HashMap::default() }
    }
}

impl<K: Hash + Eq, V> Recent<K, V> {
    /// It keeps at least this many.
    const KEYS: usize = 28_000;

    /// Gives a key a value, and returns the one that it had.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        if self.newer.len() == Self::KEYS {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        let old = self.older.remove(&key);
        self.newer.insert(key, value).or(old)
    }

    /// A key's value.
    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.newer.get(key).or_else(|| self.older.get(key))
    }

    /// Takes out a key's value.
    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.newer.remove(key).or_else(|| self.older.remove(key))
    }
}

/// Where each group `G` lies in a table of items `I` that is laid out group by group.
#[derive(Clone)]
pub struct Layout<G, I> {
    /// One more than there are groups: the last is the number of items.
    starts: Vec<usize>,
    ids: PhantomData<(G, I)>,
}

impl<G, I> Default for Layout<G, I> {
    fn default() -> Self {
        Self { starts: vec![0], ids: PhantomData }
    }
}

impl<G: Id, I: Id> Layout<G, I> {
    /// From the number of items in each group.
    pub fn new(sizes: impl IntoIterator<Item = usize>) -> Self {
        let mut starts = vec![0];
        sizes.into_iter().for_each(|size| starts.push(starts[starts.len() - 1] + size));
        Self { starts, ids: PhantomData }
    }

    /// The number of items in all groups.
    pub fn total(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// A group's part of the table.
    #[inline]
    pub fn range(&self, group: G) -> Range<I> {
        self.starts[group.into()].into()..self.starts[group.into() + 1].into()
    }

    /// A group's items.
    #[inline]
    pub fn items(&self, group: G) -> impl ExactSizeIterator<Item = I> + Clone + use<G, I> {
        (self.starts[group.into()]..self.starts[group.into() + 1]).map(I::from)
    }

    /// For going through the table backwards: each call gives the last free place of a group.
    pub fn reverse_cursor(&self) -> impl FnMut(G) -> I + use<G, I> {
        let mut ends = self.starts[1..].to_vec();
        move |group| {
            ends[group.into()] -= 1;
            ends[group.into()].into()
        }
    }
}
