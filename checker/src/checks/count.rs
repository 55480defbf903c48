//! The property `count`: no event is lost, and none is invented.

use tracewitness_profile::OwnEvents;
use tracewitness_report::timeline::Timeline;
use tracewitness_report::{Cause, Detail, Property, Reason};
use tracewitness_trace::{Span, Time, Track};

use super::excerpt::Culprit;
use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::survey::Placement;
use super::tally::Tally;
use crate::align::{Demand, Ground};
use crate::names::{has_standard_names, is_local_call};
use crate::truth::{EntryId, LaneId, NameId, Truth};

pub(super) fn check(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    let (truth, mut faults) = (pairs.subject.truth, Faults::new(pairs, name));
    missing(pairs, name, &mut faults);
    substituted(pairs, name, &mut faults);
    let is_whole = truth.summary.is_whole() || truth.summary.stopped().is_some();
    let took_any_for_own = is_whole && surplus(pairs, name, &mut faults);
    let optional =
        truth.lanes_by_name[name].iter().find_map(|&lane| match &pairs.scope.demands[lane] {
            Demand::Optional(reason) => Some(Reason::clone(reason)),
            _ => None,
        });
    let gap = optional
        .or_else(|| pairs.losses.excuse(name))
        .or((!is_whole).then_some(Reason::LedgerIncomplete))
        .or((pairs.scope.own_events[name] == Some(OwnEvents::Any)).then_some(Reason::SelfEmitted));
    Outcome { note: took_any_for_own.then_some(Reason::RuntimesOwn), ..faults.conclude(gap) }
}

fn lost(pairs: &Pairs<'_>, name: NameId) -> impl Iterator<Item = EntryId> {
    let truth = pairs.subject.truth;
    truth.named(name).take_while(|_| pairs.losses.count > 0).filter(|&id| {
        pairs.aligned.matching.lacks(pairs.scope, truth.entries[id].lane, id)
            && !pairs.losses.is_excused(id)
    })
}

fn missing(pairs: &Pairs<'_>, name: NameId, faults: &mut Faults<'_>) {
    let own_cause =
        if pairs.losses.is_never_recorded(name) { Cause::NeverRecorded } else { Cause::Lost };
    for id in lost(pairs, name) {
        if pairs.subject.loss.covers(pairs.losses.count) {
            return faults.reported_elsewhere();
        }
        match pairs.losses.shared_cause(pairs.subject, id) {
            Some(cause) => faults.entry(cause, Reach::Layer, id, || None),
            None => faults.entry(own_cause.clone(), Reach::Name, id, || None),
        }
    }
}

/// Events that were found under another name.
fn substituted(pairs: &Pairs<'_>, name: NameId, faults: &mut Faults<'_>) {
    let Pairs { subject, aligned, .. } = *pairs;
    for id in subject.truth.named(name).take_while(|_| !aligned.substitutes.is_empty()) {
        let Some(seen) = aligned.seen(id) else { continue };
        let actual =
            || subject.reading.trace.name(subject.process.events[seen.event].label).to_owned();
        let cause = match aligned.substitutes.get(&seen.event) {
            None | Some((_, Ground::Declared)) => continue,
            Some((_, Ground::Direction(direction))) => {
                Cause::WrongDirection { actual: (*direction).into() }
            }
            Some((_, Ground::Guessed)) if has_standard_names(subject.truth.layer(name)) => {
                Cause::Misnamed { actual: actual() }
            }
            Some((_, Ground::Guessed)) => Cause::OtherName { actual: actual() },
        };
        let reach =
            if matches!(cause, Cause::WrongDirection { .. }) { Reach::Layer } else { Reach::Name };
        faults.entry(cause, reach, id, || None);
    }
}

/// `true` if any event without a partner was taken for the runtime's own.
fn surplus(pairs: &Pairs<'_>, name: NameId, faults: &mut Faults<'_>) -> bool {
    let Pairs { subject, scope, aligned, .. } = *pairs;
    let (truth, groups, mut took_any_for_own) = (subject.truth, &aligned.groups, false);
    // MPI and the program's callbacks make such calls inside others, where an interposer skips them.
    let may_be_nested = subject.header.interposed && is_local_call(truth.name(name));
    for &group in &groups.by_name[name] {
        let mut left = groups.members(group).filter(|&id| !aligned.matching.taken[id]).peekable();
        if left.peek().is_none() {
            continue;
        }
        let is_here =
            |&lane: &LaneId| aligned.threads.group(truth.lanes[lane], groups) == Some(group);
        let lanes: Vec<LaneId> =
            truth.lanes_by_name[name].iter().copied().filter(is_here).collect();
        let tid = groups.keys[group].1.and_then(|track| Track::tid(subject.process.tracks[track]));
        let is_foreign = |tid: u64| {
            truth.threads.find(&tid).is_none()
                && subject.parent != Some(tid)
                && (subject.is_foreign)(tid)
        };
        let (cause, reach) = match tid {
            Some(tid) if is_foreign(tid) => (Cause::ForeignEvents, Reach::Layer),
            _ => (Cause::ExtraEvents, Reach::Name),
        };
        let on_its_thread = |&lane: &LaneId| {
            truth.lanes[lane].thread.and_then(|thread| aligned.threads.track(thread))
                == groups.keys[group].1
        };
        let neighbours: Vec<LaneId> = truth.lanes.ids().filter(on_its_thread).collect();
        let horizon = horizon(truth, &neighbours);
        for id in left.filter(|&id| groups.seen[id].end <= horizon) {
            let (seen, is_duplicate) = (groups.seen[id], aligned.matching.is_duplicate(groups, id));
            if pairs.may_have_lost_anything() && subject.process.events[seen.event].open {
                continue;
            }
            let may_be_own = !is_duplicate || scope.own_events[name] == Some(OwnEvents::Any);
            let is_nested =
                || may_be_nested && is_in_another(truth, name, &neighbours, seen.span());
            if may_be_own
                && (scope.is_the_runtimes_own(truth, name, &lanes, seen.span()) || is_nested())
            {
                took_any_for_own = true;
                continue;
            }
            faults.add(cause.clone(), reach, Culprit::Seen(id), tid, || {
                is_duplicate.then_some(Detail::Duplicate)
            });
        }
    }
    took_any_for_own
}

/// Whether a span lies in a bracket of one of these lanes that has another name.
fn is_in_another(truth: &Truth, name: NameId, lanes: &[LaneId], (start, end): Span) -> bool {
    lanes.iter().filter(|&&lane| truth.lanes[lane].name != name).any(|&lane| {
        let entries = &truth.entries[truth.range(lane)].raw;
        let next = entries.get(entries.partition_point(|entry| entry.t1 < end));
        next.is_some_and(|entry| entry.t0 <= start)
    })
}

/// Up to when the ledger has all events of a thread, which has these lanes. Where recording stopped,
/// a call may have been under way, so that is not the end line's time.
fn horizon(truth: &Truth, lanes: &[LaneId]) -> Time {
    if truth.summary.stopped().is_none() {
        return Time::MAX;
    }
    let lasts = lanes.iter().filter_map(|&lane| truth.entries[truth.range(lane)].raw.last());
    lasts.map(|entry| entry.t1).max().unwrap_or(Time::MIN)
}

/// How many events the file's damage took, and their picture.
pub(super) fn taken_by_damage(pairs: &Pairs<'_>) -> (u64, Option<Timeline>) {
    let cut_off =
        pairs.placements.of.iter().filter(|&&placement| placement == Placement::CutOff).count()
            as u64;
    if !pairs.subject.loss.covers(pairs.losses.count) {
        return (cut_off, None);
    }
    let mut tally = Tally::new(pairs);
    for name in pairs.subject.truth.names.ids().take_while(|_| pairs.subject.with_timelines) {
        let mut faults = Faults::new(pairs, name);
        lost(pairs, name).for_each(|id| faults.entry(Cause::Lost, Reach::Layer, id, || None));
        tally.add(faults.conclude(None).faults);
    }
    (
        cut_off + pairs.losses.count,
        tally.findings().into_iter().next().and_then(|finding| finding.timeline),
    )
}
