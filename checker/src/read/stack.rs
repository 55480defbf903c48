//! Pairing begins with ends, for formats that record them apart.

use tracewitness_trace::collections::{HashMap, TextId};
use tracewitness_trace::{EventId, LabelId, Process, Time, Track};

/// The events that are open on one thread.
#[derive(Default)]
pub(super) struct Stack {
    /// Name and event index, innermost last. An entry that ended out of turn becomes `None`.
    open: Vec<Option<(TextId, EventId)>>,
    /// Where in `open` each name is, for all entries below `indexed`. It is filled only when an end
    /// comes out of turn, so that the usual case needs no hashing.
    places: HashMap<TextId, Vec<usize>>,
    indexed: usize,
}

impl Stack {
    #[inline]
    pub(super) fn begin(
        &mut self,
        process: &mut Process,
        (label, name): (LabelId, TextId),
        thread: Track,
        time: Time,
    ) -> EventId {
        let event = process.push(label, thread, time, time);
        process.events.get_mut(event).open = true;
        self.open.push(Some((name, event)));
        event
    }

    #[inline]
    pub(super) fn innermost(&self) -> Option<EventId> {
        self.open.last().copied().flatten().map(|(_, event)| event)
    }

    /// Ends the innermost event of this name, or the innermost of all if the end has no name.
    #[inline]
    pub(super) fn end(
        &mut self,
        process: &mut Process,
        name: Option<TextId>,
        time: Time,
    ) -> Option<EventId> {
        let (top, mut event) = self.open.last().copied().flatten()?;
        if name.is_none_or(|name| name == top) && self.open.len() > self.indexed {
            self.open.pop();
        } else {
            event = self.take_by_name(name.unwrap_or(top))?;
        }
        let ended = process.events.get_mut(event);
        (ended.end, ended.open) = (time, false);
        Some(event)
    }

    #[cold]
    fn take_by_name(&mut self, name: TextId) -> Option<EventId> {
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
