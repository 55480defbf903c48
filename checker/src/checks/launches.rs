//! The properties `correlation`, `shape` and `device`, and the `duration` of a kernel that has
//! timed itself.

use std::hash::Hash;

use tracewitness_ledger::Layer;
use tracewitness_report::{Answer, Cause, Detail, Property, Reason};
use tracewitness_trace::collections::{HashMap, IndexMap};
use tracewitness_trace::{Numbering, Time};

use super::device::is_of_cuda_or_hip;
use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::placement;
use crate::align::Fate;
use crate::truth::{EntryId, NameId};

/// The entries of a name whose partners are sound in a property, as far as the trace alone shows.
fn unflawed(
    pairs: &Pairs<'_>,
    name: NameId,
    property: Property,
    faults: &mut Faults<'_>,
) -> Vec<EntryId> {
    let all = pairs.in_brackets(name).map(|(id, _)| id);
    let (flawed, sound): (Vec<_>, _) = all.partition(|&id| pairs.flaw(id) == Some(property));
    if !flawed.is_empty() {
        faults.reported_elsewhere();
    }
    sound
}

/// Entries that no stream tells apart may be paired either way. That can be allowed for only if
/// each of them has a partner.
pub(super) fn is_pairing_in_doubt(pairs: &Pairs<'_>, name: NameId) -> bool {
    pairs.subject.truth.named(name).any(|id| pairs.aligned.matching.fates[id] != Fate::Exact)
        || pairs.aligned.has_surplus(pairs.subject, pairs.scope, name)
}

/// Entries that may be paired either way: their stream, if that tells them from others, and the
/// earliest of their brackets' starts.
type Batch = (Option<u64>, Time);

/// Those that were enqueued on a stream at once are a batch; or else those whose brackets overlap.
fn batches(pairs: &Pairs<'_>, name: NameId) -> HashMap<EntryId, Batch> {
    let truth = pairs.subject.truth;
    let mut entries: Vec<EntryId> = truth.named(name).collect();
    entries.sort_by_key(|&id| truth.entries[id].t0);
    let slack = 2 * pairs.subject.reading.tolerance(truth.layer(name));
    let (mut first, mut last) = (Time::MIN, Time::MIN);
    let batch = |id: EntryId| {
        let (t0, t1) = truth.entries[id].bracket();
        first = if t0 - slack > last { t0 } else { first };
        last = last.max(t1);
        let stream = truth.launch_of(id).and_then(|launch| launch.stream.or(launch.thread));
        (id, if pairs.streams.placed.contains_key(&id) { (stream, t0) } else { (None, first) })
    };
    entries.into_iter().map(batch).collect()
}

/// Leaves out the wrong values that another entry of the batch accounts for. Each is an entry with
/// the trace's value and the ledger's.
fn forgive_exchanges<T: Copy + Eq + Hash>(
    pairs: &Pairs<'_>,
    name: NameId,
    wrong: &mut Vec<(EntryId, T, T)>,
) {
    if wrong.is_empty() {
        return;
    }
    let (batches, mut spare) = (batches(pairs, name), HashMap::<(Batch, T), usize>::default());
    wrong.iter().for_each(|(id, actual, _)| *spare.entry((batches[id], *actual)).or_default() += 1);
    wrong.retain(|(id, _, expected)| {
        let left = spare.get_mut(&(batches[id], *expected)).filter(|count| **count > 0);
        left.map(|count| *count -= 1).is_none()
    });
}

/// Whether a call of CUDA or HIP is not of the kind that launches a layer's work.
fn is_other_kind(layer: Layer, call: &str) -> bool {
    let word = if layer == Layer::Kernel { "Launch" } else { "Memcpy" };
    is_of_cuda_or_hip(call) && !call.contains(word) && !call.contains("GraphLaunch")
}

pub(super) fn correlation(pairs: &Pairs<'_>, name: NameId, property: Property) -> Outcome {
    let (subject, mut faults, mut gap) = (pairs.subject, Faults::new(pairs, name), None);
    let (layer, shift) = (subject.truth.layer(name), &pairs.aligned.shift);
    if pairs.aligned.has_surplus(subject, pairs.scope, name) {
        return Outcome::skipped(Reason::OrderUnknown);
    }
    // What the ledger has was launched while the profiler collected.
    let is_owed = subject.reading.profiler.device_limits().traces_every_launch
        && !subject.process.runtime_calls.is_empty()
        && subject.loss.is_nothing();
    let batches = batches(pairs, name);
    for id in unflawed(pairs, name, property, &mut faults) {
        let Some(call) = pairs.own_event(id).and_then(|e| pairs.links.call(subject.process, e))
        else {
            match pairs.work(id).and_then(|work| work.correlation) {
                Some(link) if is_owed && pairs.flaw(id).is_none() => {
                    let detail = || Some(Detail::UnknownId { id: link });
                    faults.entry(Cause::NoLaunchCall, Reach::Layer, id, detail);
                }
                _ => gap = Some(Reason::NoLaunchCall),
            }
            continue;
        };
        let call_name = subject.reading.trace.name(call.label);
        let latest = call.start.saturating_add(shift.at(call.start));
        let latest = latest.saturating_add(shift.doubt(call.start));
        if latest < batches[&id].1 - subject.reading.tolerance(layer)
            || is_other_kind(layer, call_name)
        {
            let detail = || Some(Detail::OthersCall { call: call_name.into() });
            faults.entry(Cause::WrongLaunchCall, Reach::Layer, id, detail);
        }
    }
    faults.conclude(pairs.none_in_place(name).or(gap))
}

pub(super) fn shape(pairs: &Pairs<'_>, name: NameId, property: Property) -> Outcome {
    let (mut faults, mut gap, mut wrong) = (Faults::new(pairs, name), None, Vec::new());
    for id in unflawed(pairs, name, property, &mut faults) {
        let launch = pairs.subject.truth.launch_of(id).filter(|launch| launch.shape.is_some());
        match (launch, pairs.work(id).and_then(|work| work.launch)) {
            (None, _) => gap = Some(Reason::NotInLedger),
            (_, None) => gap = Some(Reason::NotInTrace),
            (Some(launch), Some(actual)) => {
                wrong.extend(launch.other_shape(actual).map(|expected| (id, actual, expected)));
            }
        }
    }
    if is_pairing_in_doubt(pairs, name) || faults.is_faulty() {
        return faults.conclude(pairs.none_in_place(name).or(gap).or(Some(Reason::OrderUnknown)));
    }
    forgive_exchanges(pairs, name, &mut wrong);
    for (id, actual, expected) in wrong {
        let detail = || Some(Detail::Shape { actual, expected: Some(expected) });
        faults.entry(Cause::WrongShape, Reach::Name, id, detail);
    }
    faults.conclude(pairs.none_in_place(name).or(gap))
}

/// The trace's number for each of the ledger's devices, where the two count differently: the one
/// that most of its work has, and that no other device has more claim to.
pub(super) fn device_numbers(pairs: &Pairs<'_>) -> HashMap<u32, u64> {
    let mut votes: IndexMap<(u32, u64), usize> = IndexMap::default();
    for &id in pairs.streams.placed.keys() {
        let own = pairs.subject.truth.launch_of(id).and_then(|launch| launch.device);
        if let Some(pair) = own.zip(pairs.work(id).and_then(|work| work.device)) {
            *votes.entry(pair).or_default() += 1;
        }
    }
    votes.sort_by_cached_key(|&pair, &count| (std::cmp::Reverse(count), pair));
    let mut numbers: HashMap<u32, u64> = HashMap::default();
    for (own, other) in votes.into_keys() {
        if !numbers.values().any(|&taken| taken == other) {
            numbers.entry(own).or_insert(other);
        }
    }
    numbers
}

pub(super) fn device(pairs: &Pairs<'_>, name: NameId, property: Property) -> Outcome {
    let (mut faults, mut gap, mut wrong) = (Faults::new(pairs, name), None, Vec::new());
    let devices = &pairs.subject.reading.trace.devices;
    for id in unflawed(pairs, name, property, &mut faults) {
        let expected = pairs.subject.truth.launch_of(id).and_then(|launch| launch.device);
        match (expected, pairs.work(id).and_then(|work| work.device)) {
            (_, None) => gap = Some(Reason::NotInTrace),
            // On a machine with one GPU, any other number would have been impossible.
            (None, _) if devices.gpus.len() == 1 => {}
            (None, _) => gap = Some(Reason::NotInLedger),
            (Some(expected), Some(actual)) if devices.numbering == Numbering::Program => {
                wrong.extend((actual != u64::from(expected)).then_some((
                    id,
                    actual,
                    expected.into(),
                )));
            }
            (Some(expected), Some(actual)) => {
                let is_wrong = pairs.streams.placed.contains_key(&id)
                    && pairs.device_numbers.get(&expected) != Some(&actual);
                wrong.extend(is_wrong.then_some((id, actual, expected.into())));
                gap = gap.or((devices.gpus.len() != 1).then_some(Reason::OtherDeviceNumbers));
            }
        }
    }
    if !wrong.is_empty() && (is_pairing_in_doubt(pairs, name) || faults.is_faulty()) {
        return faults.conclude(Some(Reason::OrderUnknown));
    }
    if devices.numbering == Numbering::Program {
        forgive_exchanges(pairs, name, &mut wrong);
    }
    for (id, actual, expected) in wrong {
        let detail = || Some(Detail::OnDevice { actual, expected: Some(expected) });
        faults.entry(Cause::OtherDevice, Reach::Layer, id, detail);
    }
    faults.conclude(pairs.none_in_place(name).or(gap))
}

/// A kernel's own reading of the device's clock bounds its length from both sides.
pub(super) fn duration(pairs: &Pairs<'_>, name: NameId, property: Property) -> Outcome {
    let (truth, mut faults) = (pairs.subject.truth, Faults::new(pairs, name));
    let length = |id: EntryId| truth.launch_of(id)?.length;
    let by_bounds = placement::duration(pairs, name, property);
    let sound = unflawed(pairs, name, property, &mut faults);
    if by_bounds.answer == Answer::Faulty
        || !faults.is_faulty() && truth.named(name).all(|id| length(id).is_none())
    {
        return by_bounds;
    }
    let lasted = |id: EntryId| {
        let event = &pairs.subject.process.events[pairs.own_event(id)?];
        Some(event.end - event.start)
    };
    let (batches, mut by_batch) = (batches(pairs, name), IndexMap::<Batch, Vec<_>>::default());
    let is_in_doubt = is_pairing_in_doubt(pairs, name) || faults.is_faulty();
    for id in sound.into_iter().filter(|_| !is_in_doubt) {
        by_batch.entry(batches[&id]).or_default().push(id);
    }
    // Within a batch they are paired in the order of their lengths.
    let mut lengths: Vec<(EntryId, Time, Time)> = Vec::new();
    for batch in by_batch.values() {
        let expected: Option<Vec<(Time, EntryId)>> =
            batch.iter().map(|&id| Some((length(id)?, id))).collect();
        let Some(mut expected) = expected else { continue };
        let mut actual: Vec<Time> = batch.iter().filter_map(|&id| lasted(id)).collect();
        expected.sort_unstable();
        actual.sort_unstable();
        lengths
            .extend(expected.into_iter().zip(actual).map(|((own, id), actual)| (id, actual, own)));
    }
    let gap = match truth.named(name).all(|id| length(id).is_some()) {
        false => Some(Reason::NoLowerBound),
        true => (lengths.len() as u64 != truth.count(name)).then_some(Reason::OrderUnknown),
    };
    lengths.sort_by_key(|&(id, ..)| id);
    for (id, actual_ns, expected_ns) in lengths {
        if let Some(tolerance_ns) = pairs.subject.reading.misfit(actual_ns, expected_ns) {
            let cause = if actual_ns < expected_ns { Cause::TooShort } else { Cause::TooLong };
            let detail = || Some(Detail::Lasts { actual_ns, expected_ns, tolerance_ns });
            faults.entry(cause, Reach::Name, id, detail);
        }
    }
    faults.conclude(pairs.none_in_place(name).or(gap))
}
