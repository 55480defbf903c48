//! Telling an event's arguments from the annotations in which ROCm's tools repeat their own record.

use tracewitness_trace::Argument;
use tracewitness_trace::collections::{IdVec, TextId, Texts};

/// The names that are no arguments. The values of the first few are kept.
const BOOKKEEPING: [&str; 8] =
    ["begin_ns", "end_ns", "corr_id", "delta_ns", "tid", "kind", "operation", "ancestor_id"];
const KEPT: usize = 3;

#[derive(Clone, Copy, Default)]
struct Name {
    /// Its place in [`BOOKKEEPING`].
    place: Option<u8>,
    count: u64,
}

#[derive(Default)]
pub(crate) struct Annotations {
    names: IdVec<TextId, Name>,
    /// The current event's.
    pub(super) arguments: Vec<Argument>,
    /// Its `begin_ns`, `end_ns` and `corr_id`.
    pub(super) kept: [Option<i64>; KEPT],
}

impl Annotations {
    pub(super) fn new(texts: &mut Texts) -> Self {
        let mut annotations = Self::default();
        for (name, place) in BOOKKEEPING.into_iter().zip(0..) {
            annotations.of(texts.add(name)).place = Some(place);
        }
        annotations
    }

    #[inline(always)]
    fn of(&mut self, name: TextId) -> &mut Name {
        if self.names.len() <= name.into() {
            return self.new_name(name);
        }
        &mut self.names[name]
    }

    #[cold]
    fn new_name(&mut self, name: TextId) -> &mut Name {
        self.names.resize(usize::from(name) + 1, Name::default());
        &mut self.names[name]
    }

    #[inline(always)]
    pub(super) fn next_event(&mut self) {
        self.arguments.clear();
        self.kept = [None; KEPT];
    }

    #[inline(always)]
    pub(super) fn add(&mut self, name: TextId, value: impl FnOnce() -> Option<i64>) {
        let known = self.of(name);
        known.count += 1;
        match known.place.map(usize::from) {
            Some(KEPT..) => {}
            Some(place) => self.kept[place] = value(),
            None => self.arguments.push(Argument { name, value: value() }),
        }
    }

    /// How many of the trace's annotations have a name.
    pub(crate) fn count(&self, name: TextId) -> u64 {
        self.names.get(name).map_or(0, |name| name.count)
    }
}
