//! The NAS Parallel Benchmarks CG and LU, and the driver that times, verifies and reports them.
//!
//! A binary instrumenter makes a region of each call of a function and of each outermost loop. So
//! whatever runs once for each row or point is inlined into its caller's loop, and nothing is
//! sorted: otherwise a run has millions of regions, and outlasts the timeouts of ROCm's tests.

pub(crate) mod cg;
pub(crate) mod lu;

use std::time::{Duration, Instant};

use crate::openmp::{self, Team};
use crate::session::Session;

/// Outlasts the delay and the duration of the sampling in ROCm's reference cases.
const DEFAULT_LEAST_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub(crate) enum Class {
    S,
    W,
    A,
    B,
    C,
    /// The size of ROCm's reference program
    R,
}

#[derive(clap::Args)]
#[group(id = "npb")]
pub(crate) struct Options {
    /// Size of the problem [default: R, repeated for 0.5 s]
    #[arg(long, value_enum, ignore_case = true)]
    class: Option<Class>,
    /// Solve the problem again until this much time has passed
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    min_time: Option<Duration>,
    #[command(flatten)]
    team: openmp::Options,
}

impl Options {
    /// One solve, so that ranks stay in step however fast they are.
    pub(crate) fn once(class: Class, team: openmp::Options) -> Self {
        Self { class: Some(class), min_time: None, team }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("expected a number of seconds, 0 or more")
}

/// A computed value, and what it should be.
pub(crate) struct Quantity {
    name: String,
    value: f64,
    expected: f64,
}

impl Quantity {
    pub(crate) fn new(name: impl Into<String>, value: f64, expected: f64) -> Self {
        Self { name: name.into(), value, expected }
    }

    fn error(&self) -> f64 {
        ((self.value - self.expected) / self.expected).abs()
    }

    /// NaN is within no tolerance.
    fn is_within(&self, tolerance: f64) -> bool {
        self.error() <= tolerance
    }
}

pub(crate) trait Benchmark {
    const NAME: &str;
    /// The relative error that NAS allows.
    const TOLERANCE: f64;

    fn new(class: Class, team: &Team<'_>) -> Self;
    fn size(&self) -> String;
    fn iterations(&self) -> usize;
    /// NAS's nominal count of floating-point operations in the timed part.
    fn operations(&self) -> f64;

    /// Goes back to the initial guess.
    fn reset(&mut self, team: &Team<'_>);
    /// One iteration of the timed part.
    fn iterate(&mut self, team: &Team<'_>);
    /// How the iterations are going.
    fn progress(&self) -> String;
    fn results(&self, team: &Team<'_>) -> Vec<Quantity>;
}

/// Runs a benchmark by NAS's rules: set-up and one iteration are not timed. Rank 0 reports.
pub(crate) fn run<B: Benchmark>(
    session: &Session,
    options: &Options,
    mut after_each: impl FnMut(&B),
) {
    let say = |text: String| {
        if session.placement.rank == 0 {
            println!("{text}");
        }
    };
    let class = options.class.unwrap_or(Class::R);
    let least_time = options.min_time.or(options.class.is_none().then_some(DEFAULT_LEAST_TIME));
    let team = Team::new(session, &options.team);

    session.phase("set-up");
    say(format!("\n NAS Parallel Benchmarks - {} Benchmark\n", B::NAME));
    let mut benchmark = B::new(class, &team);
    let iterations = benchmark.iterations();
    say(format!(" Size: {}\n Iterations: {iterations}\n", benchmark.size()));
    benchmark.reset(&team);
    benchmark.iterate(&team);

    session.phase("solve");
    let (mut time, mut solves) = (Duration::ZERO, 0);
    let (results, verified) = loop {
        benchmark.reset(&team);
        let start = Instant::now();
        for iteration in 1..=iterations {
            benchmark.iterate(&team);
            after_each(&benchmark);
            if solves == 0 && (iteration % (iterations / 10) == 0 || iteration == iterations) {
                say(format!(" Iteration {iteration:4}{}", benchmark.progress()));
            }
        }
        (time, solves) = (time + start.elapsed(), solves + 1);
        let results = benchmark.results(&team);
        let verified = verify::<B>(session, &results);
        if !verified || time >= least_time.unwrap_or_default() {
            break (results, verified);
        }
    };

    say(format!("\n {:18} {:>20} {:>20} {:>8}", "", "computed", "expected", "error"));
    for result @ Quantity { name, value, expected } in &results {
        say(format!(" {name:18} {value:20.13e} {expected:20.13e} {:8.1e}", result.error()));
    }
    let seconds = time.as_secs_f64() / f64::from(solves);
    say(format!("\n {} Benchmark Completed", B::NAME));
    for (label, value) in [
        ("Class", format!("{class:?}")),
        ("Size", benchmark.size()),
        ("Total threads", team.size().to_string()),
        ("Runtime", team.runtime().into()),
        ("Iterations", iterations.to_string()),
        ("Solves", solves.to_string()),
        ("Time in seconds", format!("{seconds:.6}")),
        ("Mop/s total", format!("{:.2}", benchmark.operations() / seconds / 1e6)),
        ("Operation type", "floating point".into()),
        ("Verification", if verified { "SUCCESSFUL" } else { "UNSUCCESSFUL" }.into()),
    ] {
        say(format!(" {label:15} = {value:>24}"));
    }
}

/// Whether all results are right. The first that is not makes the run a failure.
pub(crate) fn verify<B: Benchmark>(session: &Session, results: &[Quantity]) -> bool {
    let tolerance = B::TOLERANCE;
    let wrong = results.iter().find(|result| !result.is_within(tolerance));
    if let Some(Quantity { name, value, expected }) = wrong {
        session.wrong_result(format!(
            "{name} is {value:.13e}, not {expected:.13e} (relative tolerance {tolerance:e})"
        ));
    }
    wrong.is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tolerance_is_relative_and_rejects_nan() {
        let within = |value| Quantity::new("", value, -200.0).is_within(1e-8);
        assert!(within(-200.000_001) && within(-199.999_999));
        assert!(!within(-200.000_003) && !within(200.0) && !within(f64::NAN));
    }
}
