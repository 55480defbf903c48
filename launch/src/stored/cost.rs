//! What a profiler costs, and how fast a workload made its events.

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::Exit;

/// A median, with the least and the greatest of the rounds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Figure {
    pub(crate) median: f64,
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl Figure {
    /// `None` if any round lacks it.
    pub(crate) fn of(values: impl Iterator<Item = Option<f64>>) -> Option<Self> {
        let mut values: Vec<f64> =
            values.map(|v| v.filter(|v| v.is_finite())).collect::<Option<_>>()?;
        values.sort_by(f64::total_cmp);
        let (low, high, count) = (*values.first()?, *values.last()?, values.len());
        Some(Self { median: values[(count - 1) / 2].midpoint(values[count / 2]), low, high })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cost {
    pub(crate) rounds: usize,
    /// Of one rank, without the profiler.
    pub(crate) events_per_second: f64,
    pub(crate) slowdown: Option<Figure>,
    pub(crate) ns_per_event: Option<Figure>,
    pub(crate) bytes_per_event: Option<Figure>,
    /// What the profiler adds before the phase `run`, and after it.
    pub(crate) startup_ms: Option<Figure>,
    pub(crate) finalisation_ms: Option<Figure>,
    /// Of the largest process, with the profiler and without.
    pub(crate) peak_mb: Option<Figure>,
    pub(crate) baseline_peak_mb: Option<Figure>,
    /// Of the whole job, with the profiler and without.
    pub(crate) seconds: Option<Figure>,
    pub(crate) baseline_seconds: Option<Figure>,
    /// All that the profiler wrote, for all ranks.
    pub(crate) trace_mb: Option<Figure>,
}

/// One of the figures of a [`Cost`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
pub(crate) enum Measure {
    #[strum(to_string = "slowdown")]
    Slowdown,
    #[strum(to_string = "seconds")]
    Seconds,
    #[strum(to_string = "seconds alone")]
    BaselineSeconds,
    #[strum(to_string = "ns per event")]
    TimePerEvent,
    #[strum(to_string = "bytes per event")]
    BytesPerEvent,
    #[strum(to_string = "trace MB")]
    TraceSize,
    #[strum(to_string = "start-up ms")]
    Startup,
    #[strum(to_string = "finalisation ms")]
    Finalisation,
    #[strum(to_string = "peak MB")]
    PeakMemory,
    #[strum(to_string = "peak MB alone")]
    BaselinePeakMemory,
}

impl Measure {
    pub(crate) fn of(self, cost: &Cost) -> Option<Figure> {
        match self {
            Self::Slowdown => cost.slowdown,
            Self::TimePerEvent => cost.ns_per_event,
            Self::BytesPerEvent => cost.bytes_per_event,
            Self::Startup => cost.startup_ms,
            Self::Finalisation => cost.finalisation_ms,
            Self::PeakMemory => cost.peak_mb,
            Self::BaselinePeakMemory => cost.baseline_peak_mb,
            Self::Seconds => cost.seconds,
            Self::BaselineSeconds => cost.baseline_seconds,
            Self::TraceSize => cost.trace_mb,
        }
    }

    pub(crate) fn text(self, cost: &Cost) -> String {
        let digits = match self {
            Self::Slowdown | Self::Seconds | Self::BaselineSeconds | Self::TraceSize => 2,
            _ => 0,
        };
        self.of(cost).map_or("-".into(), |Figure { median, low, high }| {
            let [median, low, high] = [median, low, high].map(|value| format!("{value:.digits$}"));
            if low == high { median } else { format!("{median} ({low} to {high})") }
        })
    }
}

/// The phase `run` of the first rank.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Pace {
    /// Of the layer that has the most: a call and the range around it are one event.
    pub(crate) events: u64,
    pub(crate) seconds: f64,
}

impl Pace {
    pub(crate) fn per_second(self) -> f64 {
        self.events as f64 / self.seconds
    }
}

/// A round that could not be measured.
#[derive(Serialize, Deserialize)]
pub(crate) struct MeasurementFailure {
    pub(crate) exit: Exit,
    pub(crate) under_profiler: bool,
    pub(crate) reason: String,
}
