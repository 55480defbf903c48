//! The `launch` command.

mod doctor;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

/// Tells what this machine can run of Tracewitness.
#[derive(Parser)]
#[command(name = "launch", version)]
enum Command {
    /// Show the launchers and profilers on the PATH, and how to get the others
    Doctor,
}

fn main() -> ExitCode {
    let Command::Doctor = Command::parse();
    match std::io::stdout().write_all(doctor::report().as_bytes()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::from(2),
    }
}
