//! Nearly all ranks have the same answers for a name, and leave the same things unchecked. A run
//! keeps each such value once.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tracewitness_report::{Answers, NotChecked};
use tracewitness_trace::collections::HashSet;

/// Answers that are copied when they are changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shared(Arc<Answers>);

#[derive(Default)]
pub(crate) struct Pool {
    answers: Mutex<HashSet<Shared>>,
    lists: Mutex<HashSet<Arc<[NotChecked]>>>,
}

impl Pool {
    pub(crate) fn list(&self, entries: Vec<NotChecked>) -> Arc<[NotChecked]> {
        let mut known = self.lists.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(&entries[..]).cloned().unwrap_or_else(|| {
            let list: Arc<[NotChecked]> = entries.into();
            known.insert(list.clone());
            list
        })
    }

    pub(super) fn share<'a>(&self, all: impl Iterator<Item = &'a mut Shared>) {
        let mut known = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        for answers in all.filter(|answers| Arc::strong_count(&answers.0) == 1) {
            match known.get(answers) {
                Some(equal) => *answers = equal.clone(),
                None => drop(known.insert(answers.clone())),
            }
        }
    }
}

impl Eq for Shared {}

impl Hash for Shared {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.iter().for_each(|(key, answer)| (key, std::mem::discriminant(answer)).hash(state));
        self.skipped().for_each(|(_, reason)| reason.hash(state));
    }
}

impl Deref for Shared {
    type Target = Answers;

    fn deref(&self) -> &Answers {
        &self.0
    }
}

impl DerefMut for Shared {
    fn deref_mut(&mut self) -> &mut Answers {
        Arc::make_mut(&mut self.0)
    }
}

impl Serialize for Shared {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Answers::serialize(self, to)
    }
}

impl<'de> Deserialize<'de> for Shared {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Answers::deserialize(from).map(|answers| Self(Arc::new(answers)))
    }
}
