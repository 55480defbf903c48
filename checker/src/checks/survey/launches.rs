//! What limits the pairing of kernels and copies, and which device is which.

use std::cmp::Reverse;
use std::hash::Hash;
use std::mem::take;

use tracewitness_trace::Time;
use tracewitness_trace::collections::{HashMap, IdVec, IndexMap, Item, List, Sparse};

use super::Streams;
use crate::align::{Aligned, Scope};
use crate::subject::Subject;
use crate::truth::{EntryId, NameId};

/// Whether each name is of a device's layer and has an event that is neither the ledger's nor the
/// runtime's.
pub(crate) fn has_surplus(
    subject: &Subject<'_>,
    scope: &Scope,
    aligned: &Aligned,
) -> IdVec<NameId, bool> {
    let (truth, groups) = (subject.truth, &aligned.groups);
    let has_any = |name: NameId| {
        let lanes = &truth.lanes_by_name[name];
        let of_groups = groups.by_name[name].iter();
        let mut left = of_groups.flat_map(|&group| aligned.matching.left_over(groups, group));
        left.any(|(_, seen, _)| !scope.is_the_runtimes_own(truth, name, lanes, seen.span()))
    };
    truth.names.ids().map(|name| truth.layer(name).is_on_device() && has_any(name)).collect()
}

/// Entries of one name that may be paired either way: the earliest of their brackets' starts, and
/// their stream if that tells them from others.
pub(crate) type Batch = (Time, Option<u64>);

/// Those that were enqueued on a stream at once are a batch; or else those whose brackets overlap.
pub(crate) struct Batches(Sparse<EntryId, [Batch; 2]>);

impl Batches {
    pub(crate) fn new(subject: &Subject<'_>, streams: &Streams) -> Self {
        let (truth, mut batches) = (subject.truth, Sparse::default());
        for name in truth.names.ids().filter(|&name| truth.layer(name).is_on_device()) {
            let mut entries: List<_> = truth.named(name).collect();
            entries.sort_by_key(|(_, entry)| entry.t0);
            let slack = 2 * subject.reading.tolerance(truth.layer(name));
            let (mut first, mut last) = (Time::MIN, Time::MIN);
            for (id, entry) in &entries {
                first = if entry.t0 - slack > last { entry.t0 } else { first };
                last = last.max(entry.t1);
                let stream = || truth.launch_of(&entry).and_then(|it| it.stream.or(it.thread));
                let is_placed = streams.placed.contains(id);
                let overlapping = (first, None);
                let own = if is_placed { (entry.t0, stream()) } else { overlapping };
                batches.insert(id, [own, overlapping]);
            }
        }
        Self(batches)
    }

    pub(crate) fn of(&self, entry: EntryId) -> Batch {
        self.0.get(entry).unwrap_or_default()[0]
    }

    /// Its batch if streams are left aside, for a value that has no say in which stream is which.
    pub(crate) fn overlapping(&self, entry: EntryId) -> Batch {
        self.0.get(entry).unwrap_or_default()[1]
    }
}

/// Leaves out the wrong values of one name that another entry of the batch accounts for. Each is an
/// entry with the trace's value and the ledger's.
pub(crate) fn forgive_exchanges<T: Item + Eq + Hash>(
    wrong: &mut List<(EntryId, T, T)>,
    batch: impl Fn(EntryId) -> Batch,
) {
    let mut by_batch: List<_> = take(wrong).iter().map(|it| (batch(it.0), it)).collect();
    by_batch.sort_by_key(|it| it.0);
    let (mut ahead, mut current) = (by_batch.iter().peekable(), None);
    let mut spare: HashMap<T, usize> = HashMap::default();
    for (batch, own @ (_, _, expected)) in &by_batch {
        if current.replace(batch) != Some(batch) {
            spare = HashMap::default();
            while let Some((_, (_, actual, _))) = ahead.next_if(|other| other.0 == batch) {
                *spare.entry(actual).or_default() += 1;
            }
        }
        match spare.get_mut(&expected).filter(|count| **count > 0) {
            Some(count) => *count -= 1,
            None => _ = wrong.push(own),
        }
    }
    wrong.sort_by_key(|it| it.0);
}

/// The trace's number for each of the ledger's devices, where the two count differently: the one
/// that most of its work has, and that no other device has more claim to.
pub(crate) fn device_numbers(
    subject: &Subject<'_>,
    aligned: &Aligned,
    streams: &Streams,
) -> HashMap<u32, u64> {
    let (truth, mut votes) = (subject.truth, IndexMap::<(u32, u64), usize>::default());
    for (id, seen) in streams.placed.iter() {
        let own = truth.launch_of(&truth.entries.get(id)).and_then(|launch| launch.device);
        let other = || subject.process.work.get(aligned.groups.get(seen).id)?.device;
        if let Some(pair) = own.and_then(|own| Some((own, other()?))) {
            *votes.entry(pair).or_default() += 1;
        }
    }
    votes.sort_by_cached_key(|&pair, &count| (Reverse(count), pair));
    let mut numbers: HashMap<u32, u64> = HashMap::default();
    for (own, other) in votes.into_keys() {
        if !numbers.values().any(|&taken| taken == other) {
            numbers.entry(own).or_insert(other);
        }
    }
    numbers
}
