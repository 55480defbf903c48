//! What a profiler costs: baseline and profiled runs in turn.

mod timing;

use std::path::Path;

use self::timing::Timing;
pub(crate) use self::timing::pace;
use crate::plan::OverheadMeasurement;
use crate::stored::layout::OUT;
use crate::stored::{Cost, Ending, Figure, JobSpec, MeasurementFailure, Role};

/// Time per event is a difference of two runs, and mere noise while they are this alike.
const TELLING_SLOWDOWN: f64 = 1.05;

/// One run.
struct Sample {
    /// Of the whole job.
    seconds: f64,
    /// Of the part that is timed.
    timed_seconds: f64,
    /// Those of one rank in that part.
    events: Option<f64>,
    startup_ms: Option<f64>,
    finalisation_ms: Option<f64>,
    bytes: u64,
    peak_mb: Option<f64>,
}

impl OverheadMeasurement {
    /// `verified` is the case's first job, and `run` runs a job in its emptied directory.
    pub(crate) fn measure(
        mut self,
        verified: &JobSpec,
        run: impl Fn(&JobSpec) -> Ending,
    ) -> Result<Cost, MeasurementFailure> {
        // Converting a trace for the checker is no part of the profiler's cost.
        self.profiled.job.steps.retain(|step| step.role != Role::Convert);
        self.profiled.job.on_nodes = None;
        let mut rounds = Vec::new();
        for round in 0..self.rounds {
            let sample = |spec| self.sample(spec, &run);
            // Neither always has the caches that the other has warmed.
            rounds.push(if round % 2 == 0 {
                (sample(&self.baseline)?, sample(&self.profiled)?)
            } else {
                let with = sample(&self.profiled)?;
                (sample(&self.baseline)?, with)
            });
        }
        let figure = |of: &dyn Fn(&Sample, &Sample) -> Option<f64>| {
            Figure::of(rounds.iter().map(|(without, with)| of(without, with)))
        };
        // A sampler records no event, so it has no cost for each.
        let verify = verified.expectations.verify.as_ref();
        let witnessed = self.times_whole_job.then(|| timing::events_per_rank(verified)).flatten();
        let events = |sample: &Sample| verify.and(sample.events.or(witnessed));
        let seconds = |sample: &Sample| sample.timed_seconds;
        let ranks = verified.expectations.ledgers.len() as f64;
        let rate = figure(&|without, _| Some(without.events.or(witnessed)? / seconds(without)));
        let slowdown = figure(&|without, with| Some(seconds(with) / seconds(without)));
        let added = figure(&|without, with| {
            Some(1e9 * (seconds(with) - seconds(without)) / verify.and(without.events)?)
        });
        Ok(Cost {
            rounds: self.rounds,
            events_per_second: rate.map_or(0.0, |rate| rate.median),
            slowdown,
            ns_per_event: added.filter(|_| slowdown.is_some_and(|s| s.low > TELLING_SLOWDOWN)),
            bytes_per_event: figure(&|without, with| {
                Some(with.bytes as f64 / ranks / events(without)?)
            }),
            startup_ms: figure(&|without, with| Some(with.startup_ms? - without.startup_ms?)),
            finalisation_ms: figure(&|without, with| {
                Some(with.finalisation_ms? - without.finalisation_ms?)
            }),
            peak_mb: figure(&|_, with| with.peak_mb),
            baseline_peak_mb: figure(&|without, _| without.peak_mb),
            seconds: figure(&|_, with| Some(with.seconds)),
            baseline_seconds: figure(&|without, _| Some(without.seconds)),
            trace_mb: figure(&|_, with| Some(with.bytes as f64 / 1e6)),
        })
    }

    fn sample(
        &self,
        spec: &JobSpec,
        run: &impl Fn(&JobSpec) -> Ending,
    ) -> Result<Sample, MeasurementFailure> {
        let (ending, dir) = (run(spec), &spec.job.dir);
        let failure = |reason| {
            let under_profiler = spec.expectations.profiler.is_some();
            MeasurementFailure { exit: ending.exit.clone(), under_profiler, reason }
        };
        if !ending.exit.is_success() {
            let how = ending.exit.describe(spec.job.timeout);
            return Err(failure(format!("{how}, in {}", dir.display())));
        }
        let seconds = (ending.ended_ms - ending.launched_ms) / 1e3;
        let whole = Sample {
            seconds,
            timed_seconds: seconds,
            events: None,
            startup_ms: None,
            finalisation_ms: None,
            bytes: trace_bytes(&dir.join(OUT)),
            peak_mb: ending.peak_bytes.filter(|_| self.is_local).map(|bytes| bytes as f64 / 1e6),
        };
        if self.times_whole_job {
            return Ok(whole);
        }
        let timing = Timing::of(spec);
        let timing =
            timing.ok_or_else(|| failure("its ledger has no phase `run` to time".into()))?;
        let run_ended_ms = timing.began_ms.map(|began| began + 1e3 * timing.pace.seconds);
        Ok(Sample {
            startup_ms: timing.began_ms.map(|began| began - ending.launched_ms),
            finalisation_ms: run_ended_ms.map(|ended| ending.ended_ms - ended),
            timed_seconds: timing.pace.seconds,
            events: Some(timing.pace.events as f64),
            ..whole
        })
    }
}

fn trace_bytes(out: &Path) -> u64 {
    let files = walkdir::WalkDir::new(out).into_iter().flatten();
    let is_ledger =
        |name: &std::ffi::OsStr| name.to_str().is_some_and(tracewitness_ledger::is_file_name);
    let files = files.filter(|file| file.file_type().is_file() && !is_ledger(file.file_name()));
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}
