//! The arguments of a process's events.

use std::borrow::Cow;
use std::hash::BuildHasher;

use bitcode::{Decode, Encode};

use crate::Event;
use crate::collections::{HashMap, Striped, TextId};

/// Arguments that repeat are stored once, as long as no more than this many others come between.
const RECENT: usize = 14_000;

/// A named argument. Readers of formats with fixed slots use the ledger's words as names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Argument {
    /// Its name.
    pub name: TextId,
    /// `None` if it is not a whole number.
    pub value: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Arguments {
    /// Those of one event stand together.
    stored: Striped<Argument>,
    /// Where recent ones start, by a hash of them and their stripe.
    recent: HashMap<u64, u32>,
}

impl Arguments {
    #[inline]
    pub(crate) fn of(&self, event: &Event) -> Cow<'_, [Argument]> {
        let first = event.first_argument as usize;
        match usize::from(event.arguments) {
            0 => Cow::Borrowed(&[]),
            len => self.stored.get(event.stripe).slice(first..first + len),
        }
    }

    /// Adds to those that the event has.
    #[inline]
    pub(crate) fn attach(&mut self, event: &mut Event, more: &[Argument]) {
        // No call has this many; the cap keeps a flood of records from being copied over and over.
        let Ok(total) = u8::try_from(usize::from(event.arguments) + more.len()) else { return };
        let all: Cow<'_, [Argument]> = match event.arguments {
            0 => more.into(),
            _ => [&self.of(event), more].concat().into(),
        };
        event.stripe = Striped::<Argument>::stripe_of(event.label);
        (event.first_argument, event.arguments) = (self.store(event.stripe, &all), total);
    }

    fn store(&mut self, stripe: u8, all: &[Argument]) -> u32 {
        let (list, hash) =
            (self.stored.get_mut(stripe), self.recent.hasher().hash_one((stripe, all)));
        let end = list.len();
        if let Some(first) = self.recent.get(&hash).map(|&first| first as usize)
            && first + all.len() <= end
            && *list.slice(first..first + all.len()) == *all
        {
            return first as u32;
        }
        if self.recent.len() >= RECENT {
            self.recent.clear();
        }
        self.recent.insert(hash, end as u32);
        list.extend(all.iter().copied());
        end as u32
    }

    pub(crate) fn release(&mut self) {
        self.stored.release();
        self.recent = HashMap::default();
    }

    pub(crate) fn forget(&self) {
        self.stored.forget();
    }
}
