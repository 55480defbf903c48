//! What a profiler costs: baseline and profiled runs in turn. The JSON keys are a promise.

mod pace;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub(crate) use self::pace::Pace;
use self::pace::Timing;
use crate::judge::{Blame, Outcome, Verdict};
use crate::plan::{OUT, Role, Trial};
use crate::run::Ending;
use crate::run::process::Exit;

/// Time per event is a difference of two runs, and mere noise while they are this alike.
const TELLING_SLOWDOWN: f64 = 1.05;

/// A median, with the least and the greatest of the rounds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Figure {
    pub(crate) median: f64,
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl Figure {
    /// `None` if any round lacks it.
    fn of(values: impl Iterator<Item = Option<f64>>) -> Option<Self> {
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
}

/// One column of a table of costs.
pub(crate) struct Measure {
    pub(crate) title: &'static str,
    pub(crate) of: fn(&Cost) -> Option<Figure>,
    decimals: usize,
    /// A change counts only beyond both this part of the old figure and this amount.
    noise: (f64, f64),
}

pub(crate) const MEASURES: [Measure; 6] = [
    Measure { title: "slowdown", of: |cost| cost.slowdown, decimals: 2, noise: (0.2, 0.1) },
    Measure {
        title: "ns per event",
        of: |cost| cost.ns_per_event,
        decimals: 0,
        noise: (0.5, 100.0),
    },
    Measure {
        title: "bytes per event",
        of: |cost| cost.bytes_per_event,
        decimals: 0,
        noise: (0.25, 4.0),
    },
    Measure { title: "start-up ms", of: |cost| cost.startup_ms, decimals: 0, noise: (0.5, 200.0) },
    Measure {
        title: "finalisation ms",
        of: |cost| cost.finalisation_ms,
        decimals: 0,
        noise: (0.5, 200.0),
    },
    Measure { title: "peak MB", of: |cost| cost.peak_mb, decimals: 0, noise: (0.25, 10.0) },
];

impl Measure {
    pub(crate) fn text(&self, cost: &Cost) -> String {
        let digits = self.decimals;
        (self.of)(cost).map_or("-".into(), |Figure { median, low, high }| {
            let [median, low, high] = [median, low, high].map(|value| format!("{value:.digits$}"));
            if low == high { median } else { format!("{median} ({low} to {high})") }
        })
    }

    /// Whether every round of `more` is above every round of `less`, and by more than noise.
    pub(crate) fn rose(&self, less: &Cost, more: &Cost) -> bool {
        (self.of)(less).zip((self.of)(more)).is_some_and(|(less, more)| {
            let rise = more.median - less.median;
            more.low > less.high && rise > (self.noise.0 * less.median).max(self.noise.1)
        })
    }
}

/// The same case with and without its profiler, each in a directory of its own.
pub(crate) struct Contest {
    pub(crate) rounds: usize,
    pub(crate) baseline: Trial,
    pub(crate) profiled: Trial,
    /// A launcher that starts the ranks elsewhere says nothing of their memory.
    pub(crate) is_local: bool,
}

/// A round that could not be measured.
#[derive(Serialize, Deserialize)]
pub(crate) struct Mishap {
    exit: Exit,
    under_profiler: bool,
    reason: String,
}

impl Mishap {
    pub(crate) fn spoil(&self, verdict: &mut Verdict) {
        verdict.reasons.push(format!("a run that measures its cost failed: {}", self.reason));
        verdict.crashed = self.exit.is_crash();
        verdict.outcome = match self.exit {
            Exit::Interrupted => Outcome::Interrupted,
            Exit::TimedOut => Outcome::Timeout,
            _ => Outcome::Failed,
        };
        if verdict.crashed || verdict.outcome == Outcome::Timeout {
            verdict.blame =
                Some(if self.under_profiler { Blame::Profiler } else { Blame::Workload });
        }
    }
}

/// One run.
struct Sample {
    timing: Timing,
    startup_ms: f64,
    finalisation_ms: f64,
    bytes: u64,
    peak_mb: Option<f64>,
}

impl Contest {
    /// `run` runs a trial in its emptied directory.
    pub(crate) fn measure(mut self, run: impl Fn(&Trial) -> Ending) -> Result<Cost, Mishap> {
        // Converting a trace for the checker is no part of the profiler's cost.
        self.profiled.job.steps.retain(|step| step.role != Role::Convert);
        let mut rounds = Vec::new();
        for round in 0..self.rounds {
            let sample = |trial| self.sample(trial, &run);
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
        let verify = self.profiled.expectations.verify.as_ref();
        let events = |sample: &Sample| verify.map(|_| sample.timing.pace.events as f64);
        let seconds = |sample: &Sample| sample.timing.pace.seconds;
        let ranks = self.profiled.expectations.ledgers.len() as f64;
        let rate = figure(&|without, _| Some(without.timing.pace.per_second()));
        let slowdown = figure(&|without, with| Some(seconds(with) / seconds(without)));
        let added = figure(&|without, with| {
            Some(1e9 * (seconds(with) - seconds(without)) / events(without)?)
        });
        Ok(Cost {
            rounds: self.rounds,
            events_per_second: rate.map_or(0.0, |rate| rate.median),
            slowdown,
            ns_per_event: added.filter(|_| slowdown.is_some_and(|s| s.low > TELLING_SLOWDOWN)),
            bytes_per_event: figure(&|without, with| {
                Some(with.bytes as f64 / ranks / events(without)?)
            }),
            startup_ms: figure(&|without, with| Some(with.startup_ms - without.startup_ms)),
            finalisation_ms: figure(&|without, with| {
                Some(with.finalisation_ms - without.finalisation_ms)
            }),
            peak_mb: figure(&|_, with| with.peak_mb),
            baseline_peak_mb: figure(&|without, _| without.peak_mb),
        })
    }

    fn sample(&self, trial: &Trial, run: &impl Fn(&Trial) -> Ending) -> Result<Sample, Mishap> {
        let (ending, dir) = (run(trial), &trial.job.dir);
        let mishap = |reason| {
            let under_profiler = trial.expectations.profiler.is_some();
            Mishap { exit: ending.exit.clone(), under_profiler, reason }
        };
        if ending.exit != Exit::Code(0) {
            let how = crate::judge::describe(&ending.exit, trial.job.timeout);
            return Err(mishap(format!("{how}, in {}", dir.display())));
        }
        let timing = Timing::of(trial);
        let timing =
            timing.ok_or_else(|| mishap("its ledger has no phase `run` to time".into()))?;
        let run_ended_ms = timing.began_ms + 1e3 * timing.pace.seconds;
        Ok(Sample {
            startup_ms: timing.began_ms - ending.launched_ms,
            finalisation_ms: ending.ended_ms - run_ended_ms,
            bytes: trace_bytes(&dir.join(OUT)),
            peak_mb: ending.peak_bytes.filter(|_| self.is_local).map(|bytes| bytes as f64 / 1e6),
            timing,
        })
    }
}

fn trace_bytes(out: &Path) -> u64 {
    let files = walkdir::WalkDir::new(out).into_iter().flatten();
    let files =
        files.filter(|file| file.file_type().is_file() && file.file_name() != "ledger.jsonl");
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}
