//! What is compared: one process's part of a trace, and its ledger.

use rayon::prelude::*;
use tracewitness_ledger::{Header, Layer};
use tracewitness_profile::{Profiler, Rules};
use tracewitness_trace::collections::IdVec;
use tracewitness_trace::{Format, Harm, LabelId, Process, Time, Trace};

use crate::truth::{EVENTS_FOR_A_THREAD, Truth};

/// A trace, with what its profiler's data says about it.
pub(crate) struct Reading<'a> {
    pub(crate) trace: &'a Trace,
    pub(crate) format: Format,
    pub(crate) profiler: &'a Profiler,
    pub(crate) rules: Rules<'a>,
    pub(crate) layers: IdVec<LabelId, Option<Layer>>,
}

impl<'a> Reading<'a> {
    pub(crate) fn new(trace: &'a Trace, format: Format, profiler: &'a Profiler) -> Self {
        let rules = Rules::new(profiler, format, trace);
        Self { trace, format, profiler, layers: rules.classify(trace), rules }
    }

    /// How far outside its bracket an event of a layer may lie.
    pub(crate) fn tolerance(&self, layer: Layer) -> Time {
        self.profiler.tolerance(layer.is_on_device()) + self.trace.rounding
    }

    /// If a kernel's length is too far from the one that it measured itself, the tolerance that it
    /// exceeds.
    pub(crate) fn misfit(&self, actual: Time, expected: Time) -> Option<Time> {
        // A profiler converts the device's clock to the host's, whose rate differs by less than this.
        const PARTS: Time = 10_000;
        let limits = self.profiler.device_limits();
        let limit = if actual < expected { limits.shorter } else { limits.longer };
        let tolerance = limit + self.trace.rounding + expected / PARTS;
        (actual.abs_diff(expected) > tolerance as u64).then_some(tolerance)
    }

    pub(crate) fn is_sample(&self, label: LabelId) -> bool {
        self.rules.lists(|output| &output.samples, self.trace.category(label))
    }

    pub(crate) fn has_samples(&self) -> bool {
        self.layers.keys().any(|label| self.is_sample(label))
    }

    /// Whether it is a profile of samples alone, which says nothing of calls.
    pub(crate) fn has_only_samples(&self) -> bool {
        !self.layers.is_empty() && self.layers.keys().all(|label| self.is_sample(label))
    }

    /// Whether none of its counts is a count of calls.
    pub(crate) fn has_only_statistics(&self) -> bool {
        let is_statistic = |(category, _)| self.rules.lists(|output| &output.statistics, category);
        !self.layers.is_empty() && self.trace.labels().all(is_statistic)
    }
}

/// How many missing events a file's damage can account for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loss {
    AtMost(u64),
    Unbounded,
}

impl Loss {
    pub(crate) fn of(trace: &Trace) -> Self {
        trace.damage.iter().fold(Self::AtMost(0), |loss, damage| match damage.kind.harm() {
            Harm::None => loss,
            Harm::OneEvent => loss.plus(damage.count),
            Harm::Unknown => Self::Unbounded,
        })
    }

    pub(crate) fn plus(self, events: u64) -> Self {
        match self {
            Self::AtMost(most) => Self::AtMost(most.saturating_add(events)),
            Self::Unbounded => self,
        }
    }

    pub(crate) fn covers(self, events: u64) -> bool {
        !matches!(self, Self::AtMost(most) if most < events)
    }

    pub(crate) fn is_nothing(self) -> bool {
        self == Self::AtMost(0)
    }
}

/// One output and its ledger.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) reading: &'a Reading<'a>,
    pub(crate) process: &'a Process,
    pub(crate) header: &'a Header,
    pub(crate) truth: &'a Truth,
    /// The pid of the rank, if the ledger is that of one of its children.
    pub(crate) parent: Option<u64>,
    /// Whether a thread id is another rank's.
    pub(crate) is_foreign: &'a (dyn Fn(u64) -> bool + Sync),
    pub(crate) loss: Loss,
    pub(crate) with_timelines: bool,
}

impl Subject<'_> {
    /// Works something out for each of so many ids, on several threads if that pays. Only one
    /// batch of the results is in memory at a time.
    pub(crate) fn for_each<I: From<usize>, T: Send>(
        &self,
        count: usize,
        work: impl Fn(I) -> T + Sync,
    ) -> impl Iterator<Item = T> {
        const BATCH: usize = 1024;
        let is_small = self.truth.entries.len() < EVENTS_FOR_A_THREAD;
        (0..count).step_by(BATCH).flat_map(move |first| -> Vec<T> {
            let (batch, work) =
                (first..count.min(first + BATCH), |index: usize| work(index.into()));
            if is_small || tracewitness_spill::has_spilled() {
                batch.map(work).collect()
            } else {
                batch.into_par_iter().map(work).collect()
            }
        })
    }
}
