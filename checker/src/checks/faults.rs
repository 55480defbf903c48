//! What a check answers: the faults that it found in the events of one name, or why it cannot tell.

use tracewitness_report::{Answer, Cause, Detail, Example, Reason, Severity};
use tracewitness_trace::{Span, Time};

use super::excerpt::Culprit;
use super::pairs::Pairs;
use crate::align::{Seen, SeenId};
use crate::truth::{Entry, EntryId, NameId};

pub(super) const EXAMPLES: usize = 3;
/// A timeline marks this many of a finding's events, and shows all in this many parts of the run.
pub(super) const CULPRITS: usize = 200;
const RUN_PARTS: usize = 100;

/// Whether a cause is one of a name, or one that explains all the names of a layer at once.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Name,
    Layer,
}

/// The events that share a cause.
#[derive(Clone)]
pub(super) struct Fault {
    pub(super) cause: Cause,
    pub(super) reach: Reach,
    pub(super) name: NameId,
    pub(super) count: u64,
    /// The thread id that they all share, if they do.
    pub(super) thread: Option<u64>,
    pub(super) examples: Vec<Example>,
    /// For a timeline.
    pub(super) culprits: Vec<Culprit>,
    pub(super) spread: Vec<u64>,
}

/// A check's answer for one name.
pub(super) struct Outcome {
    pub(super) answer: Answer,
    pub(super) faults: Vec<Fault>,
    /// Something about the name that was not checked, though the property was.
    pub(super) note: Option<Reason>,
}

impl Outcome {
    pub(super) fn skipped(reason: Reason) -> Self {
        Self { answer: Answer::Skipped(reason), faults: Vec::new(), note: None }
    }
}

/// Collects the faults of one name.
pub(super) struct Faults<'a> {
    pairs: &'a Pairs<'a>,
    name: NameId,
    /// The ledger's span.
    run: Span,
    faults: Vec<Fault>,
    is_faulty: bool,
}

impl<'a> Faults<'a> {
    pub(super) fn new(pairs: &'a Pairs<'a>, name: NameId) -> Self {
        let run = pairs.subject.truth.span().unwrap_or_default();
        Self { pairs, name, run, faults: Vec::new(), is_faulty: false }
    }

    /// Counts a fault of an event that the ledger has.
    #[inline]
    pub(super) fn entry(
        &mut self,
        cause: Cause,
        reach: Reach,
        (id, entry): (EntryId, &Entry),
        detail: impl FnOnce() -> Option<Detail>,
    ) {
        let truth = self.pairs.subject.truth;
        let thread = truth.lanes[entry.lane].thread.map(|thread| truth.threads[thread]);
        let ordinal = usize::from(id) - usize::from(truth.range(entry.lane).start) + 1;
        self.add(cause, reach, (Culprit::Entry(id), entry.t0, Some(ordinal)), thread, detail);
    }

    /// Counts a fault of an event that only the trace has.
    pub(super) fn event(
        &mut self,
        cause: Cause,
        reach: Reach,
        (id, seen): (SeenId, &Seen),
        thread: Option<u64>,
        detail: impl FnOnce() -> Option<Detail>,
    ) {
        self.add(cause, reach, (Culprit::Seen(id), seen.start, None), thread, detail);
    }

    #[inline]
    fn add(
        &mut self,
        cause: Cause,
        reach: Reach,
        (culprit, start, ordinal): (Culprit, Time, Option<usize>),
        thread: Option<u64>,
        detail: impl FnOnce() -> Option<Detail>,
    ) {
        let (subject, truth, name) = (self.pairs.subject, self.pairs.subject.truth, self.name);
        let index =
            self.faults.iter().position(|fault| fault.cause == cause).unwrap_or_else(|| {
                self.is_faulty |= cause.severity() == Severity::Error;
                let (examples, culprits, spread) = Default::default();
                self.faults.push(Fault {
                    cause,
                    reach,
                    name,
                    count: 0,
                    thread,
                    examples,
                    culprits,
                    spread,
                });
                self.faults.len() - 1
            });
        let fault = &mut self.faults[index];
        fault.count += 1;
        fault.thread = fault.thread.filter(|&shared| Some(shared) == thread);
        let (from, to) = self.run;
        if fault.examples.len() < EXAMPLES {
            let name = truth.name(name).1.to_owned();
            fault.examples.push(Example {
                name,
                ordinal,
                thread,
                at_ns: start - from,
                detail: detail(),
            });
        }
        if subject.with_timelines {
            let part = (start - from) as f64 / (to - from) as f64 * RUN_PARTS as f64;
            fault.spread.resize(RUN_PARTS, 0);
            fault.spread[(part as usize).min(RUN_PARTS - 1)] += 1;
            fault.culprits.extend((fault.culprits.len() < CULPRITS).then_some(culprit));
        }
    }

    /// The property is faulty, but the finding is another check's or the whole file's.
    pub(super) fn reported_elsewhere(&mut self) {
        self.is_faulty = true;
    }

    pub(super) fn is_faulty(&self) -> bool {
        self.is_faulty
    }

    /// Faulty if there is a fault; else skipped if there is a `gap` in what was checked; else verified.
    pub(super) fn conclude(self, gap: Option<Reason>) -> Outcome {
        let answer = if self.is_faulty {
            Answer::Faulty
        } else {
            gap.map_or(Answer::Verified, Answer::Skipped)
        };
        Outcome { answer, faults: self.faults, note: None }
    }
}
