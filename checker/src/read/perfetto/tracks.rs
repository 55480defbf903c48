//! A Perfetto trace's content: tracks of slices and of counter values.

use tracewitness_trace::collections::{HashMap, IndexMap, TextId};
use tracewitness_trace::{Argument, LabelId, Time};

#[derive(Default)]
pub(crate) struct Tracks {
    pub(crate) by_uuid: IndexMap<u64, Track>,
    /// The slices' arguments, back to back.
    pub(super) arguments: Vec<Argument>,
    /// How many annotations have each name.
    pub(crate) annotations: HashMap<TextId, u64>,
}

#[derive(Default)]
pub(crate) struct Track {
    pub(crate) name: Option<String>,
    pub(super) parent: Option<u64>,
    pub(super) pid: Option<u64>,
    pub(super) tid: Option<u64>,
    pub(crate) is_counter: bool,
    /// In file order, which is not the order of time.
    pub(crate) values: Vec<(Time, f64)>,
    pub(crate) slices: Vec<Slice>,
    /// Each end's time, and how many slices the file had begun on the track before it.
    pub(super) ends: Vec<(Time, u32)>,
}

pub(crate) struct Slice {
    pub(crate) start: Time,
    /// From the `end_ns` annotation if there is one, else from the end that closes it.
    pub(super) end: Option<Time>,
    /// From the `begin_ns` annotation: a writer moves `start` to make slices nest.
    pub(super) true_start: Time,
    pub(crate) label: LabelId,
    /// From the `tid` annotation; 0 without one.
    pub(super) tid: u32,
    pub(super) arguments: std::ops::Range<u32>,
    /// How many slices are open around it.
    pub(crate) depth: u32,
    pub(super) instant: bool,
}

impl Track {
    /// Lets each end close the innermost open slice, in order of time and then of the file.
    /// Gives the times of ends that found none.
    pub(super) fn nest(&mut self) -> Vec<Time> {
        let mut order: Vec<u32> = (0..self.slices.len() as u32).collect();
        order.sort_by_key(|&index| self.slices[index as usize].start);
        let mut ends = std::mem::take(&mut self.ends);
        ends.sort_by_key(|end| end.0);
        let (mut ends, mut open, mut stray) = (ends.into_iter().peekable(), Vec::new(), Vec::new());
        for next in order.into_iter().map(Some).chain([None]) {
            let next_begin = next.map(|index| (self.slices[index as usize].start, index));
            while let Some((time, _)) =
                ends.next_if(|&end| next_begin.is_none_or(|begin| end <= begin))
            {
                match open.pop() {
                    Some(index) => {
                        let slice: &mut Slice = &mut self.slices[index];
                        slice.end = slice.end.or(Some(time));
                    }
                    None => stray.push(time),
                }
            }
            if let Some(index) = next.map(|index| index as usize) {
                self.slices[index].depth = open.len() as u32;
                if !self.slices[index].instant {
                    open.push(index);
                }
            }
        }
        stray
    }
}

impl Tracks {
    /// The nearest value on the way from a track up to its root.
    pub(super) fn inherited<T>(&self, uuid: u64, get: impl Fn(&Track) -> Option<T>) -> Option<T> {
        const MOST_ANCESTORS: usize = 32;
        let parent = |track: &&Track| self.by_uuid.get(&track.parent?);
        std::iter::successors(self.by_uuid.get(&uuid), parent).take(MOST_ANCESTORS).find_map(get)
    }
}
