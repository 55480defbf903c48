//! Timing whole commands.

use std::fmt;
use std::fs::File;
use std::iter::Sum;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    peak_bytes: u64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seconds, cpu_seconds, peak_bytes } = self;
        write!(f, "{seconds:.3} s ({cpu_seconds:.2} s of CPU), {} MB", peak_bytes / 1_000_000)
    }
}

/// That of commands that run in turn.
impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self { seconds: 0.0, cpu_seconds: 0.0, peak_bytes: 0 }, |sum, cost| Self {
            seconds: sum.seconds + cost.seconds,
            cpu_seconds: sum.cpu_seconds + cost.cpu_seconds,
            peak_bytes: sum.peak_bytes.max(cost.peak_bytes),
        })
    }
}

pub fn command(program: &str, options: &[&str], path: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(options).arg(path);
    command
}

/// Runs a command that must give this exit code. Its output goes to the file `report`, if any.
pub fn once(command: &mut Command, exit_code: i32, report: Option<&Path>) -> Result<Cost> {
    let out = report.map(File::create).transpose()?.map_or(Stdio::null(), Stdio::from);
    command.stdin(Stdio::null()).stdout(out).stderr(Stdio::null());
    let start = Instant::now();
    let used = command.spawn().map_err(|error| format!("{command:?}: {error}"))?.wait4()?;
    assert_eq!(used.status.code(), Some(exit_code), "{command:?}");
    let cpu_seconds = (used.rusage.utime + used.rusage.stime).as_secs_f64();
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), cpu_seconds, peak_bytes: used.rusage.maxrss })
}

/// Runs the commands in turn, each with the exit code that it must give, and takes each one's
/// median run.
pub fn alternating<const N: usize>(
    mut commands: [(Command, i32); N],
    rounds: usize,
) -> Result<[Cost; N]> {
    let mut costs = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for ((command, exit_code), costs) in commands.iter_mut().zip(&mut costs) {
            // The others' files may have pushed this one's out of the page cache.
            once(command, *exit_code, None)?;
            costs.push(once(command, *exit_code, None)?);
        }
    }
    Ok(costs.map(|mut costs| {
        costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        costs[costs.len() / 2]
    }))
}

/// The mean times, and the highest peak.
pub fn mean(costs: Vec<Cost>) -> Cost {
    let (runs, sum) = (costs.len() as f64, costs.into_iter().sum::<Cost>());
    Cost { seconds: sum.seconds / runs, cpu_seconds: sum.cpu_seconds / runs, ..sum }
}
