//! The properties `count`, `nesting` and `duration` in a profile that has calls by name, and no events.

use tracewitness_ledger::{Layer, Relation};
use tracewitness_profile::OwnEvents;
use tracewitness_report::{Answer, Cause, Finding, Reason};
use tracewitness_trace::Time;
use tracewitness_trace::collections::{IdVec, IndexMap, id_vec};

use crate::align::{Demand, Scope};
use crate::names::{has_standard_names, is_local_call, is_of_calls, may_be_cut_from};
use crate::subject::{Loss, Subject};
use crate::truth::NameId;

/// The answer for one name.
pub(super) struct Total {
    pub(super) answer: Answer,
    pub(super) finding: Option<Finding>,
    pub(super) compared: u64,
    /// Missing calls that count as damage.
    pub(super) excused: u64,
}

/// The profile's count of each of the ledger's names.
pub(super) fn by_name(subject: &Subject<'_>, scope: &Scope) -> IdVec<NameId, u64> {
    let mut counted: IdVec<NameId, u64> = id_vec![0; subject.truth.names.count()];
    for (label, count) in subject.process.occurrences() {
        scope.names[label]
            .into_iter()
            .for_each(|name| counted[name] = counted[name].saturating_add(count));
    }
    counted
}

/// Calls that the profile's tree has inside another call, in which the ledger never has them.
pub(super) fn wrongly_nested(
    subject: &Subject<'_>,
    scope: &Scope,
    name: NameId,
) -> Option<Finding> {
    let truth = subject.truth;
    let (layer, text) = truth.name(name);
    let is_comparable =
        |name: NameId| scope.own_events[name].is_none() && !has_range_of_its_name(subject, name);
    if !has_standard_names(layer) || !truth.summary.is_whole() || !is_comparable(name) {
        return None;
    }
    let mut by_caller: IndexMap<NameId, u64> = IndexMap::default();
    for &(caller, callee, count) in &subject.process.edges {
        if let Some(caller) = scope.names[caller].filter(|_| scope.names[callee] == Some(name)) {
            let sum = by_caller.entry(caller).or_default();
            *sum = sum.saturating_add(count);
        }
    }
    let is_ever_in = |caller| {
        let mut ancestors = truth.named(name).flat_map(|(id, _)| truth.ancestors(id));
        ancestors.any(|ancestor| truth.lane_of(ancestor).name == caller)
    };
    let wrong = by_caller.into_iter().filter(|&(caller, _)| {
        truth.layer(caller) == layer && is_comparable(caller) && !is_ever_in(caller)
    });
    let count = wrong.fold(0, |sum: u64, (_, count)| sum.saturating_add(count));
    let finding =
        Finding { expected: truth.count(name), ..Finding::new(Cause::WronglyNested, count) };
    (count > 0).then(|| finding.about(Some(layer), Some(text)))
}

/// A total time that the calls' brackets have no room for, or that is less than the work inside them.
pub(super) fn wrong_time(
    subject: &Subject<'_>,
    scope: &Scope,
    name: NameId,
    counted: u64,
) -> Option<Finding> {
    let (truth, (layer, text)) = (subject.truth, subject.truth.name(name));
    let is_comparable = has_standard_names(layer)
        && counted == truth.count(name)
        && scope.own_events[name].is_none()
        && !has_range_of_its_name(subject, name);
    let rows = subject.process.times.iter().filter(|(label, _)| scope.names[*label] == Some(name));
    let sum = |a: (Time, Time), b: (Time, Time)| (a.0.saturating_add(b.0), a.1.saturating_add(b.1));
    let (least, most) = rows.map(|row| row.1).reduce(sum).filter(|_| is_comparable)?;
    let bounds = truth.named(name).map(|(_, e)| (e.min, e.t1 - e.t0));
    let (work, room) = bounds.fold((0, 0), sum);
    let is_outside = subject.header.relation == Some(Relation::Outside);
    let (actual_ns, bound_ns) = match () {
        () if is_outside => (least < room).then_some((least, room))?,
        () if most > room => (most, room),
        () => (least < work).then_some((least, work))?,
    };
    let finding =
        Finding::new(Cause::WrongTotal { call: text.into(), actual_ns, bound_ns }, counted);
    Some(finding.about(Some(layer), Some(text)))
}

fn has_range_of_its_name(subject: &Subject<'_>, name: NameId) -> bool {
    let (layer, text) = subject.truth.name(name);
    layer != Layer::Marker && subject.truth.find_name(Layer::Marker, text).is_some()
}

pub(super) fn check(subject: &Subject<'_>, scope: &Scope, name: NameId, actual: u64) -> Total {
    let (truth, lanes) = (subject.truth, scope.lanes(subject.truth, name));
    let (layer, text) = truth.name(name);
    if has_range_of_its_name(subject, name) {
        let answer = Answer::Skipped(Reason::RangeOfSameName);
        return Total { answer, finding: None, compared: 0, excused: 0 };
    }
    let expected: u64 = lanes.iter().map(|&lane| truth.in_lane(lane).len() as u64).sum();
    let (difference, compared) = (expected.abs_diff(actual), expected.min(actual));
    let total = |answer, finding, excused| Total { answer, finding, compared, excused };
    let skipped = |reason| total(Answer::Skipped(reason), None, 0);
    let faulty = |cause| {
        let finding = Finding { expected, actual: Some(actual), ..Finding::new(cause, difference) };
        total(Answer::Faulty, Some(finding.about(Some(layer), Some(text))), 0)
    };
    // How many more than the ledger's the profiler may count; `None` for any number.
    let spare = match scope.own_events[name] {
        None => Some(0),
        Some(OwnEvents::First | OwnEvents::Early | OwnEvents::During(_)) => Some(1),
        Some(OwnEvents::Outside | OwnEvents::Any) => None,
    };
    let under_cut_labels = || {
        let is_cut =
            |&(label, _): &(_, u64)| may_be_cut_from(subject.reading.trace.name(label), text);
        subject
            .process
            .occurrences()
            .filter(is_cut)
            .map(|(_, count)| count)
            .fold(0, u64::saturating_add)
    };
    match &scope.demands[lanes[0]] {
        _ if actual > expected
            && truth.summary.is_whole()
            && spare.is_some_and(|spare| difference > spare) =>
        {
            faulty(Cause::ExtraEvents)
        }
        Demand::Optional(reason) => skipped(Reason::clone(reason)),
        _ if actual == 0 && is_local_call((layer, text)) => skipped(Reason::LocalCall),
        _ if actual < expected && difference <= under_cut_labels() => skipped(Reason::LabelsCut),
        _ if actual < expected && subject.loss == Loss::Unbounded => {
            total(Answer::Faulty, None, difference)
        }
        _ if actual == 0 && is_of_calls(layer) => faulty(Cause::NeverRecorded),
        _ if actual < expected => faulty(Cause::Lost),
        _ if !truth.summary.is_whole() => skipped(Reason::LedgerIncomplete),
        // One of the profiler's own events could make up for one that is lost.
        _ if spare != Some(0) => skipped(Reason::SelfEmitted),
        _ => total(Answer::Verified, None, 0),
    }
}
