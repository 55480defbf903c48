//! Pairing begins with ends, for formats that record them apart.

use crate::collections::HashMap;
use crate::model::{Harm, Process, Thread, Time, Trace};

/// The events that are open on one thread.
#[derive(Default)]
pub(super) struct Stack {
    /// Name and event index, innermost last. An entry that ended out of turn becomes `None`.
    open: Vec<Option<(u32, usize)>>,
    /// Where in `open` each name is, for all entries below `indexed`. It is filled only when an end
    /// comes out of turn, so that the usual case needs no hashing.
    places: HashMap<u32, Vec<usize>>,
    indexed: usize,
}

impl Stack {
    #[inline]
    pub(super) fn begin(
        &mut self,
        process: &mut Process,
        (label, name): (u32, u32),
        thread: Thread,
        time: Time,
    ) -> usize {
        let event = process.push(label, thread, time, time);
        process.events[event].open = true;
        self.open.push(Some((name, event)));
        event
    }

    #[inline]
    pub(super) fn innermost(&self) -> Option<usize> {
        self.open.last().copied().flatten().map(|(_, event)| event)
    }

    /// Ends the innermost event of this name, or the innermost of all if the end has no name.
    #[inline]
    pub(super) fn end(
        &mut self,
        process: &mut Process,
        name: Option<u32>,
        time: Time,
    ) -> Option<usize> {
        let (top, mut event) = self.open.last().copied().flatten()?;
        if name.is_none_or(|name| name == top) && self.open.len() > self.indexed {
            self.open.pop();
        } else {
            event = self.take_by_name(name.unwrap_or(top))?;
        }
        (process.events[event].end, process.events[event].open) = (time, false);
        Some(event)
    }

    #[cold]
    fn take_by_name(&mut self, name: u32) -> Option<usize> {
        for place in self.indexed..self.open.len() {
            if let Some((name, _)) = self.open[place] {
                self.places.entry(name).or_default().push(place);
            }
        }
        let place = self.places.get_mut(&name).and_then(Vec::pop);
        let taken = place.and_then(|place| self.open[place].take());
        while self.open.last() == Some(&None) {
            self.open.pop();
        }
        self.indexed = self.open.len();
        taken.map(|(_, event)| event)
    }
}

#[cold]
pub(super) fn stray_end(trace: &mut Trace, at: String) {
    trace.damaged(Harm::StrayEnd, "an end has no begin", at);
}
