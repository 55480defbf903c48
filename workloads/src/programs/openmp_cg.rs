//! The NAS Parallel Benchmark CG.

use std::process::ExitCode;

use clap::Parser;

use crate::npb::{self, cg::Cg};
use crate::session;

/// Estimates an eigenvalue of a sparse matrix with conjugate gradients (the NAS Parallel Benchmark
/// CG), and checks it against the published value.
#[derive(Parser)]
#[command(name = "openmp-cg", version)]
struct Args {
    #[command(flatten)]
    benchmark: npb::Options,
    #[command(flatten)]
    session: session::Options,
}

pub fn main() -> ExitCode {
    let Args { benchmark, session } = Args::parse();
    session::run("openmp-cg", &session, |session| npb::run::<Cg>(session, &benchmark, |_| {}))
}
