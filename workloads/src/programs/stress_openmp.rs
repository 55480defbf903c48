//! The OpenMP scenarios of `stress`. They are a program of their own because EZTrace, in one that is
//! linked with MPI, waits for an `MPI_Init`.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::stress::regions;
use crate::{openmp, session};

/// Provokes the faults that users of profilers report with OpenMP.
#[derive(Parser)]
#[command(name = "stress-openmp", version)]
struct Args {
    #[command(subcommand)]
    scenario: Scenario,
    #[command(flatten)]
    session: session::Options,
}

#[derive(Subcommand)]
enum Scenario {
    /// A parallel region as the program's last act
    LastRegion(openmp::Options),
    /// Many small tasks
    Tasks(regions::Tasks),
    /// A barrier whose least length is proved on every thread
    Waits(regions::Waits),
}

pub fn main() -> ExitCode {
    let args = Args::parse();
    session::run("stress-openmp", &args.session, |session| match &args.scenario {
        Scenario::LastRegion(team) => regions::last(session, team),
        Scenario::Tasks(options) => options.run(session),
        Scenario::Waits(options) => options.run(session),
    })
}
