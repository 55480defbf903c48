//! The OpenSHMEM scenarios of `stress`. They are a program of their own because they need another
//! library and another launcher.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::hold;
use crate::session::{self, WRONG_USAGE};
use crate::shmem::openshmem::{Dialect, OpenShmem};
use crate::shmem::{Operations, waits};

/// Provokes the faults that users of profilers report with OpenSHMEM.
#[derive(Parser)]
#[command(name = "stress-shmem", version)]
struct Args {
    #[command(subcommand)]
    scenario: Scenario,
    #[command(flatten)]
    session: session::Options,
}

#[derive(Subcommand)]
enum Scenario {
    /// A wait whose least length is proved
    Waits(hold::Options),
}

pub fn main() -> ExitCode {
    let Args { scenario: Scenario::Waits(hold), session } = Args::parse();
    session::run("stress-shmem", &session, |session| {
        session.phase("init");
        OpenShmem::run(session, Dialect::Current, |shmem| {
            if shmem.n_pes() < 2 {
                session
                    .fail(WRONG_USAGE, "it needs 2 PEs or more: one to wait, and one to wait for");
            }
            waits::prove(shmem, hold.length());
        });
    })
}
