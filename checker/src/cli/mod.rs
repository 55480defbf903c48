//! The command line.

mod console;
mod counts;
mod merge;
mod report;
mod rocpd;
mod summary;
mod verify;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser, Subcommand};
use tracewitness_profile::Version;
use tracewitness_spill as spill;
use tracewitness_trace::Format;

use self::console::Console;
use crate::error::Error;
use crate::profilers::Profilers;
use crate::validate::{self, Validation};

const MEGABYTE: usize = 1_000_000;

const PASSED: u8 = 0;
const FAILED: u8 = 1;
const NO_VERDICT: u8 = 2;

/// Tells whether a profiler told the truth, by holding its traces against a workload's ledgers.
#[derive(Parser)]
#[command(
    name = "checker",
    version,
    after_help = "\
Examples:
  checker verify rank.0/            one rank
  checker verify .                  a whole run
  checker verify --no-ledger out/   any application's traces
  srun checker verify . --shard auto --part parts/%rank%.part && checker merge parts
  checker summary out_results.db

Exit codes: 0 no error, 1 an error (or with --strict a warning), 2 no verdict is possible.
The commands rocpd, perfetto and timemory exit as ROCm's validators do."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Megabytes of memory for the events of each rank in flight; the rest go to $TMPDIR
    #[arg(long, global = true, value_name = "MB", env = "TRACEWITNESS_MEMORY_MB")]
    #[arg(default_value_t = spill::DEFAULT_LIMIT / MEGABYTE)]
    memory: usize,
}

#[derive(Subcommand)]
enum Command {
    /// Hold each rank's traces against its ledger, event by event
    Verify(verify::Args),
    /// Give the report of a run from the parts that its shards wrote
    Merge(merge::Args),
    /// Count the events in traces; needs no ledger
    Summary(summary::Args),
    /// Convert a report of mpiP to the counts format, which `verify` reads
    Counts(counts::Args),
    /// Run rules files against a rocpd database, like validate-rocpd.py
    Rocpd(rocpd::Args),
    /// Check a Perfetto trace's slices and counters, like validate-perfetto-proto.py
    Perfetto(validate::perfetto::Args),
    /// Check a timemory profile's rows, like validate-timemory-json.py
    Timemory(validate::timemory::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Options of the commands that read traces.
#[derive(clap::Args)]
struct TraceOptions {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[arg(long, value_name = "FORMAT", value_delimiter = ',', value_parser = Format::all_called)]
    #[arg(help = format!("Leave out traces of these formats: {}", Format::names()))]
    ignore: Vec<Vec<Format>>,
    /// The profiler that wrote the traces: a data file, or one of rocprofv3, rocprof-sys, nsys,
    /// eztrace, uftrace, perf, mpip, score-p, kineto, rocprof and generic [default: told from the content]
    #[arg(long, value_name = "NAME|FILE")]
    profiler: Option<String>,
    /// That profiler's version [default: from the ledger's header or the trace]
    #[arg(long, value_name = "VERSION")]
    profiler_version: Option<Version>,
    /// Profiler data files, or directories of them, that add to and replace the built-in ones
    #[arg(long, value_name = "PATH", value_delimiter = ':', env = "TRACEWITNESS_PROFILERS")]
    profiler_data: Vec<PathBuf>,
}

impl TraceOptions {
    fn profilers(&self) -> Result<Profilers, Error> {
        Profilers::load(
            &self.profiler_data,
            self.profiler.as_deref(),
            self.profiler_version.clone(),
        )
    }
}

/// Runs the checker's command line, whose first word is the program's name, and gives the exit code.
pub fn run(
    args: impl IntoIterator<Item = impl Into<OsString>>,
    out: &mut dyn Write,
    err: &mut dyn Write,
) -> u8 {
    let (mut out, mut err) = (Console::new(out), Console::new(err));
    let words = rocpd::respell(args.into_iter().map(Into::into).collect());
    let code = match Cli::try_parse_from(&words) {
        Ok(cli) => cli.run(&words, &mut out).unwrap_or_else(|(code, error)| {
            err.paragraph(&format!("error: {error}"));
            code
        }),
        Err(error) => {
            if error.use_stderr() { &mut err } else { &mut out }.paragraph(&error.to_string());
            error.exit_code() as u8
        }
    };
    match out.finish() {
        Ok(()) => code,
        Err(error) => {
            err.paragraph(&format!("error: cannot write the report: {error}"));
            NO_VERDICT
        }
    }
}

impl Cli {
    /// An error comes with its exit code.
    fn run(self, words: &[OsString], out: &mut Console<'_>) -> Result<u8, (u8, Error)> {
        spill::set_limit(self.memory.saturating_mul(MEGABYTE));
        // A limit on the size of files is then an error like a full disk, and no core dump.
        // SAFETY: ignoring a signal installs no handler.
        if unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) } == libc::SIG_ERR {
            return Err((NO_VERDICT, Error::Usage(std::io::Error::last_os_error().to_string())));
        }
        spill::catch(|| self.command.run(words, out)).map_err(|error| (NO_VERDICT, error.into()))?
    }
}

impl Command {
    fn run(self, words: &[OsString], out: &mut Console<'_>) -> Result<u8, (u8, Error)> {
        match self {
            Self::Verify(args) => args.run(words, out).map_err(|error| (NO_VERDICT, error)),
            Self::Merge(args) => args.run(out).map_err(|error| (NO_VERDICT, error)),
            Self::Summary(args) => args.run(out).map_err(|error| (NO_VERDICT, error)),
            Self::Counts(args) => args.run(out).map_err(|error| (NO_VERDICT, error)),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "checker", &mut script);
                out.paragraph(&String::from_utf8_lossy(&script).replace('\t', "    "));
                Ok(PASSED)
            }
            Self::Rocpd(args) => args.run(out),
            Self::Perfetto(args) => {
                Ok(conclude(validate::perfetto::validate(&args), &args.input, out))
            }
            Self::Timemory(args) => {
                Ok(conclude(validate::timemory::validate(&args), &args.input, out))
            }
        }
    }
}

/// The references exit with 1 for every kind of failure.
fn conclude(validation: Result<Validation, String>, file: &Path, out: &mut Console<'_>) -> u8 {
    let validation = validation
        .unwrap_or_else(|reason| Validation { lines: Vec::new(), failures: vec![reason] });
    out.lines(&validation.conclusion(file));
    if validation.failures.is_empty() { PASSED } else { FAILED }
}
