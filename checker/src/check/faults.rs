//! What the matching shows: events that are lost, invented, or wrong in thread or time.

use super::align::Aligned;
use super::drift::slack;
use super::matching::Fate;
use super::scope::Scope;
use super::tally::{Cause, Tally};
use super::{Comparison, Subject, arguments, order, unwitnessed};
use crate::collections::HashSet;
use crate::model::{Thread, Time};
use crate::profiler::OwnEvents;
use crate::report::words::duration;
use crate::report::{Kind, NotChecked};
use crate::truth::NONE;

const FEW: u64 = 2;
/// A coarse clock may give a short call no duration, but not every call when some take this long.
const LONG_CALL: Time = 100_000;

const MISSING: Cause = Cause::per_name(Kind::Missing, "missing");
const TAIL_MISSING: Cause = Cause::joint(Kind::Missing, "missing, as the trace stops early");
const GAP: Cause = Cause::joint(Kind::Missing, "missing, in one gap");
const THREAD_MISSING: Cause = Cause::joint(Kind::Missing, "missing, with all of their thread");
const SURPLUS: Cause = Cause::per_name(Kind::Surplus, "");
const FOREIGN: Cause = Cause::joint(Kind::WrongProcess, "are another rank's");
const OTHER_THREAD: Cause = Cause::joint(Kind::WrongThread, "on the wrong thread");
const IMPOSSIBLE: Cause = Cause::per_name(Kind::Time, "with an impossible time");
const COLLAPSED: Cause = Cause::joint(Kind::Time, "have no duration");
const NEVER_ENDS: Cause = Cause::per_name(Kind::Malformed, "without an end");

pub(super) fn report(
    subject: &Subject<'_>,
    scope: &Scope,
    aligned: &Aligned,
    result: &mut Comparison,
) {
    let mut faults = Faults { subject, scope, aligned, tally: Tally::new(subject, aligned) };
    let swapped = order::swapped(subject, aligned, &mut faults.tally);
    let sound = faults.pairs(&swapped, result);
    faults.collapsed(&sound);
    faults.missing(result);
    if subject.truth.facts.is_whole() {
        faults.surplus();
        result.findings.extend(unwitnessed::left_open(subject, scope));
    }
    result.findings.extend(unwitnessed::backwards(subject, scope));
    // When times are widely wrong, events fall into brackets by chance and such pairs prove nothing.
    let displaced =
        aligned.matching.fates.iter().filter(|&&fate| fate == Fate::Displaced).count() as u64;
    if displaced <= FEW || 10 * displaced <= result.compared {
        order::check(subject, aligned, &sound, &mut faults.tally);
        let unchecked = arguments::check(subject, aligned, &mut faults.tally);
        result.not_checked.extend(unchecked);
    } else {
        result
            .not_checked
            .push(NotChecked::new("its times are too wrong to compare nesting and arguments"));
    }
    for mut finding in faults.tally.findings() {
        if let (Kind::Missing, Some(loss)) = (finding.kind, &subject.reading.trace.admitted_loss) {
            finding.message += &format!("; {loss}");
        }
        result.findings.push(finding);
    }
}

struct Faults<'a> {
    subject: &'a Subject<'a>,
    scope: &'a Scope,
    aligned: &'a Aligned,
    tally: Tally<'a>,
}

impl Faults<'_> {
    /// Checks each pair's thread and times. Gives, for each entry, whether both are right.
    fn pairs(&mut self, swapped: &HashSet<usize>, result: &mut Comparison) -> Vec<bool> {
        let Subject { truth, process, reading, .. } = *self.subject;
        let mut sound = vec![false; truth.entries.len()];
        for (lane, id) in truth.lanes.iter().zip(0..) {
            let tolerance = reading.profiler.tolerance(truth.name(lane.name).0);
            for index in truth.range(id) {
                let Some(seen) =
                    self.aligned.groups.seen.get(self.aligned.matching.partners[index] as usize)
                else {
                    continue;
                };
                result.compared += 1;
                let (entry, event) = (&truth.entries[index], &process.events[seen.event as usize]);
                let least = entry.min
                    - tolerance
                    - if self.aligned.drifting { slack(entry.min) } else { 0 };
                let lasted = event.end - event.start;
                let fate = self.aligned.matching.fates[index];
                let overreach = (lane.encloses && fate == Fate::Exact)
                    .then(|| self.overreach(index, seen.span(), tolerance))
                    .flatten();
                let (cause, detail): (Cause, &dyn Fn() -> String) = match fate {
                    Fate::Exact if event.open && lane.encloses && overreach.is_none() => continue,
                    _ if event.open && self.subject.excusable == u64::MAX => {
                        result.excused += 1;
                        continue;
                    }
                    _ if event.open && (!lane.encloses || fate == Fate::Exact) => {
                        (NEVER_ENDS, &String::new)
                    }
                    _ if swapped.contains(&index) => continue,
                    Fate::OtherThread => (OTHER_THREAD, &|| match process.threads[event.thread] {
                        Thread::Id(tid) => format!("is on thread {tid}"),
                        Thread::Anonymous(number) => format!("is on the trace's thread {number}"),
                    }),
                    _ if lasted < 0 => {
                        (IMPOSSIBLE, &|| format!("ends {} before it starts", duration(-lasted)))
                    }
                    Fate::Displaced => (IMPOSSIBLE, &|| {
                        displacement((entry.t0, entry.t1), seen.span(), lane.encloses)
                    }),
                    _ if overreach.is_some() => (IMPOSSIBLE, &|| overreach.into_iter().collect()),
                    _ if lasted == 0 && self.scope.marks.contains(&event.label) => continue,
                    _ if lasted < least => (IMPOSSIBLE, &|| {
                        let (lasted, short) = (duration(lasted), duration(entry.min - lasted));
                        format!("lasts {lasted}, which is {short} less than the work inside it")
                    }),
                    _ => {
                        sound[index] = true;
                        continue;
                    }
                };
                self.tally.entry(cause, index, detail);
            }
        }
        sound
    }

    /// A runtime may end a share late, but one event cannot cover two of a thread's shares. Gives
    /// what is wrong, unless the loss of the neighbour's event explains it.
    fn overreach(&self, index: usize, span: super::Span, tolerance: Time) -> Option<&'static str> {
        let entries = &self.subject.truth.entries;
        let own = entries[index];
        let neighbour = |at: usize| {
            let entry = entries.get(at).filter(|entry| entry.lane == own.lane)?;
            (self.aligned.matching.partners[at] != NONE).then_some(entry)
        };
        let before = neighbour(index.wrapping_sub(1)).filter(|before| before.t1 <= own.t0);
        let after = neighbour(index + 1).filter(|after| own.t1 <= after.t0);
        // The neighbour's near edge would be too fine a test for a fitted clock.
        if after.is_some_and(|after| span.1 > after.t1 + tolerance) {
            Some("outlasts the thread's next one")
        } else if before.is_some_and(|before| span.0 < before.t0 - tolerance) {
            Some("starts before the thread's previous one")
        } else {
            None
        }
    }

    /// A call has no least duration, so one without any fits its bracket. A whole layer of them is
    /// a profiler that has lost the ends.
    fn collapsed(&mut self, sound: &[bool]) {
        let Subject { truth, process, .. } = *self.subject;
        let (seen, partners) = (&self.aligned.groups.seen, &self.aligned.matching.partners);
        let event = |entry: usize| {
            Some(&process.events[seen.get(partners[entry] as usize)?.event as usize])
        };
        for &(layer, _) in &truth.facts.layers {
            let lanes = truth.lanes.iter().zip(0..);
            let lanes = lanes.filter(|(lane, _)| !lane.instant && truth.name(lane.name).0 == layer);
            let pairs =
                lanes.flat_map(|(_, id)| truth.range(id)).filter_map(|i| Some((i, event(i)?)));
            let pairs = pairs.filter(|(_, event)| !self.scope.marks.contains(&event.label));
            let is_long =
                |index: usize| truth.entries[index].t1 - truth.entries[index].t0 > LONG_CALL;
            if pairs.clone().all(|(index, event)| sound[index] && event.start == event.end)
                && pairs.clone().count() as u64 > FEW
                && pairs.clone().any(|(index, _)| is_long(index))
            {
                pairs.for_each(|(index, _)| self.tally.entry(COLLAPSED, index, String::new));
            }
        }
    }

    fn missing(&mut self, result: &mut Comparison) {
        let Subject { truth, reading, excusable, .. } = *self.subject;
        let fates = &self.aligned.matching.fates;
        let missing = || (0..fates.len()).filter(|&index| fates[index] == Fate::Missing);
        let count = missing().count() as u64;
        if count <= excusable {
            result.excused += count;
            if self.subject.with_timelines {
                let mut lost = Tally::new(self.subject, self.aligned);
                missing().for_each(|index| lost.entry(TAIL_MISSING, index, String::new));
                result.excused_timeline = lost.findings().next().and_then(|f| f.timeline);
            }
            return;
        }
        let found =
            || (0..fates.len()).filter(|&index| self.aligned.matching.partners[index] != NONE);
        let (mut last_found, mut thread_found) = (i64::MIN, vec![false; truth.threads.len()]);
        let mut lane_found = vec![false; truth.lanes.len()];
        for index in found() {
            lane_found[truth.entries[index].lane as usize] = true;
            last_found = last_found.max(truth.entries[index].t1);
            if let Some(seen) = thread_found.get_mut(truth.lane_of(index).thread as usize) {
                *seen = true;
            }
        }
        let stops = count > 1
            && last_found > i64::MIN
            && missing().all(|index| truth.entries[index].t1 > last_found);
        let starts = missing().map(|index| truth.entries[index].t0).min().unwrap_or_default();
        let ends = missing().map(|index| truth.entries[index].t1).max().unwrap_or_default();
        let between =
            |index: usize| starts < truth.entries[index].t0 && truth.entries[index].t1 < ends;
        // Names of which nothing is left were more likely never recorded.
        let partly_found = |index: usize| lane_found[truth.entries[index].lane as usize];
        let one_gap = count > 2 * FEW && !found().any(between) && missing().any(partly_found);
        for index in missing() {
            let cause = match thread_found.get(truth.lane_of(index).thread as usize) {
                _ if stops || reading.trace.admitted_loss.is_some() => TAIL_MISSING,
                Some(false) if count > 1 => THREAD_MISSING,
                _ if one_gap => GAP,
                _ => MISSING,
            };
            self.tally.entry(cause, index, String::new);
        }
    }

    fn surplus(&mut self) {
        let Subject { truth, process, is_foreign, excusable, .. } = *self.subject;
        let (groups, matching) = (&self.aligned.groups, &self.aligned.matching);
        for (&(name, thread), group) in groups.keys.iter().zip(0..) {
            let mut left = groups.range(group).filter(|&index| !matching.taken[index]).peekable();
            if left.peek().is_none() || self.scope.own_events[name as usize] == OwnEvents::Any {
                continue;
            }
            let tid = match (thread != NONE).then(|| process.threads[thread]) {
                Some(Thread::Id(tid)) => Some(tid),
                _ => None,
            };
            let foreign =
                tid.is_some_and(|tid| truth.threads.find(&tid).is_none() && is_foreign(tid));
            for index in left {
                let seen = groups.seen[index];
                if excusable == u64::MAX && process.events[seen.event as usize].open {
                    continue;
                }
                let duplicate = matching.is_duplicate(groups, index);
                if !duplicate && self.scope.is_the_runtimes_own(truth, name, seen.span()) {
                    continue;
                }
                let what = if duplicate { "a duplicate" } else { "one" };
                let when = self.tally.when(seen.start);
                self.tally.stranger(if foreign { FOREIGN } else { SURPLUS }, index, tid, || {
                    format!("{what} {when}")
                });
            }
        }
    }
}

fn displacement((t0, t1): super::Span, (start, end): super::Span, encloses: bool) -> String {
    match (encloses, start < t0) {
        (false, true) => format!("starts {} before the call was made", duration(t0 - start)),
        (false, false) => format!("ends {} after the call returned", duration(end - t1)),
        (true, true) => format!("ends {} before the work did", duration(t1 - end)),
        (true, false) => format!("starts {} after the work did", duration(start - t0)),
    }
}
