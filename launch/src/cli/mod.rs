//! The command line.

mod bundle;
mod compare;
mod doctor;
mod dry_run;
mod list;
mod progress;
mod qualify;
mod report;
mod run;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};
use serde::Serialize;
use tracewitness_report::safe;

use crate::base::error::Error;
use crate::process::watcher;
use crate::select::{Context, Selection};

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
  launch qualify --profiler rocprofv3          can it be trusted, and what does it cost?
  launch qualify -- lmp -in in.melt            the same on your own MPI program
  launch compare before after                  what an upgrade changed
  launch list -m 'mpi and not slow'
  launch run -m pre_checkin
  launch run --profiler rocprofv3 --require gpu
  launch run --site sbatch --ranks 8,64 -k allreduce
  launch run --cases Tensile/Tests --command 'Tensile {config} {tmpdir}'

Exit codes: 0 passed, 1 a case failed, 2 wrong usage or configuration, or a
report that lacks shards, 77 every case was skipped, 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show what this machine has, and how to get what it lacks
    Doctor(doctor::Args),
    /// List cases with their marks, and why any would be skipped
    List(list::Args),
    /// Run cases and judge them
    Run(run::Args),
    /// Hunt a profiler's faults and measure its cost; known defects count as faults
    #[command(mut_arg("command", |arg| arg.hide(true)), after_help = "\
Examples:
  launch qualify --profiler rocprofv3
  launch qualify --profiler uftrace,eztrace --out both
  launch qualify --profiler nsys --rounds 0 -k kernels
  launch qualify --profiler nsys --ranks 4 -- lmp -in in.melt

A PROGRAM runs on 2 ranks, and under each installed profiler that records MPI,
unless --ranks and --profiler say otherwise.

Exit codes: 0 no fault was found, 1 one was or a case could not be judged,
2 wrong usage, 77 nothing could run.")]
    Qualify(qualify::Args),
    /// Show what an upgrade broke, fixed, slowed or began to skip
    Compare(compare::Args),
    /// Show the report of an earlier run, or merge those of several shards
    Report(report::Args),
    /// Judge the files of an earlier run, or of one case, again; nothing is run
    Check(report::Args),
    /// Pack a run, a case or a directory of traces to send, without environments
    Bundle(bundle::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Options of the commands that end with a report.
#[derive(clap::Args)]
struct Output {
    /// Print the report as JSON; all other text goes to stderr
    #[arg(long)]
    json: bool,
    /// Also write the report here, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Keep the programs' arguments out of the page and JUnit; a run remembers it, also for bundles
    #[arg(long)]
    hide_args: bool,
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
    if std::env::args_os().nth(1).is_some_and(|word| word == watcher::WORD) {
        watcher::main();
        return 0;
    }
    let result = match Cli::parse().command {
        Command::Doctor(args) => args.run(),
        Command::List(args) => args.run(),
        Command::Run(args) => args.run(),
        Command::Qualify(args) => args.run(),
        Command::Compare(args) => args.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "launch", &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
        Command::Report(args) => args.show(),
        Command::Check(args) => args.check(),
        Command::Bundle(args) => args.run(),
    };
    result.unwrap_or_else(|error| {
        complain("error", &error);
        WRONG_USAGE
    })
}

/// Reads the machine, the profilers and the cases.
fn load(selection: &Selection) -> Result<Context, Error> {
    let context = selection.load()?;
    context.suite.warnings.iter().for_each(|warning| complain("warning", warning));
    Ok(context)
}

fn complain(severity: &str, error: &Error) {
    // If stderr is gone too, the exit code is all that is left.
    let _ = writeln!(io::stderr(), "{severity}: {}", safe::lines(&error.to_string()));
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
    print(&safe::json_line(value))
}
