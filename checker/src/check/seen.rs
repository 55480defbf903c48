//! The output's events that have a witnessed name, grouped like the ledger's lanes.

use std::ops::Range;

use super::scope::Scope;
use super::{Span, Subject};
use crate::collections::{Interner, group_starts};
use crate::model::{TIME_LIMIT, Time};
use crate::profiler::{OwnEvents, is_on_device};
use crate::truth::NONE;

#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    /// On the ledger's clock, once the clocks are aligned.
    pub(super) start: Time,
    pub(super) end: Time,
    /// An index into the process's events.
    pub(super) event: u32,
    pub(super) group: u32,
}

impl Seen {
    #[inline]
    pub(super) fn span(&self) -> Span {
        (self.start, self.end)
    }
}

pub(super) struct Groups {
    /// Group by group, each in order of `end`.
    pub(super) seen: Vec<Seen>,
    /// The ledger's name, and the trace's thread or [`NONE`] on a device.
    pub(super) keys: Interner<(u32, u32)>,
    starts: Vec<usize>,
    /// The groups of each of the ledger's names.
    pub(super) by_name: Vec<Vec<u32>>,
}

impl Groups {
    pub(super) fn new(subject: &Subject<'_>, scope: &Scope) -> Self {
        let Subject { process, truth, .. } = *subject;
        let mut keys = Interner::default();
        // A label's latest thread and group: most events repeat them.
        let mut recent = vec![(NONE, NONE); scope.names.len()];
        let openers: Vec<usize> = openers(subject, scope).collect();
        let group_of = process.events.iter().enumerate().map(|(index, event)| {
            if openers.contains(&index) {
                return NONE;
            }
            let (name, recent) =
                (scope.names[event.label as usize], &mut recent[event.label as usize]);
            if name != NONE && recent.0 != event.thread {
                let thread = if is_on_device(truth.name(name).0) { NONE } else { event.thread };
                *recent = (event.thread, keys.add((name, thread)));
            }
            recent.1
        });
        let group_of: Vec<u32> = group_of.collect();
        let starts =
            group_starts(keys.len(), group_of.iter().copied().filter(|&group| group != NONE));
        let (mut seen, mut next) = (vec![Seen::default(); starts[keys.len()]], starts.clone());
        for ((event, index), group) in
            process.events.iter().zip(0..).zip(group_of).filter(|(_, g)| *g != NONE)
        {
            let encloses = || truth.lanes[truth.lanes_by_name[keys[group].0 as usize][0]].encloses;
            // A runtime may never end a thread's last share of a parallel region.
            let end = if event.open && encloses() { TIME_LIMIT } else { event.end };
            seen[next[group as usize]] = Seen { start: event.start, end, event: index, group };
            next[group as usize] += 1;
        }
        let mut by_name = vec![Vec::new(); truth.names.len()];
        for (key, group) in keys.iter().zip(0..) {
            by_name[key.0 as usize].push(group);
            seen[starts[group as usize]..starts[group as usize + 1]]
                .sort_by_key(|s| (s.end, s.start));
        }
        Self { seen, keys, starts, by_name }
    }

    #[inline]
    pub(super) fn range(&self, group: u32) -> Range<usize> {
        self.starts[group as usize]..self.starts[group as usize + 1]
    }

    /// Moves all times by an offset, which must keep their order.
    pub(super) fn shift(&mut self, offset: impl Fn(Time) -> Time) {
        let moved = |time: Time| crate::model::time(i128::from(time) + i128::from(offset(time)));
        for seen in &mut self.seen {
            let end = if seen.end == TIME_LIMIT { TIME_LIMIT } else { moved(seen.end) };
            (seen.start, seen.end) = (moved(seen.start), end);
        }
    }
}

/// The profiler's own events that open a layer. They are set aside before the matching, because
/// the initial task contains every share of its thread and could stand in for one that was lost.
fn openers(subject: &Subject<'_>, scope: &Scope) -> impl Iterator<Item = usize> {
    let Subject { process, truth, .. } = *subject;
    let names = scope.own_events.iter().zip(0..).filter(|(own, _)| **own == OwnEvents::First);
    names.filter_map(move |(_, own_name)| {
        let name = |event: usize| scope.names[process.events[event].label as usize];
        let in_layer = (0..process.events.len())
            .filter(|&e| name(e) != NONE && truth.name(name(e)).0 == truth.name(own_name).0);
        in_layer.min_by_key(|&event| process.events[event].start).filter(|&e| name(e) == own_name)
    })
}
