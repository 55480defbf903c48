//! Which missing events are lost, and the pattern that tells why.

use tracewitness_report::{Cause, Reason};
use tracewitness_trace::collections::{HashMap, HashSet, IdVec, id_vec};
use tracewitness_trace::{Span, Time};

use super::FEW;
use crate::align::{Aligned, Fate, Scope};
use crate::names::{is_local_call, is_of_calls};
use crate::subject::Subject;
use crate::truth::{EntryId, LaneId, NameId, ThreadId};

#[derive(Default)]
pub(crate) struct Losses {
    /// How many entries are lost.
    pub(crate) count: u64,
    /// The names of which some or all may rightly be absent.
    excuses: HashMap<NameId, Reason>,
    /// Single entries that may rightly be absent.
    excused: HashSet<EntryId>,
    /// The calls of which the output has none.
    never_recorded: HashSet<NameId>,
    /// One cause for all that is lost within a span of time.
    window: Option<(Span, Cause)>,
    thread_found: IdVec<ThreadId, bool>,
}

impl Losses {
    pub(crate) fn new(subject: &Subject<'_>, scope: &Scope, aligned: &Aligned) -> Self {
        let (truth, mut losses) = (subject.truth, Self::default());
        if aligned.matching.count(Fate::Missing) == 0 {
            return losses;
        }
        let mut lost = Vec::new();
        for name in truth.names.ids() {
            let lacks = |&id: &EntryId| aligned.matching.lacks(scope, truth.entries[id].lane, id);
            let lacking = truth.named(name).filter(lacks);
            if lacking.clone().next().is_none() {
                continue;
            }
            if !scope.present[name]
                && is_of_calls(truth.layer(name))
                && truth.named(name).all(|id| aligned.seen(id).is_none())
            {
                if is_local_call(truth.name(name)) {
                    losses.excuses.insert(name, Reason::LocalCall);
                    losses.excused.extend(lacking);
                    continue;
                }
                losses.never_recorded.insert(name);
            }
            for id in lacking {
                match untraced_stand_in(subject, scope, id) {
                    Some(reason) => {
                        losses.excuses.insert(name, reason);
                        losses.excused.insert(id);
                    }
                    None => lost.push(id),
                }
            }
        }
        losses.count = lost.len() as u64;
        if !subject.loss.covers(losses.count) {
            losses.find_pattern(subject, aligned, &lost);
        }
        losses
    }

    fn find_pattern(&mut self, subject: &Subject<'_>, aligned: &Aligned, lost: &[EntryId]) {
        let truth = subject.truth;
        let found = || {
            truth
                .entries
                .iter_enumerated()
                .filter(|(id, _)| aligned.seen(*id).is_some())
                .map(|(_, entry)| entry)
        };
        self.thread_found = id_vec![false; truth.threads.count()];
        let mut lane_found: IdVec<LaneId, bool> = id_vec![false; truth.lanes.count()];
        for entry in found() {
            lane_found[entry.lane] = true;
            truth.lanes[entry.lane]
                .thread
                .into_iter()
                .for_each(|thread| self.thread_found[thread] = true);
        }
        // Calls that are never recorded say nothing about when the others were lost.
        let partly =
            lost.iter().filter(|&&id| !self.never_recorded.contains(&truth.lane_of(id).name));
        let partly = partly.map(|&id| truth.entries[id]);
        let last_found = found().map(|entry| entry.t1).max();
        self.window = if subject.reading.trace.overflowed {
            Some(((Time::MIN, Time::MAX), Cause::BufferFull))
        } else if let Some((first, last)) =
            partly.clone().map(|e| e.bracket()).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        {
            let is_tail = last_found
                .filter(|&end| lost.len() > 1 && partly.clone().all(|entry| entry.t1 > end));
            let is_gap = lost.len() as u64 > 2 * FEW
                && partly.clone().any(|entry| lane_found[entry.lane])
                && !found().any(|entry| first <= entry.t0 && entry.t1 <= last);
            let before = || {
                found().map(|entry| entry.t0).filter(|&t0| t0 <= first).max().unwrap_or(Time::MIN)
            };
            let after = || {
                found().map(|entry| entry.t1).filter(|&t1| t1 >= last).min().unwrap_or(Time::MAX)
            };
            let gap = || is_gap.then(|| ((before(), after()), Cause::Gap));
            is_tail.map(|end| ((end, Time::MAX), Cause::StopsEarly)).or_else(gap)
        } else {
            None
        };
        // A call that was made only within that span was lost with the rest.
        if let Some(((from, to), _)) = self.window {
            let is_outside = |id: EntryId| !(from..=to).contains(&truth.entries[id].t1);
            self.never_recorded.retain(|&name| truth.named(name).any(is_outside));
        }
    }

    /// Why some or all of a name's events may rightly be absent.
    pub(crate) fn excuse(&self, name: NameId) -> Option<Reason> {
        self.excuses.get(&name).cloned()
    }

    pub(crate) fn is_excused(&self, entry: EntryId) -> bool {
        self.excused.contains(&entry)
    }

    /// Why an entry is lost. `None` if nothing but its own name ties it to other losses.
    pub(crate) fn shared_cause(&self, subject: &Subject<'_>, entry: EntryId) -> Option<Cause> {
        let lane = subject.truth.lane_of(entry);
        let others_found = || self.thread_found.iter().any(|&found| found);
        let is_thread_lost =
            self.count > 1 && lane.thread.is_some_and(|thread| !self.thread_found[thread]);
        match &self.window {
            _ if self.is_never_recorded(lane.name) => {
                (is_thread_lost && others_found()).then_some(Cause::ThreadLost)
            }
            Some((_, cause)) if *cause != Cause::Gap => Some(cause.clone()),
            _ if is_thread_lost => Some(Cause::ThreadLost),
            window => window.as_ref().map(|(_, cause)| cause.clone()),
        }
    }

    pub(crate) fn is_never_recorded(&self, name: NameId) -> bool {
        self.never_recorded.contains(&name)
    }
}

/// An entry for which events of another layer would stand is not lost if that layer is not traced.
fn untraced_stand_in(subject: &Subject<'_>, scope: &Scope, entry: EntryId) -> Option<Reason> {
    let (layer, name) = subject.truth.name(subject.truth.lane_of(entry).name);
    let bytes = subject.truth.arguments_of(entry).and_then(|arguments| arguments.bytes);
    let mut rules =
        subject.reading.rules.stand_ins.iter().filter(|rule| rule.covers((layer, name), bytes));
    let rule = rules.find(|rule| !scope.shown.contains(&rule.source_layer()))?;
    Some(Reason::RecordedInLayer { layer: rule.source_layer() })
}
