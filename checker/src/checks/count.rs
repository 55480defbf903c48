//! The property `count`: no event is lost, and none is invented.

use tracewitness_profile::OwnEvents;
use tracewitness_report::timeline::Timeline;
use tracewitness_report::{Cause, Detail, Property, Reason};
use tracewitness_trace::Track;

use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use super::survey::Placement;
use super::tally::Tally;
use crate::align::{Demand, Fate, Ground, Matched};
use crate::names::{DIRECTIONS, has_standard_names, is_local_call};
use crate::truth::{LaneId, NameId};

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

fn lost<'a>(pairs: &'a Pairs<'_>, name: NameId) -> impl Iterator<Item = Matched> + 'a {
    let Pairs { subject, scope, aligned, losses, .. } = pairs;
    let lacking = aligned.lacking((subject.truth, scope), name).take_while(|_| losses.count > 0);
    lacking.filter(|lacking| !losses.is_excused(subject, scope, &lacking.entry))
}

fn missing(pairs: &Pairs<'_>, name: NameId, faults: &mut Faults<'_>) {
    if pairs.subject.loss.covers(pairs.losses.count) {
        return lost(pairs, name).take(1).for_each(|_| faults.reported_elsewhere());
    }
    let own_cause =
        if pairs.losses.is_never_recorded(name) { Cause::NeverRecorded } else { Cause::Lost };
    lost(pairs, name).for_each(|Matched { id, entry, .. }| {
        match pairs.losses.shared_cause(pairs.subject.truth.lanes[entry.lane]) {
            Some(cause) => faults.entry(cause, Reach::Layer, (id, &entry), || None),
            None => faults.entry(own_cause.clone(), Reach::Name, (id, &entry), || None),
        }
    });
}

/// Events that were found under another name.
fn substituted(pairs: &Pairs<'_>, name: NameId, faults: &mut Faults<'_>) {
    let Pairs { subject, aligned, .. } = *pairs;
    if aligned.substitutes.is_empty() {
        return;
    }
    for Matched { id, entry, partner, .. } in aligned.with_fate(subject.truth, name, &Fate::PAIRED)
    {
        let Some(seen) = partner.map(|seen| aligned.groups.get(seen)) else { continue };
        let actual = || subject.reading.trace.name(seen.event.label).to_owned();
        let cause = match aligned.substitutes.get(seen.id) {
            None | Some((_, Ground::Declared)) => continue,
            Some((_, Ground::Direction(direction))) => {
                Cause::WrongDirection { actual: DIRECTIONS[direction].into() }
            }
            Some((_, Ground::Guessed)) if has_standard_names(subject.truth.layer(name)) => {
                Cause::Misnamed { actual: actual() }
            }
            Some((_, Ground::Guessed)) => Cause::OtherName { actual: actual() },
        };
        let reach =
            if matches!(cause, Cause::WrongDirection { .. }) { Reach::Layer } else { Reach::Name };
        faults.entry(cause, reach, (id, &entry), || None);
    }
}

/// `true` if any event without a partner was taken for the runtime's own.
fn surplus(pairs: &Pairs<'_>, name: NameId, faults: &mut Faults<'_>) -> bool {
    let Pairs { subject, scope, aligned, .. } = *pairs;
    let (truth, groups, mut took_any_for_own) = (subject.truth, &aligned.groups, false);
    // MPI and the program's callbacks make such calls inside others, where an interposer skips them.
    let may_be_nested = subject.header.interposed && is_local_call(truth.name(name));
    for &group in &groups.by_name[name] {
        let mut left = aligned.matching.left_over(groups, group).peekable();
        if left.peek().is_none() {
            continue;
        }
        let (tracks, track) = (pairs.tracks(), groups.keys[group].1);
        let tid = track.and_then(|track| Track::tid(subject.process.tracks[track]));
        let is_foreign = |tid: u64| {
            truth.threads.find(&tid).is_none()
                && subject.parent != Some(tid)
                && (subject.is_foreign)(tid)
        };
        let (cause, reach) = match tid {
            Some(tid) if is_foreign(tid) => (Cause::ForeignEvents, Reach::Layer),
            _ => (Cause::ExtraEvents, Reach::Name),
        };
        let horizon = tracks.horizon(truth, track);
        for (id, seen, is_duplicate) in left.filter(|(_, seen, _)| seen.end <= horizon) {
            if pairs.may_have_lost_anything() && seen.event.open {
                continue;
            }
            let may_be_own = !is_duplicate || scope.own_events[name] == Some(OwnEvents::Any);
            let is_around = |&lane: &LaneId| {
                truth.lanes[lane].name != name && truth.is_within(lane, seen.span())
            };
            let is_nested = || may_be_nested && tracks.lanes(track).iter().any(is_around);
            let lanes = &tracks.by_group[group];
            if may_be_own
                && (scope.is_the_runtimes_own(truth, name, lanes, seen.span()) || is_nested())
            {
                took_any_for_own = true;
                continue;
            }
            let detail = || is_duplicate.then_some(Detail::Duplicate);
            faults.event(cause.clone(), reach, (id, &seen), tid, detail);
        }
    }
    took_any_for_own
}

/// How many events the file's damage took, and their picture.
pub(super) fn taken_by_damage(pairs: &Pairs<'_>) -> (u64, Option<Box<Timeline>>) {
    let cut_off =
        pairs.placements.lanes.iter().map(|lane| lane.count(Placement::CutOff) as u64).sum();
    if !pairs.subject.loss.covers(pairs.losses.count) {
        return (cut_off, None);
    }
    let mut tally = Tally::new(pairs);
    for name in pairs.subject.truth.names.ids().take_while(|_| pairs.subject.with_timelines) {
        let mut faults = Faults::new(pairs, name);
        for Matched { id, entry, .. } in lost(pairs, name) {
            faults.entry(Cause::Lost, Reach::Layer, (id, &entry), || None);
        }
        tally.add(faults.conclude(None).faults);
    }
    (
        cut_off + pairs.losses.count,
        tally.findings().into_iter().next().and_then(|finding| finding.timeline),
    )
}
