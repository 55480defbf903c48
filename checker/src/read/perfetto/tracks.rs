//! A Perfetto trace's content: tracks of slices and of counter values.

use tracewitness_trace::collections::{HashMap, IndexMap, TextId};
use tracewitness_trace::{Argument, LabelId, Span, Time};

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

/// A slice as a viewer draws it.
pub(crate) struct Slice {
    pub(crate) start: Time,
    /// The time of the end that closes it.
    pub(super) end: Option<Time>,
    /// What its annotations `begin_ns` and `end_ns` say.
    pub(super) stated: Option<Span>,
    pub(crate) label: LabelId,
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
        let (mut ends, mut open, mut stray) =
            (ends.into_iter().peekable(), Vec::<u32>::new(), Vec::new());
        for next in order.into_iter().map(Some).chain([None]) {
            let next_begin = next.map(|index| (self.slices[index as usize].start, index));
            while let Some(end @ (time, _)) =
                ends.next_if(|&end| next_begin.is_none_or(|begin| end <= begin))
            {
                match open.pop() {
                    Some(index) => self.slices[index as usize].end = Some(time),
                    None => stray.push(end),
                }
            }
            if let Some(index) = next.map(|index| index as usize) {
                self.slices[index].depth = open.len() as u32;
                if !self.slices[index].instant {
                    open.push(index as u32);
                }
            }
        }
        // An end that comes too early, right after a begin that nothing closes, is that begin's.
        let is_stray = |&(time, begun): &(Time, u32)| {
            let last = (begun as usize).checked_sub(1).map(|index| &mut self.slices[index]);
            last.filter(|slice| slice.end.is_none()).map(|slice| slice.end = Some(time)).is_none()
        };
        stray.into_iter().filter(is_stray).map(|(time, _)| time).collect()
    }

    /// A track can only draw slices that nest. If some overlap, and are drawn with each other's
    /// ends for that reason alone, this gives them their own and returns the first, with their number.
    pub(super) fn uncross(&mut self) -> Option<(LabelId, u64)> {
        let is_crossed = |slice: &Slice| {
            slice.stated.zip(slice.end).is_some_and(|((start, end), drawn)| {
                start == slice.start && start <= end && end != drawn
            })
        };
        let crossed: Vec<&mut Slice> = self.slices.iter_mut().filter(|s| is_crossed(s)).collect();
        let stated_end = |slice: &Slice| slice.stated.map(|span| span.1);
        let (mut drawn, mut stated): (Vec<_>, Vec<_>) =
            crossed.iter().map(|slice| (slice.end, stated_end(slice))).unzip();
        drawn.sort_unstable();
        stated.sort_unstable();
        let found = (crossed.first().filter(|_| drawn == stated)?.label, crossed.len() as u64);
        crossed.into_iter().for_each(|slice| slice.end = stated_end(slice));
        Some(found)
    }

    /// Kernels that overlap on a queue may be cut so that one begins where the other ends. This
    /// gives them back what was cut from the overlap, and nothing else.
    pub(super) fn uncut(&mut self) {
        self.slices.sort_by_key(|slice| slice.start);
        for index in 1..self.slices.len() {
            let [first, next] = &mut self.slices[index - 1..=index] else { continue };
            if let Some(((_, end), (start, _))) = first.stated.zip(next.stated)
                && first.end.is_some_and(|cut| start <= cut && cut <= next.start)
                && next.start <= end
            {
                (first.end, next.start) = (Some(end), start);
            }
        }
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
