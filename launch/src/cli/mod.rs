//! The command line.

mod doctor;
mod dry_run;
mod list;
mod progress;
mod report;
mod run;
mod selection;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Parser, Subcommand};
use serde::Serialize;

use crate::error::Error;
use crate::text;

const WRONG_USAGE: u8 = 2;
const DEFAULT_OUT: &str = "launch-run";

/// Runs workloads under profilers, and holds each trace against the workload's ledger.
#[derive(Parser)]
#[command(
    name = "launch",
    version,
    after_help = "\
Examples:
  launch doctor                                what this machine can run
  launch list -m 'mpi and not slow'
  launch run -m pre_checkin
  launch run --profiler rocprofv3 --require gpu,rocprofv3
  launch run --site sbatch --ranks 8,64 -k allreduce
  launch run --cases Tensile/Tests --command 'Tensile {config} {tmpdir}'

Exit codes: 0 passed, 1 a case failed, 2 wrong usage or configuration,
77 every case was skipped, 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show what this machine has, and how to get what it lacks
    #[command(visible_alias = "sysinfo")]
    Doctor(doctor::Args),
    /// List cases with their marks, and why any would be skipped
    List(list::Args),
    /// Run cases and judge them
    Run(run::Args),
    /// Show the report of an earlier run, or merge those of several shards
    Report(report::Args),
    /// Judge the files of an earlier run, or of one case, again; nothing is run
    Check(report::Args),
}

/// Where profilers are described, as for the checker.
#[derive(clap::Args)]
struct ProfilerData {
    /// Profiler data files, or directories of them, that add to and replace the built-in ones
    #[arg(long, value_name = "PATH", value_delimiter = ':', env = "TRACEWITNESS_PROFILERS")]
    profiler_data: Vec<PathBuf>,
}

/// Options of the commands that end with a report.
#[derive(clap::Args)]
struct Output {
    /// Print the report as JSON; a run's progress then goes to stderr
    #[arg(long)]
    json: bool,
    /// Also write the report here, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Show each skipped case, and every reason
    #[arg(short, long)]
    verbose: bool,
}

pub(crate) fn main() -> u8 {
    // The judge calls this, so that launch needs no second program.
    if std::env::args_os().nth(1).is_some_and(|word| word == "checker") {
        return tracewitness_checker::run(
            std::env::args_os().skip(1),
            &mut io::stdout(),
            &mut io::stderr(),
        );
    }
    let result = match Cli::parse().command {
        Command::Doctor(args) => args.run(),
        Command::List(args) => args.run(),
        Command::Run(args) => args.run(),
        Command::Report(args) => args.show(),
        Command::Check(args) => args.check(),
    };
    result.unwrap_or_else(|error| {
        complain("error", &error);
        WRONG_USAGE
    })
}

fn complain(severity: &str, error: &Error) {
    // If stderr is gone too, the exit code is all that is left.
    let _ = writeln!(io::stderr(), "{severity}: {}", text::printable(&error.to_string()));
}

/// A reader that has seen enough, as `head` does, changes no verdict.
fn print(text: &str) -> Result<(), Error> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Usage(format!("cannot write: {error}")))
        }
        _ => Ok(()),
    }
}

fn print_json(value: &impl Serialize) -> Result<(), Error> {
    let json = serde_json::to_string(value).map_err(|error| Error::Usage(error.to_string()))?;
    // JSON demands escapes only below U+0020, and allows them for the rest.
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if text::is_unsafe(c) { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    print(&(safe + "\n"))
}
