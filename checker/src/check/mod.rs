//! Checks: one process's part of a trace, held against its ledger. None knows a file format.
//!
//! The steps are [`scope`] (what can be compared), [`align`] (clocks and threads), [`matching`]
//! (which event is which), and [`faults`] with [`arguments`] and [`order`] (what is wrong with the
//! pairs and the leftovers), which a [`tally`] turns into findings.

mod align;
mod arguments;
mod counts;
pub(crate) mod damage;
mod drift;
mod excerpt;
mod faults;
mod matching;
pub(crate) mod messages;
mod offset;
mod order;
mod sampling;
mod scope;
mod seen;
pub(crate) mod skew;
mod tally;
mod threads;
mod unwitnessed;

use tracewitness_ledger::{Header, Layer};

use self::scope::Scope;
use crate::model::{Process, Time, Trace};
use crate::profiler::Profiler;
use crate::read::Format;
use crate::report::timeline::Timeline;
use crate::report::{Finding, NotChecked};
use crate::truth::Truth;

/// From a start to an end.
type Span = (Time, Time);

/// A trace, with what its profiler's data says about it.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub(crate) trace: &'a Trace,
    pub(crate) format: Format,
    pub(crate) profiler: &'a Profiler,
    /// Each label's layer.
    pub(crate) layers: &'a [Option<Layer>],
}

/// One output and its ledger.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) reading: Reading<'a>,
    pub(crate) process: &'a Process,
    pub(crate) header: &'a Header,
    pub(crate) truth: &'a Truth,
    /// Whether a thread id is another rank's.
    pub(crate) is_foreign: &'a (dyn Fn(u64) -> bool + Sync),
    /// How many missing events the file's damage can account for.
    pub(crate) excusable: u64,
    pub(crate) with_timelines: bool,
}

#[derive(Default)]
pub(crate) struct Comparison {
    pub(crate) compared: u64,
    /// Findings and entries have no file yet.
    pub(crate) findings: Vec<Finding>,
    pub(crate) not_checked: Vec<NotChecked>,
    /// The layers of which the output has any event.
    pub(crate) shown: Vec<Layer>,
    /// Layers that it could carry and the ledger has, but of which it has nothing, with the number
    /// of events. Whether that is an error depends on the whole run.
    pub(crate) absent: Vec<(Layer, u64)>,
    /// Missing events that count as damage.
    pub(crate) excused: u64,
    pub(crate) excused_timeline: Option<Timeline>,
    /// The least and the most that a fitted clock can be behind the ledger's.
    pub(crate) offset: Option<Span>,
    /// Its clock is the ledger's, yet its times lie wholly outside the run and do not fit it.
    pub(crate) from_another_time: bool,
}

pub(crate) fn compare(subject: &Subject<'_>) -> Comparison {
    let mut result = Comparison::default();
    sampling::compare(subject, &mut result);
    let Reading { profiler, format, trace, .. } = subject.reading;
    if profiler.has_only_samples(format, trace) {
        return result;
    }
    let scope = Scope::new(subject, &mut result);
    if subject.reading.format.has_counts_only() {
        counts::compare(subject, &scope, &mut result);
    } else {
        let aligned = align::align(subject, &scope, &mut result);
        faults::report(subject, &scope, &aligned, &mut result);
    }
    result
}
