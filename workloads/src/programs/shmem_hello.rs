//! The smallest OpenSHMEM program.

use std::process::ExitCode;

use clap::Parser;

use crate::session;
use crate::shmem::Operations;
use crate::shmem::openshmem::{Dialect, OpenShmem};

/// Each PE gets the next PE's number from it, and checks it.
#[derive(Parser)]
#[command(name = "shmem_hello", version)]
struct Args {
    #[command(flatten)]
    session: session::Options,
}

pub fn main() -> ExitCode {
    session::run("shmem_hello", &Args::parse().session, |session| {
        session.phase("init");
        OpenShmem::run(session, Dialect::Current, hello);
    })
}

fn hello(shmem: &OpenShmem<'_>) {
    let (pe, pes) = (shmem.my_pe(), shmem.n_pes());
    println!("Hello from PE {pe} of {pes}");
    let (number, next) = (shmem.malloc(size_of::<i32>()), (pe + 1) % pes);
    shmem.write(number, &(pe as i32).to_ne_bytes());
    shmem.barrier_all();
    let value = shmem.int_get(number, next);
    println!("PE {pe} received value {value} from PE {next}");
    shmem.session.check("shmem_int_get", &[value], &[next as i32]);
    shmem.quiet();
    // SAFETY: it is a whole allocation, and is not used again.
    unsafe { shmem.free(number) };
}
