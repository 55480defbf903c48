//! The properties `correlation`, `shape` and `device`, and the `duration` of a kernel that has
//! timed itself.

use tracewitness_ledger::Layer;
use tracewitness_report::{Answer, Cause, Detail, Property, Reason};
use tracewitness_trace::collections::List;
use tracewitness_trace::{Numbering, Time};

use super::device::is_of_cuda_or_hip;
use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::placement;
use super::survey::{Batch, forgive_exchanges};
use crate::align::Fate;
use crate::truth::{Entry, EntryId, NameId};

/// The entries of a name whose partners are sound in a property, as far as the trace alone shows.
fn unflawed<'a>(
    pairs: &'a Pairs<'_>,
    name: NameId,
    property: Property,
    faults: &mut Faults<'_>,
) -> impl Iterator<Item = (EntryId, Entry)> + use<'a> {
    let all = pairs.aligned.with_fate(pairs.subject.truth, name, &Fate::IN_BRACKET);
    let is_flawed = move |id: EntryId| pairs.flaw(id) == Some(property);
    if !pairs.flaws.is_empty() && all.clone().any(|it| is_flawed(it.id)) {
        faults.reported_elsewhere();
    }
    all.map(|it| (it.id, it.entry)).filter(move |(id, _)| !is_flawed(*id))
}

/// Entries that no stream tells apart may be paired either way. That can be allowed for only if
/// each of them has a partner.
pub(super) fn is_pairing_in_doubt(pairs: &Pairs<'_>, name: NameId) -> bool {
    pairs.count(name, &[Fate::Exact]) != pairs.subject.truth.count(name) || pairs.has_surplus[name]
}

/// Whether a call of CUDA or HIP is not of the kind that launches a layer's work.
fn is_other_kind(layer: Layer, call: &str) -> bool {
    let word = if layer == Layer::Kernel { "Launch" } else { "Memcpy" };
    is_of_cuda_or_hip(call) && !call.contains(word) && !call.contains("GraphLaunch")
}

pub(super) fn correlation(pairs: &Pairs<'_>, name: NameId, property: Property) -> Outcome {
    let (subject, mut faults, mut gap) = (pairs.subject, Faults::new(pairs, name), None);
    let (layer, shift) = (subject.truth.layer(name), &pairs.aligned.shift);
    if pairs.has_surplus[name] {
        return Outcome::skipped(Reason::OrderUnknown);
    }
    // What the ledger has was launched while the profiler collected.
    let is_owed = subject.reading.profiler.device_limits().traces_every_launch
        && !subject.process.runtime_calls.is_empty()
        && subject.loss.is_nothing();
    for (id, entry) in unflawed(pairs, name, property, &mut faults) {
        let work = pairs.work(id).unwrap_or_default();
        let Some(call) = pairs.links.call(&work) else {
            match work.correlation {
                Some(link) if is_owed && pairs.flaw(id).is_none() => {
                    let detail = || Some(Detail::UnknownId { id: link });
                    faults.entry(Cause::NoLaunchCall, Reach::Layer, (id, &entry), detail);
                }
                _ => gap = Some(Reason::NoLaunchCall),
            }
            continue;
        };
        let call_name = subject.reading.trace.name(call.label);
        let latest = call.start.saturating_add(shift.at(call.start));
        let latest = latest.saturating_add(shift.doubt(call.start));
        if latest < pairs.batches().of(id).0 - subject.reading.tolerance(layer)
            || is_other_kind(layer, call_name)
        {
            let detail = || Some(Detail::OthersCall { call: call_name.into() });
            faults.entry(Cause::WrongLaunchCall, Reach::Layer, (id, &entry), detail);
        }
    }
    faults.conclude(pairs.none_in_place(name).or(gap))
}

pub(super) fn shape(pairs: &Pairs<'_>, name: NameId, property: Property) -> Outcome {
    let (mut faults, mut gap, mut wrong) = (Faults::new(pairs, name), None, List::default());
    for (id, entry) in unflawed(pairs, name, property, &mut faults) {
        let launch = pairs.subject.truth.launch_of(&entry).filter(|launch| launch.shape.is_some());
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
    forgive_exchanges(&mut wrong, |id| pairs.batches().of(id));
    for (id, actual, expected) in &wrong {
        let detail = || Some(Detail::Shape { actual, expected: Some(expected) });
        faults.entry(
            Cause::WrongShape,
            Reach::Name,
            (id, &pairs.subject.truth.entries.get(id)),
            detail,
        );
    }
    faults.conclude(pairs.none_in_place(name).or(gap))
}

pub(super) fn device(pairs: &Pairs<'_>, name: NameId, property: Property) -> Outcome {
    let (mut faults, mut gap, mut wrong) = (Faults::new(pairs, name), None, List::default());
    let devices = &pairs.subject.reading.trace.devices;
    for (id, entry) in unflawed(pairs, name, property, &mut faults) {
        let expected = pairs.subject.truth.launch_of(&entry).and_then(|launch| launch.device);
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
                let is_wrong = pairs.streams.placed.contains(id)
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
        forgive_exchanges(&mut wrong, |id| pairs.batches().of(id));
    }
    for (id, actual, expected) in &wrong {
        let detail = || Some(Detail::OnDevice { actual, expected: Some(expected) });
        faults.entry(
            Cause::OtherDevice,
            Reach::Layer,
            (id, &pairs.subject.truth.entries.get(id)),
            detail,
        );
    }
    faults.conclude(pairs.none_in_place(name).or(gap))
}

/// A kernel's own reading of the device's clock bounds its length from both sides.
pub(super) fn duration(pairs: &Pairs<'_>, name: NameId, property: Property) -> Outcome {
    let (truth, mut faults) = (pairs.subject.truth, Faults::new(pairs, name));
    let length = |entry: &Entry| truth.launch_of(entry)?.length;
    let by_bounds = placement::duration(pairs, name, property);
    let sound = unflawed(pairs, name, property, &mut faults);
    let timed = truth.named(name).filter(|(_, entry)| length(entry).is_some()).count() as u64;
    if by_bounds.answer == Answer::Faulty || !faults.is_faulty() && timed == 0 {
        return by_bounds;
    }
    // Within a batch they are paired in the order of their lengths.
    let is_in_doubt = is_pairing_in_doubt(pairs, name) || faults.is_faulty();
    let (mut expected, mut actual) = (List::default(), List::default());
    for (id, entry) in sound.take_while(|_| !is_in_doubt) {
        let Some(event) = pairs.own_event(id).map(|seen| seen.event) else { continue };
        expected.push((pairs.batches().of(id), length(&entry), id));
        actual.push((pairs.batches().of(id), event.end - event.start));
    }
    expected.sort();
    actual.sort();
    let (mut untimed, mut paired) = (None::<Batch>, 0);
    let mut misfits: List<(EntryId, Time, Time, Time)> = List::default();
    for ((batch, length, id), (_, lasted)) in expected.iter().zip(&actual) {
        match length {
            None => untimed = Some(batch),
            Some(_) if untimed == Some(batch) => {}
            Some(length) => {
                let tolerance = pairs.subject.reading.misfit(lasted, length);
                misfits.extend(tolerance.map(|tolerance| (id, lasted, length, tolerance)));
                paired += 1;
            }
        }
    }
    misfits.sort();
    for (id, actual_ns, expected_ns, tolerance_ns) in &misfits {
        let cause = if actual_ns < expected_ns { Cause::TooShort } else { Cause::TooLong };
        let detail = || Some(Detail::Lasts { actual_ns, expected_ns, tolerance_ns });
        faults.entry(cause, Reach::Name, (id, &truth.entries.get(id)), detail);
    }
    let gap = match truth.count(name) {
        count if timed < count => Some(Reason::NoLowerBound),
        count => (paired < count).then_some(Reason::OrderUnknown),
    };
    faults.conclude(pairs.none_in_place(name).or(gap))
}
