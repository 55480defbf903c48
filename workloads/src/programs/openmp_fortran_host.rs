//! A parallel loop that a Fortran compiler built.

use std::process::ExitCode;

use clap::Parser;

use crate::session::{self, Session};

/// Deals 21 integers in turn to two threads of a Fortran OpenMP loop, which add their numbers, and
/// checks the sums.
#[derive(Parser)]
#[command(name = "openmp-fortran-host", version)]
struct Args {
    #[command(flatten)]
    session: session::Options,
}

pub fn main() -> ExitCode {
    session::run("openmp-fortran-host", &Args::parse().session, add_and_check)
}

#[cfg(fortran)]
fn add_and_check(session: &Session) {
    session.phase("run");
    let indices = 0..=20;
    let mut values: Vec<i32> = indices.clone().collect();
    let threads = crate::openmp::fortran::add_thread_numbers(session, &mut values);
    if threads == 0 {
        session.fail(session::FAILED, "the runtime returned from a region without running it");
    }
    // The reference's output is list-directed.
    println!(" [phase 1] final values:");
    for (index, value) in values.iter().enumerate() {
        println!(" values({index:12} )={value:12}");
    }
    let expected: Vec<i32> = indices.map(|index| index + index % threads).collect();
    session.check("values", &values, &expected);
}

#[cfg(not(fortran))]
fn add_and_check(session: &Session) {
    const ABSENT: u8 = 77;
    session.fail(ABSENT, "built without a Fortran compiler; install gfortran and run `make` again");
}
