//! Three ways to broadcast from rank 0, each timed.

use std::process::ExitCode;

use clap::Parser;

use super::options::{Common, elements, positive, words};
use crate::data::Stream;
use crate::mpi::{Comm, Mpi};
use crate::session;

/// Broadcasts seeded ints by MPI_Send, by MPI_Isend and by MPI_Bcast, and checks each.
#[derive(Parser)]
#[command(name = "bcast", version)]
struct Args {
    /// Ints in a message
    #[arg(default_value_t = 30, value_parser = elements())]
    elements: usize,
    /// How often to broadcast in each way
    #[arg(default_value_t = 50, value_parser = positive())]
    trials: usize,
    /// The same as TRIALS
    #[arg(short = 'n', long, value_name = "N", value_parser = positive(), conflicts_with = "trials")]
    iterations: Option<usize>,
    /// Size of a message, instead of ELEMENTS
    #[arg(long = "bytes", value_name = "BYTES", value_parser = words, conflicts_with = "elements")]
    words: Option<usize>,
    #[command(flatten)]
    common: Common,
}

type Method = fn(&Comm<'_>, &mut [i32]);

/// The names are the reference's, with its padding.
const METHODS: [(&str, Method); 3] =
    [("my_bcast ", blocking), ("my_ibcast", non_blocking), ("MPI_Bcast", |c, data| c.bcast(data))];

pub fn main() -> ExitCode {
    let args = Args::parse();
    session::run("bcast", &args.common.session, |s| Mpi::run(s, |mpi| compare(mpi, &args)))
}

fn compare(mpi: &Mpi<'_>, args: &Args) {
    let (len, trials) =
        (args.words.unwrap_or(args.elements), args.iterations.unwrap_or(args.trials));
    let world = mpi.world();
    let rank = world.rank();
    let mut seconds = [0.0; METHODS.len()];
    for trial in 0..trials {
        let source = Stream::new(args.common.seed, trial);
        let expected: Vec<i32> = (0..len).map(|i| source.whole(i) as i32).collect();
        for ((name, method), seconds) in METHODS.iter().zip(&mut seconds) {
            let mut data = if rank == 0 { expected.clone() } else { vec![-1; len] };
            world.barrier();
            let start = mpi.wtime();
            method(&world, &mut data);
            world.barrier();
            *seconds += mpi.wtime() - start;
            mpi.session.check(name.trim_end(), &data, &expected);
        }
    }
    if rank == 0 {
        println!("Data size = {}, Trials = {trials}", len * size_of::<i32>());
        for ((name, _), seconds) in METHODS.iter().zip(seconds) {
            println!("Avg {name} time = {:.6}", seconds / trials as f64);
        }
    }
}

fn blocking(world: &Comm<'_>, data: &mut [i32]) {
    match (world.rank(), world.size()) {
        (0, size) => (1..size).for_each(|peer| world.send(data, peer, 0)),
        _ => world.recv(data, 0, 0),
    }
}

fn non_blocking(world: &Comm<'_>, data: &mut [i32]) {
    match (world.rank(), world.size()) {
        (0, size) => world.isend_and_wait(data, 1..size, 0),
        _ => world.irecv_and_wait(data, 0, 0),
    }
}
