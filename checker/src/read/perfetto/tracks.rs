//! A Perfetto trace's content: tracks of slices and of counter values.

use std::mem::take;

use bitcode::{Decode, Encode};
use tracewitness_trace::collections::{IndexMap, List};
use tracewitness_trace::{Argument, LabelId, Span, Time};

use super::annotations::Annotations;

#[derive(Default)]
pub(crate) struct Tracks {
    pub(crate) by_uuid: IndexMap<u64, Track>,
    pub(crate) annotations: Annotations,
}

#[derive(Default)]
pub(crate) struct Track {
    pub(crate) name: Option<String>,
    pub(super) parent: Option<u64>,
    pub(super) pid: Option<u64>,
    pub(super) tid: Option<u64>,
    pub(crate) is_counter: bool,
    /// In file order, which is not the order of time.
    pub(crate) values: List<(Time, f64)>,
    pub(crate) slices: List<Slice>,
    /// The slices' arguments, back to back.
    pub(super) arguments: List<Argument>,
    /// Each end's time, and how many slices the file had begun on the track before it.
    pub(super) ends: List<(Time, u32)>,
}

/// A slice as a viewer draws it.
#[derive(Clone, Copy, Encode, Decode)]
pub(crate) struct Slice {
    pub(crate) start: Time,
    /// The time of the end that closes it. An instant has it from the beginning.
    pub(super) end: Optional,
    /// What its annotations `begin_ns` and `end_ns` say.
    pub(super) stated: [Optional; 2],
    /// Its annotation `corr_id`.
    pub(super) correlation: Optional,
    pub(crate) label: LabelId,
    /// From where to where they are among the track's.
    pub(super) arguments: (u32, u32),
    /// How many slices are open around it.
    pub(crate) depth: u32,
}

impl Slice {
    fn stated(&self) -> Option<Span> {
        self.stated[0].get().zip(self.stated[1].get())
    }
}

/// An `Option<i64>` in half the room. The least number, which no time can be, stands for `None`.
#[derive(Clone, Copy, Encode, Decode)]
pub(super) struct Optional(i64);

impl Optional {
    #[inline]
    pub(super) fn new(value: Option<i64>) -> Self {
        Self(value.unwrap_or(i64::MIN))
    }

    #[inline]
    pub(super) fn get(self) -> Option<i64> {
        (self.0 != i64::MIN).then_some(self.0)
    }
}

impl Track {
    /// Lets each end close the innermost open slice, in order of time and then of the file.
    /// `on_stray` gets the times of ends that found none.
    pub(super) fn nest(&mut self, mut on_stray: impl FnMut(Time)) {
        let begins = self.slices.enumerated().map(|(index, slice)| (slice.start, index as u32));
        let (mut begins, mut ends): (List<_>, _) = (begins.collect(), take(&mut self.ends));
        begins.sort();
        ends.sort_by_key(|end| end.0);
        let (mut open, mut stray) = (Vec::new(), List::default());
        let (mut later_ends, mut ends) = (ends.all(), ends.cursor());
        // The last round only lets the remaining ends through.
        for (start, index) in begins.iter().chain([(Time::MAX, u32::MAX)]) {
            while !later_ends.is_empty()
                && let (time, begun) = ends.get(later_ends.start)
                && (time, begun) <= (start, index)
            {
                later_ends.start += 1;
                match open.pop() {
                    Some(index) => self.slices.get_mut(index).end = Optional(time),
                    None => _ = stray.push((time, begun)),
                }
            }
            if index != u32::MAX {
                let slice = self.slices.get_mut(index as usize);
                slice.depth = open.len() as u32;
                open.extend(slice.end.get().is_none().then_some(index as usize));
            }
        }
        // An end that comes too early, right after a begin that nothing closes, is that begin's.
        for (time, begun) in &stray {
            let last = (begun as usize).checked_sub(1).map(|index| self.slices.get_mut(index));
            match last.filter(|slice| slice.end.get().is_none()) {
                Some(slice) => slice.end = Optional(time),
                None => on_stray(time),
            }
        }
        self.slices.forget();
    }

    /// A track can only draw slices that nest. If some overlap, and are drawn with each other's
    /// ends for that reason alone, this gives them their own and returns the first, with their number.
    pub(super) fn uncross(&mut self) -> Option<(LabelId, u64)> {
        let ends_if_crossed = |slice: &Slice| {
            let ((start, end), drawn) = slice.stated().zip(slice.end.get())?;
            (start == slice.start && start <= end && end != drawn).then_some((drawn, end))
        };
        let (mut first, mut drawn, mut stated) = (None, List::default(), List::default());
        for slice in &self.slices {
            let Some(ends) = ends_if_crossed(&slice) else { continue };
            first = first.or(Some(slice.label));
            drawn.push(ends.0);
            stated.push(ends.1);
        }
        drawn.sort();
        stated.sort();
        let first = first.filter(|_| drawn.iter().eq(&stated))?;
        self.slices.update(|slice| {
            slice.end = ends_if_crossed(slice).map_or(slice.end, |e| Optional(e.1))
        });
        Some((first, drawn.len() as u64))
    }

    /// Kernels that overlap on a queue may be cut so that one begins where the other ends. This
    /// gives them back what was cut from the overlap, and nothing else.
    pub(super) fn uncut(&mut self) {
        self.slices.sort_by_key(|slice| slice.start);
        for index in 1..self.slices.len() {
            let (first, next) = (self.slices.get(index - 1), self.slices.get(index));
            if let Some(((_, end), (start, _))) = first.stated().zip(next.stated())
                && first.end.get().is_some_and(|cut| start <= cut && cut <= next.start)
                && next.start <= end
            {
                self.slices.get_mut(index - 1).end = Optional(end);
                self.slices.get_mut(index).start = start;
            }
        }
    }

    fn release(&mut self) {
        self.values.release();
        self.slices.release();
        self.arguments.release();
        self.ends.release();
    }
}

impl Tracks {
    /// Moves the tracks out of memory, if that is getting full. A few would spill by themselves.
    pub(super) fn make_room(&mut self) {
        const FEW: usize = 64;
        if self.by_uuid.len() > FEW && tracewitness_spill::is_tight() {
            self.by_uuid.values_mut().for_each(Track::release);
        }
    }

    /// The nearest value on the way from a track up to its root.
    pub(super) fn inherited<T>(&self, uuid: u64, get: impl Fn(&Track) -> Option<T>) -> Option<T> {
        const MOST_ANCESTORS: usize = 32;
        let parent = |track: &&Track| self.by_uuid.get(&track.parent?);
        std::iter::successors(self.by_uuid.get(&uuid), parent).take(MOST_ANCESTORS).find_map(get)
    }
}
