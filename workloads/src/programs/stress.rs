//! Scenarios that provoke the faults which users of profilers report.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::session::{self, Session};
use crate::stress::{calls, signals, windows};
use crate::stress::{children, instrumented, messages, names, on_gpu, planted, ranges, volume};

/// `launch` asks for this, to skip the profilers that would see nothing through no fault of theirs.
const VERSION: &str = if cfg!(no_plt) {
    concat!(env!("CARGO_PKG_VERSION"), " (its calls bypass the PLT)")
} else {
    env!("CARGO_PKG_VERSION")
};

/// Provokes the faults that users of profilers report. Each scenario checks itself and writes a
/// ledger; `launch qualify` runs them all.
#[derive(Parser)]
#[command(name = "stress", version = VERSION, after_help = "\
Examples:
  rocprofv3 --marker-trace -- stress burst --ranges 25000
  mpirun -np 2 eztrace -t openmpi stress mpi
  perf record -F 999 -g -o rank.0/perf.data stress planted")]
struct Args {
    #[command(subcommand)]
    scenario: Scenario,
    #[command(flatten)]
    session: session::Options,
}

#[derive(Subcommand)]
enum Scenario {
    /// Ranges from many threads at once, with the cores kept busy
    Burst(volume::Burst),
    /// Barriers at a steady rate, to measure what a profiler costs
    Steady(volume::Steady),
    /// Thousands of short-lived threads
    Threads(children::Threads),
    /// Forked children, one of which outlives its parent
    Fork(children::Fork),
    /// Ranges outside MPI's lifetime, nested deeply, overlapping, and ending on another thread
    Ranges(ranges::Options),
    /// Ranges with awkward names
    Names(names::Options),
    /// Non-blocking calls, matched probes, Sendrecv, duplicated and reversed communicators
    Mpi(messages::Options),
    /// MPI through its Fortran bindings
    FortranMpi(messages::InFortran),
    /// One family of MPI's calls, each with a check of its result
    Calls(calls::Calls),
    /// MPI calls whose least length is proved
    Waits(calls::Waits),
    /// Calls inside and outside windows in which the profiler is told to collect
    Windows(windows::Options),
    /// A process with a child, which ends by a signal
    Signal(signals::Options),
    #[command(flatten)]
    OnGpu(on_gpu::Command),
    /// Functions that burn 50%, 30% and 20% of the processor time, for samplers
    Planted(planted::Options),
    /// A loop in AVX registers, for instrumenters: the function `avx_loop`
    AvxLoop(instrumented::AvxLoop),
    /// Threads that end with a pthread key set, for instrumenters: the function `key_destructor`
    KeyDestructor(instrumented::KeyDestructor),
}

pub fn main() -> ExitCode {
    let Args { scenario, session } = Args::parse();
    let run = |body: &dyn Fn(&Session)| session::run("stress", &session, body);
    match &scenario {
        Scenario::Burst(options) => run(&|session| options.run(session)),
        Scenario::Steady(options) => run(&|session| options.run(session)),
        Scenario::Threads(options) => run(&|session| options.run(session)),
        Scenario::Fork(options) => run(&|session| options.run(session)),
        Scenario::Ranges(options) => run(&|session| options.run(session)),
        Scenario::Names(options) => run(&|session| options.run(session)),
        Scenario::Mpi(options) => run(&|session| options.run(session)),
        Scenario::FortranMpi(options) => run(&|session| options.run(session)),
        Scenario::Calls(options) => run(&|session| options.run(session)),
        Scenario::Waits(options) => run(&|session| options.run(session)),
        Scenario::Windows(options) => run(&|session| options.run(session)),
        Scenario::Signal(options) => run(&|session| options.run(session)),
        Scenario::Planted(options) => run(&|session| options.run(session)),
        Scenario::AvxLoop(options) => run(&|session| options.run(session)),
        Scenario::KeyDestructor(options) => run(&|session| options.run(session)),
        Scenario::OnGpu(command) => command.main(session),
    }
}
