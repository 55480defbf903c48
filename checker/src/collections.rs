//! Containers for work that is done once per event.

use std::hash::Hash;

use indexmap::Equivalent;

pub(crate) use foldhash::{HashMap, HashSet};
pub(crate) type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
pub(crate) type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// Numbers values from 0, in order of first appearance.
#[derive(Debug)]
pub(crate) struct Interner<T>(IndexSet<T>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(IndexSet::default())
    }
}

impl<T: Hash + Eq> Interner<T> {
    #[inline]
    pub(crate) fn add(&mut self, value: T) -> u32 {
        self.0.insert_full(value).0 as u32
    }

    #[inline]
    pub(crate) fn find<Q: Hash + Equivalent<T> + ?Sized>(&self, value: &Q) -> Option<u32> {
        self.0.get_index_of(value).map(|id| id as u32)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.0.iter()
    }
}

impl<T> std::ops::Index<u32> for Interner<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        &self.0[id as usize]
    }
}

/// Interned text. Bytes that are not UTF-8 become U+FFFD, as they do in a ledger.
#[derive(Clone, Debug, Default)]
pub(crate) struct Texts {
    /// Keyed by raw bytes, so that a repeated text is not validated again.
    ids: HashMap<Box<[u8]>, u32>,
    texts: Vec<Box<str>>,
}

impl Texts {
    #[inline]
    pub(crate) fn add(&mut self, bytes: impl AsRef<[u8]>) -> u32 {
        let bytes = bytes.as_ref();
        match self.ids.get(bytes) {
            Some(&id) => id,
            None => self.insert(bytes),
        }
    }

    #[cold]
    fn insert(&mut self, bytes: &[u8]) -> u32 {
        let id = match String::from_utf8_lossy(bytes) {
            std::borrow::Cow::Owned(repaired) => self.add(repaired),
            text => {
                self.texts.push(text.into());
                self.texts.len() as u32 - 1
            }
        };
        self.ids.insert(bytes.into(), id);
        id
    }

    pub(crate) fn find(&self, text: &str) -> Option<u32> {
        self.ids.get(text.as_bytes()).copied()
    }
}

impl std::ops::Index<u32> for Texts {
    type Output = str;

    #[inline]
    fn index(&self, id: u32) -> &str {
        &self.texts[id as usize]
    }
}

/// A map from a file's ids, which are usually dense and then need no hashing.
pub(crate) enum IdMap<V> {
    Dense(Vec<Option<V>>),
    Sparse(HashMap<u64, V>),
}

impl<V: Copy> IdMap<V> {
    pub(crate) fn new(pairs: Vec<(u64, V)>) -> Self {
        let highest = pairs.iter().map(|pair| pair.0).max().unwrap_or(0);
        if highest > 4 * pairs.len() as u64 {
            return Self::Sparse(pairs.into_iter().collect());
        }
        let mut values = vec![None; highest as usize + 1];
        pairs.into_iter().for_each(|(id, value)| values[id as usize] = Some(value));
        Self::Dense(values)
    }

    #[inline]
    pub(crate) fn get(&self, id: u64) -> Option<V> {
        match self {
            Self::Dense(values) => *values.get(usize::try_from(id).ok()?)?,
            Self::Sparse(values) => values.get(&id).copied(),
        }
    }
}

/// Where each group starts when items are laid out group by group; the last entry is the total.
pub(crate) fn group_starts(groups: usize, members: impl Iterator<Item = u32>) -> Vec<usize> {
    let mut starts = vec![0; groups + 1];
    members.for_each(|group| starts[group as usize + 1] += 1);
    for group in 0..groups {
        starts[group + 1] += starts[group];
    }
    starts
}
