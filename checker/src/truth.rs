//! A ledger in memory, arranged for matching.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use indicatif::ProgressBar;
use tracewitness_ledger::{Event, Layer, Line, Outcome, ReadError, Reader};

use crate::collections::{IndexMap, Interner, Texts, group_starts};
use crate::error::Error;
use crate::model::{Time, time};
use crate::profiler::{is_on_device, plain_name};
use crate::read::input;

pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub(crate) struct Entry {
    pub(crate) t0: Time,
    pub(crate) t1: Time,
    pub(crate) min: Time,
    pub(crate) lane: u32,
    /// An index into [`Truth::arguments`].
    pub(crate) arguments: u32,
}

impl Entry {
    /// Of two brackets that end together, the inner one comes first.
    fn order(&self) -> (Time, Reverse<Time>) {
        (self.t1, Reverse(self.t0))
    }
}

/// The events of one name on one thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Lane {
    /// An index into [`Truth::names`].
    pub(crate) name: u32,
    /// An index into [`Truth::threads`]; [`NONE`] for kernels and copies.
    pub(crate) thread: u32,
    pub(crate) instant: bool,
    pub(crate) encloses: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Arguments {
    /// An id in [`Truth::texts`].
    pub(crate) comm: Option<u32>,
    pub(crate) ranks: Option<u32>,
    pub(crate) peer: Option<i64>,
    pub(crate) root: Option<i64>,
    pub(crate) tag: Option<i64>,
    pub(crate) bytes: Option<i64>,
    /// What orders a kernel or a copy: its stream, else the thread that launched it.
    pub(crate) queue: Option<u64>,
}

/// What remains of interest once a ledger's events have been matched.
#[derive(Clone, Default)]
pub(crate) struct Facts {
    /// From the earliest time in the ledger to the latest.
    pub(crate) span: Option<(Time, Time)>,
    pub(crate) outcome: Option<Outcome>,
    pub(crate) last_phase: Option<String>,
    /// The first unusable line, and how many there are.
    pub(crate) bad_lines: Option<(String, u64)>,
    /// It waited for all other ranks, in `MPI_Finalize`.
    pub(crate) finalized: bool,
    /// The number of events of each layer.
    pub(crate) layers: Vec<(Layer, u64)>,
    /// Nanoseconds of processor time, by function.
    pub(crate) planted: IndexMap<String, u64>,
}

impl Facts {
    /// Only then can an event of the trace be surplus.
    pub(crate) fn is_whole(&self) -> bool {
        self.outcome.is_some() && self.bad_lines.is_none()
    }

    pub(crate) fn events_in(&self, layer: Layer) -> u64 {
        self.layers.iter().find(|known| known.0 == layer).map_or(0, |known| known.1)
    }

    #[inline]
    fn cover(&mut self, from: Time, to: Time) {
        self.span = Some(self.span.map_or((from, to), |span| (span.0.min(from), span.1.max(to))));
    }

    fn bad_line(&mut self, error: ReadError) {
        self.bad_lines.get_or_insert_with(|| (error.to_string(), 0)).1 += 1;
    }
}

#[derive(Default)]
pub(crate) struct Truth {
    pub(crate) facts: Facts,
    pub(crate) texts: Texts,
    /// Layer, and id in `texts`.
    pub(crate) names: Interner<(Layer, u32)>,
    pub(crate) threads: Interner<u64>,
    pub(crate) lanes: Interner<Lane>,
    pub(crate) arguments: Interner<Arguments>,
    /// Lane by lane, each in order of `t1`.
    pub(crate) entries: Vec<Entry>,
    lane_starts: Vec<usize>,
    /// For each entry, the innermost one on its thread whose bracket contains its own.
    pub(crate) parents: Vec<u32>,
    /// The lanes of each name.
    pub(crate) lanes_by_name: Vec<Vec<u32>>,
}

impl Truth {
    pub(crate) fn load(path: &Path, progress: &ProgressBar) -> Result<Self, Error> {
        let reader = Reader::new(input::text(path, progress)?).map_err(|e| Error::file(path, e))?;
        let mut truth = Self::default();
        truth.arguments.add(Arguments::default());
        let mut recent = Recent::default();
        let read = reader.for_each(|line| match line {
            Ok(Line::Event(event)) => truth.add(&event, &mut recent),
            Ok(Line::Phase(name, at)) => {
                truth.facts.last_phase = Some(name);
                truth.facts.cover(time(at), time(at));
            }
            Ok(Line::End(outcome, at)) => {
                // A second end line cannot take back a wrong result.
                truth.facts.outcome =
                    truth.facts.outcome.take().filter(|o| *o != Outcome::Ok).or(Some(outcome));
                truth.facts.cover(time(at), time(at));
            }
            Ok(Line::Planted(function, cpu @ 1..)) => {
                let sum = truth.facts.planted.entry(function).or_default();
                *sum = sum.saturating_add(cpu);
            }
            Ok(_) => {}
            Err(error) => truth.facts.bad_line(error),
        });
        read.unwrap_or_else(|error| truth.facts.bad_line(error));
        truth.arrange();
        truth.facts.finalized = truth.find_name(Layer::Mpi, "MPI_Finalize").is_some();
        Ok(truth)
    }

    #[inline]
    fn add(&mut self, event: &Event<'_>, recent: &mut Recent) {
        let on_device = is_on_device(event.layer);
        let text = self.texts.add(plain_name(Some(event.layer), &event.name));
        let tid = event.tid.filter(|_| !on_device);
        let lane = recent.lane((event.layer, text, tid, event.instant, event.encloses), || {
            let name = self.names.add((event.layer, text));
            let thread = tid.map_or(NONE, |tid| self.threads.add(tid));
            self.lanes.add(Lane { name, thread, instant: event.instant, encloses: event.encloses })
        });
        let arguments = Arguments {
            comm: event.comm.as_ref().map(|comm| self.texts.add(comm.as_ref())),
            ranks: event.ranks,
            peer: event.peer,
            root: event.root,
            tag: event.tag,
            bytes: event.bytes.map(|bytes| bytes as i64),
            queue: event.stream.or(event.tid).filter(|_| on_device),
        };
        let arguments =
            if arguments == Arguments::default() { 0 } else { self.arguments.add(arguments) };
        let (t0, t1) = (time(event.t0), time(event.t1));
        self.facts.cover(t0, t1);
        self.entries.push(Entry { t0, t1, min: time(event.min), lane, arguments });
    }

    /// Finds the parents, and sorts the entries into their lanes.
    fn arrange(&mut self) {
        let mut by_end = std::mem::take(&mut self.entries);
        if !self.each_thread_is_in_order(&by_end) {
            by_end.sort_by_key(Entry::order);
        }
        self.lane_starts = group_starts(self.lanes.len(), by_end.iter().map(|entry| entry.lane));
        let mut next = self.lane_starts.clone();
        self.entries = vec![Entry::default(); by_end.len()];
        self.parents = vec![NONE; by_end.len()];
        let mut orphans: Vec<Vec<u32>> = vec![Vec::new(); self.threads.len()];
        for entry in by_end {
            let index = next[entry.lane as usize];
            next[entry.lane as usize] += 1;
            self.entries[index] = entry;
            let Some(orphans) = orphans.get_mut(self.lanes[entry.lane].thread as usize) else {
                continue;
            };
            while let Some(child) =
                orphans.pop_if(|child| self.entries[*child as usize].t0 >= entry.t0)
            {
                let inner = self.entries[child as usize];
                // Equal brackets do not say which call was inside the other.
                if (inner.t0, inner.t1) != (entry.t0, entry.t1) {
                    self.parents[child as usize] = index as u32;
                }
            }
            orphans.push(index as u32);
        }
        self.lanes_by_name = vec![Vec::new(); self.names.len()];
        for (lane, id) in self.lanes.iter().zip(0..) {
            self.lanes_by_name[lane.name as usize].push(id);
            let (layer, count) = (self.names[lane.name].0, self.range(id).len() as u64);
            match self.facts.layers.iter_mut().find(|known| known.0 == layer) {
                Some(known) => known.1 += count,
                None => self.facts.layers.push((layer, count)),
            }
        }
    }

    /// As a rule it is, because a call is recorded when it returns.
    fn each_thread_is_in_order(&self, entries: &[Entry]) -> bool {
        let device = self.threads.len();
        let mut latest = vec![None; device + 1];
        entries.iter().all(|entry| {
            let thread = (self.lanes[entry.lane].thread as usize).min(device);
            latest[thread].replace(entry.order()) <= Some(entry.order())
        })
    }

    #[inline]
    pub(crate) fn range(&self, lane: u32) -> Range<usize> {
        self.lane_starts[lane as usize]..self.lane_starts[lane as usize + 1]
    }

    pub(crate) fn name(&self, name: u32) -> (Layer, &str) {
        let (layer, text) = self.names[name];
        (layer, &self.texts[text])
    }

    pub(crate) fn find_name(&self, layer: Layer, name: &str) -> Option<u32> {
        self.names.find(&(layer, self.texts.find(name)?))
    }

    #[inline]
    pub(crate) fn lane_of(&self, entry: usize) -> Lane {
        self.lanes[self.entries[entry].lane]
    }
}

const RECENT_LANES: usize = 512;

type LaneKey = (Layer, u32, Option<u64>, bool, bool);

/// A small cache that spares most events the three look-ups of their lane.
struct Recent([Option<(LaneKey, u32)>; RECENT_LANES]);

impl Default for Recent {
    fn default() -> Self {
        Self([None; RECENT_LANES])
    }
}

impl Recent {
    #[inline]
    fn lane(&mut self, key: LaneKey, find: impl FnOnce() -> u32) -> u32 {
        let mixed = 8 * key.1 as usize + key.0 as usize + 67 * key.2.unwrap_or(0) as u16 as usize;
        let slot = &mut self.0[mixed % RECENT_LANES];
        match *slot {
            Some((known, lane)) if known == key => lane,
            _ => slot.insert((key, find())).1,
        }
    }
}
