//! The properties `correlation`, `shape` and `device`, and the `duration` of a kernel that has
//! timed itself.

use std::hash::Hash;

use tracewitness_ledger::Layer;
use tracewitness_report::{Answer, Cause, Detail, Property, Reason};
use tracewitness_trace::collections::{HashMap, IndexMap};
use tracewitness_trace::{Numbering, Time};

use super::device::is_plain_call;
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
fn is_pairing_in_doubt(pairs: &Pairs<'_>, name: NameId) -> bool {
    pairs.subject.truth.named(name).any(|id| pairs.aligned.matching.fates[id] != Fate::Exact)
        || pairs.aligned.has_surplus(pairs.subject, pairs.scope, name)
}

/// Leaves out the wrong values that another entry of the name accounts for, unless the entry's
/// place on its stream rules that out. Each is an entry with the trace's value and the ledger's.
fn forgive_exchanges<T: Copy + Eq + Hash>(pairs: &Pairs<'_>, wrong: &mut Vec<(EntryId, T, T)>) {
    let is_free = |id: &EntryId| !pairs.streams.placed.contains_key(id);
    let mut spare: HashMap<T, usize> = HashMap::default();
    for (_, actual, _) in wrong.iter().filter(|(id, ..)| is_free(id)) {
        *spare.entry(*actual).or_default() += 1;
    }
    wrong.retain(|(id, _, expected)| {
        let left = spare.get_mut(expected).filter(|count| **count > 0 && is_free(id));
        left.map(|count| *count -= 1).is_none()
    });
}

pub(super) fn correlation(pairs: &Pairs<'_>, name: NameId, property: Property) -> Outcome {
    let (subject, mut faults, mut gap) = (pairs.subject, Faults::new(pairs, name), None);
    let (layer, shift) = (subject.truth.layer(name), &pairs.aligned.shift);
    if pairs.aligned.has_surplus(subject, pairs.scope, name) {
        return Outcome::skipped(Reason::OrderUnknown);
    }
    for id in unflawed(pairs, name, property, &mut faults) {
        let Some(call) = pairs.own_event(id).and_then(|e| pairs.links.call(subject.process, e))
        else {
            gap = Some(Reason::NoLaunchCall);
            continue;
        };
        let call_name = subject.reading.trace.name(call.label);
        let latest = call.start.saturating_add(shift.at(call.start)) + shift.doubt(call.start);
        let is_earlier = pairs.streams.placed.contains_key(&id)
            && latest < subject.truth.entries[id].t0 - subject.reading.tolerance(layer);
        if is_earlier || layer == Layer::Kernel && is_plain_call(call_name) {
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
    forgive_exchanges(pairs, &mut wrong);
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
    forgive_exchanges(pairs, &mut wrong);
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
    let (placed, free): (Vec<EntryId>, Vec<EntryId>) =
        sound.into_iter().partition(|id| pairs.streams.placed.contains_key(id));
    let lasted = |id: EntryId| {
        pairs
            .own_event(id)
            .map(|event| &pairs.subject.process.events[event])
            .map(|e| e.end - e.start)
    };
    let mut lengths: Vec<(EntryId, Time, Time)> =
        placed.into_iter().filter_map(|id| Some((id, lasted(id)?, length(id)?))).collect();
    // Those that no stream tells apart are paired in the order of their lengths.
    let expected: Option<Vec<(Time, EntryId)>> =
        free.iter().map(|&id| Some((length(id)?, id))).collect();
    let is_in_doubt = is_pairing_in_doubt(pairs, name) || faults.is_faulty();
    if let Some(mut expected) = expected.filter(|_| !is_in_doubt) {
        let mut actual: Vec<Time> = free.iter().filter_map(|&id| lasted(id)).collect();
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
