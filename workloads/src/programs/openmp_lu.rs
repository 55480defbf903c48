//! The NAS Parallel Benchmark LU.

use std::process::ExitCode;

use clap::Parser;

use crate::npb::{self, lu::Lu};
use crate::session;

/// Solves the Navier-Stokes equations with pipelined SSOR sweeps (the NAS Parallel Benchmark LU),
/// and checks the result against the published values.
#[derive(Parser)]
#[command(name = "openmp-lu", version)]
struct Args {
    #[command(flatten)]
    benchmark: npb::Options,
    #[command(flatten)]
    session: session::Options,
}

pub fn main() -> ExitCode {
    let Args { benchmark, session } = Args::parse();
    session::run("openmp-lu", &session, |session| npb::run::<Lu>(session, &benchmark, |_| {}))
}
