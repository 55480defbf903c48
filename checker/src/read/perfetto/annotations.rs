//! Telling an event's arguments from the annotations in which ROCm's tools repeat their own record.

use tracewitness_trace::Argument;
use tracewitness_trace::collections::{IdVec, TextId, Texts};

#[derive(Clone, Copy, Default)]
enum Role {
    #[default]
    Argument,
    Begin,
    End,
    Correlation,
    Unused,
}

const BOOKKEEPING: [(&str, Role); 8] = [
    ("begin_ns", Role::Begin),
    ("end_ns", Role::End),
    ("corr_id", Role::Correlation),
    ("delta_ns", Role::Unused),
    ("tid", Role::Unused),
    ("kind", Role::Unused),
    ("operation", Role::Unused),
    ("ancestor_id", Role::Unused),
];

#[derive(Default)]
pub(crate) struct Annotations {
    /// What each name means, and how many annotations have it.
    names: IdVec<TextId, (Role, u64)>,
    /// These and the rest are the current event's.
    pub(super) arguments: Vec<Argument>,
    pub(super) begin: Option<i64>,
    pub(super) end: Option<i64>,
    pub(super) correlation: Option<i64>,
}

impl Annotations {
    pub(super) fn new(texts: &mut Texts) -> Self {
        let mut annotations = Self::default();
        BOOKKEEPING.into_iter().for_each(|(name, role)| annotations.of(texts.add(name)).0 = role);
        annotations
    }

    #[inline(always)]
    fn of(&mut self, name: TextId) -> &mut (Role, u64) {
        if self.names.len() <= name.into() {
            self.names.resize(usize::from(name) + 1, Default::default());
        }
        &mut self.names[name]
    }

    #[inline(always)]
    pub(super) fn next_event(&mut self) {
        self.arguments.clear();
        (self.begin, self.end, self.correlation) = (None, None, None);
    }

    #[inline(always)]
    pub(super) fn add(&mut self, name: TextId, value: impl FnOnce() -> Option<i64>) {
        let (role, count) = self.of(name);
        *count += 1;
        match role {
            Role::Argument => self.arguments.push(Argument { name, value: value() }),
            Role::Begin => self.begin = value(),
            Role::End => self.end = value(),
            Role::Correlation => self.correlation = value(),
            Role::Unused => {}
        }
    }

    /// How many of the trace's annotations have a name.
    pub(crate) fn count(&self, name: TextId) -> u64 {
        self.names.get(name).map_or(0, |&(_, count)| count)
    }
}
