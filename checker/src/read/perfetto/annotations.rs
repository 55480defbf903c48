//! Telling an event's arguments from the annotations in which ROCm's tools repeat their own record.

use tracewitness_trace::collections::{IdVec, TextId, Texts};

/// The names that are no arguments. The values of the first few are needed.
pub(super) const BOOKKEEPING: [&str; 8] =
    ["begin_ns", "end_ns", "corr_id", "delta_ns", "tid", "kind", "operation", "ancestor_id"];

#[derive(Clone, Copy, Default)]
struct Name {
    /// Its place in [`BOOKKEEPING`].
    place: Option<u8>,
    count: u64,
}

#[derive(Default)]
pub(crate) struct Annotations {
    names: IdVec<TextId, Name>,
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

    /// Counts an annotation, and gives its place in [`BOOKKEEPING`]. `None` for an argument.
    #[inline(always)]
    pub(super) fn add(&mut self, name: TextId) -> Option<usize> {
        let known = self.of(name);
        known.count += 1;
        known.place.map(usize::from)
    }

    /// How many of the trace's annotations have a name.
    pub(crate) fn count(&self, name: TextId) -> u64 {
        self.names.get(name).map_or(0, |name| name.count)
    }
}
