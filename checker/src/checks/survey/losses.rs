//! Which missing events are lost, and the pattern that tells why.

use tracewitness_report::{Cause, Property, Reason};
use tracewitness_trace::collections::{HashMap, HashSet, IdVec, id_vec};
use tracewitness_trace::{Span, Time};

use super::FEW;
use crate::align::{Aligned, Demand, Fate, Scope};
use crate::names::{is_local_call, is_of_calls};
use crate::subject::Subject;
use crate::truth::{Entry, Lane, NameId, ThreadId};

#[derive(Default)]
pub(crate) struct Losses {
    /// How many entries are lost.
    pub(crate) count: u64,
    /// The names of which some or all may rightly be absent.
    excuses: HashMap<NameId, Reason>,
    /// The calls of which the output has none.
    never_recorded: HashSet<NameId>,
    /// One cause for all that is lost within a span of time.
    window: Option<(Span, Cause)>,
    thread_found: IdVec<ThreadId, bool>,
    any_thread_found: bool,
}

/// The lost entries of the names that the output has. Calls that are never recorded say nothing
/// about when the others were lost.
#[derive(Clone, Copy)]
struct Partly {
    span: Span,
    earliest_end: Time,
    /// Some lie in a lane of which others were found.
    among_found: bool,
}

impl Losses {
    pub(crate) fn new(subject: &Subject<'_>, scope: &Scope, aligned: &Aligned) -> Self {
        let (truth, matching, mut losses) = (subject.truth, &aligned.matching, Self::default());
        let mut partly = None::<Partly>;
        for (name, lanes) in truth.lanes_by_name.iter_enumerated() {
            let lacks = |&lane: &_| {
                matching.count_in(lane, Fate::Missing) > 0 && scope.demands[lane] == Demand::All
            };
            if !lanes.iter().any(lacks) {
                continue;
            }
            let is_never_recorded = !scope.present[name]
                && is_of_calls(truth.layer(name))
                && matching.count_among(lanes, &Fate::PAIRED) == 0;
            if is_never_recorded && is_local_call(truth.name(name)) {
                losses.excuses.insert(name, Reason::LocalCall);
                continue;
            }
            losses.never_recorded.extend(is_never_recorded.then_some(name));
            aligned.lacking((truth, scope), name).for_each(|lacking| {
                let entry = lacking.entry;
                if let Some(reason) = untraced_stand_in(subject, scope, &entry) {
                    losses.excuses.insert(name, reason);
                    return;
                }
                losses.count += 1;
                if !is_never_recorded {
                    let first = Partly {
                        span: entry.bracket(),
                        earliest_end: entry.t1,
                        among_found: false,
                    };
                    let partly = partly.get_or_insert(first);
                    partly.span = (partly.span.0.min(entry.t0), partly.span.1.max(entry.t1));
                    partly.earliest_end = partly.earliest_end.min(entry.t1);
                    partly.among_found = partly.among_found
                        || matching.count_among(&[entry.lane], &Fate::PAIRED) > 0;
                }
            });
        }
        if !subject.loss.covers(losses.count) {
            losses.find_pattern(subject, aligned, partly);
        }
        losses
    }

    fn find_pattern(&mut self, subject: &Subject<'_>, aligned: &Aligned, partly: Option<Partly>) {
        let truth = subject.truth;
        let lanes_found = || {
            truth
                .lanes
                .ids()
                .filter(|&lane| aligned.matching.count_among(&[lane], &Fate::PAIRED) > 0)
        };
        let found = || {
            let all = lanes_found().flat_map(|lane| aligned.lane(truth, lane));
            all.filter_map(|it| it.partner.map(|_| it.entry))
        };
        self.thread_found = id_vec![false; truth.threads.count()];
        for thread in lanes_found().filter_map(|lane| truth.lanes[lane].thread) {
            (self.thread_found[thread], self.any_thread_found) = (true, true);
        }
        let window = |Partly { span: (first, last), earliest_end, among_found }| {
            if self.count > 1 && found().all(|entry| entry.t1 < earliest_end) {
                let end = found().map(|entry| entry.t1).max()?;
                return Some(((end, Time::MAX), Cause::StopsEarly));
            }
            let is_gap = self.count > 2 * FEW
                && among_found
                && !found().any(|entry| first <= entry.t0 && entry.t1 <= last);
            let before = || found().map(|entry| entry.t0).filter(|&t0| t0 <= first).max();
            let after = || found().map(|entry| entry.t1).filter(|&t1| t1 >= last).min();
            let span = || (before().unwrap_or(Time::MIN), after().unwrap_or(Time::MAX));
            is_gap.then(|| (span(), Cause::Gap))
        };
        self.window = if subject.reading.trace.overflowed {
            Some(((Time::MIN, Time::MAX), Cause::BufferFull))
        } else {
            partly.and_then(window)
        };
        // A call that was made only within that span was lost with the rest.
        if let Some(((from, to), _)) = self.window {
            let is_outside = |(_, entry): (_, Entry)| !(from..=to).contains(&entry.t1);
            self.never_recorded.retain(|&name| truth.named(name).any(is_outside));
        }
    }

    /// Why some or all of a name's events may rightly be absent.
    pub(crate) fn excuse(&self, name: NameId) -> Option<Reason> {
        self.excuses.get(&name).cloned()
    }

    /// Whether an entry that has no partner may rightly be absent.
    #[inline]
    pub(crate) fn is_excused(&self, subject: &Subject<'_>, scope: &Scope, entry: &Entry) -> bool {
        self.excuses.get(&subject.truth.lanes[entry.lane].name).is_some_and(|reason| {
            *reason == Reason::LocalCall || untraced_stand_in(subject, scope, entry).is_some()
        })
    }

    /// Why a lane's entries are lost. `None` if nothing but their name ties them to other losses.
    #[inline]
    pub(crate) fn shared_cause(&self, lane: Lane) -> Option<Cause> {
        let is_thread_lost =
            self.count > 1 && lane.thread.is_some_and(|thread| !self.thread_found[thread]);
        match &self.window {
            _ if self.is_never_recorded(lane.name) => {
                (is_thread_lost && self.any_thread_found).then_some(Cause::ThreadLost)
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
#[inline]
fn untraced_stand_in(subject: &Subject<'_>, scope: &Scope, entry: &Entry) -> Option<Reason> {
    let truth = subject.truth;
    let rule = subject.reading.rules.stand_ins.iter().find(|rule| {
        let bytes = || truth.arguments_of(entry)?.get(Property::Bytes);
        rule.layer == truth.layer(truth.lanes[entry.lane].name)
            && !scope.shown.contains(&rule.source_layer())
            && rule.covers(truth.name(truth.lanes[entry.lane].name), bytes())
    })?;
    Some(Reason::RecordedInLayer { layer: rule.source_layer() })
}
