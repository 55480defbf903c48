//! The arguments of a process's events.

use std::borrow::Cow;

use bitcode::{Decode, Encode};

use crate::Event;
use crate::collections::{Striped, TextId};

/// A named argument. Readers of formats with fixed slots use the ledger's words as names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Argument {
    /// Its name.
    pub name: TextId,
    /// `None` if it is not a whole number.
    pub value: Option<i64>,
}

/// Those of one event stand together.
#[derive(Default)]
pub(crate) struct Arguments(pub(crate) Striped<Argument>);

impl Arguments {
    #[inline]
    pub(crate) fn of(&self, event: &Event) -> Cow<'_, [Argument]> {
        let first = event.first_argument as usize;
        match usize::from(event.arguments) {
            0 => Cow::Borrowed(&[]),
            len => self.0.get(event.stripe).slice(first..first + len),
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
        (event.first_argument, event.arguments) = (self.0.add(event.stripe, &all) as u32, total);
    }
}
