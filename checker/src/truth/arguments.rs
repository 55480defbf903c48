//! What a ledger has on an event beyond its name and its times.

use bitcode::{Decode, Encode};
use tracewitness_ledger::Event;
use tracewitness_report::Property;
use tracewitness_trace::collections::{TextId, Texts};
use tracewitness_trace::{self as model, Time, id};

id! {
    /// A [`Launch`], in the stripe of its entry's lane.
    pub(crate) struct LaunchId
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Encode, Decode)]
pub(crate) struct Arguments {
    /// In the order of [`Self::FIELDS`], and 0 where absent.
    numbers: [i64; 4],
    /// A bit for each of the fields that it has.
    pub(super) fields: u8,
    pub(crate) comm: Option<TextId>,
    pub(crate) ranks: Option<u32>,
    pub(crate) at_most: bool,
    pub(crate) wildcard: bool,
    pub(super) launch: Option<LaunchId>,
}

impl Arguments {
    /// The properties that are arguments.
    pub(crate) const FIELDS: [Property; 5] =
        [Property::Peer, Property::Root, Property::Tag, Property::Bytes, Property::Comm];

    #[inline(always)]
    pub(super) fn new(event: &Event<'_>, launch: Option<LaunchId>, texts: &mut Texts) -> Self {
        let Event { peer, root, tag, ranks, at_most, wildcard, .. } = *event;
        let numbers = [peer, root, tag, event.bytes.map(|bytes| bytes as i64)];
        let comm = event.comm.as_ref().map(|comm| texts.add(comm.as_ref()));
        let add_bit = |bits: u8, number: &Option<i64>| bits << 1 | u8::from(number.is_some());
        let fields = numbers.iter().rev().fold(comm.is_some().into(), add_bit);
        let numbers = numbers.map(Option::unwrap_or_default);
        Self { numbers, fields, comm, ranks, at_most, wildcard, launch }
    }

    /// A property's place in [`Self::FIELDS`], if it is among some `fields`.
    #[inline(always)]
    pub(super) fn place(fields: u8, field: Property) -> Option<usize> {
        Self::FIELDS.iter().position(|&known| known == field).filter(|bit| fields >> bit & 1 == 1)
    }

    #[inline(always)]
    pub(crate) fn has(&self, field: Property) -> bool {
        Self::place(self.fields, field).is_some()
    }

    /// The value of a field other than the communicator.
    #[inline(always)]
    pub(crate) fn get(&self, field: Property) -> Option<i64> {
        self.numbers.get(Self::place(self.fields, field)?).copied()
    }
}

/// What the ledger has on a kernel, a copy or an allocation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Encode, Decode)]
pub(crate) struct Launch {
    pub(crate) stream: Option<u64>,
    /// The thread that enqueued it.
    pub(crate) thread: Option<u64>,
    pub(crate) device: Option<u32>,
    /// By its own reading of the device's clock.
    pub(crate) length: Option<Time>,
    pub(crate) shape: Option<model::Launch>,
}

impl Launch {
    /// Its shape in the terms of a trace's, if it has one and that is another.
    pub(crate) fn other_shape(&self, actual: model::Launch) -> Option<model::Launch> {
        let own = self.shape?;
        let (items, group) = (actual.items.alike(own.items), actual.group.alike(own.group));
        Some(model::Launch { items, group }).filter(|&own| own != actual)
    }
}
