//! Nearly all ranks have the same answers for a name, many have the same table, and they leave the
//! same things unchecked. A run keeps each such value once.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tracewitness_report::{Answers, NotChecked};
use tracewitness_trace::collections::HashSet;

use super::table::Rows;

#[derive(Default)]
pub(crate) struct Pool {
    pub(super) answers: Distinct<Answers>,
    pub(super) tables: Distinct<Rows>,
    pub(crate) not_checked: Distinct<Vec<NotChecked>>,
}

/// A value that is copied when it is changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shared<T>(Arc<T>);

#[derive(Default)]
pub(crate) struct Distinct<T>(Mutex<HashSet<Shared<T>>>);

impl<T: Clone + PartialEq> Distinct<T>
where
    Shared<T>: Hash,
{
    /// Puts a known value in the place of one that equals it.
    pub(crate) fn share(&self, value: &mut Shared<T>) {
        if value.is_shared() {
            return;
        }
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match known.get(value) {
            Some(equal) => *value = equal.clone(),
            None => drop(known.insert(value.clone())),
        }
    }
}

impl<T> Shared<T> {
    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T: PartialEq> Eq for Shared<T> {}

impl Hash for Shared<Answers> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.iter().for_each(|(key, answer)| (key, std::mem::discriminant(answer)).hash(state));
        self.skipped().for_each(|(_, reason)| reason.hash(state));
    }
}

impl Hash for Shared<Rows> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.iter().flatten().for_each(|row| (&row.name, row.events, &row.answers).hash(state));
    }
}

impl Hash for Shared<Vec<NotChecked>> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

impl<T: Serialize> Serialize for Shared<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        T::serialize(self, to)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Shared<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        T::deserialize(from).map(Self::from)
    }
}
