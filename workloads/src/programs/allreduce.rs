//! Mean and standard deviation of all ranks' arrays.

use std::process::ExitCode;

use clap::Parser;

use super::options::Sum;
use super::reduce::{message, total};
use crate::data::{Stream, summable};
use crate::mpi::Mpi;
use crate::session;

/// Finds the mean of seeded floats with MPI_Allreduce and their standard deviation with
/// MPI_Reduce, and checks both.
#[derive(Parser)]
#[command(name = "allreduce", version)]
struct Args {
    #[command(flatten)]
    sum: Sum,
}

pub fn main() -> ExitCode {
    let args = Args::parse().sum;
    session::run("allreduce", &args.common.session, |s| Mpi::run(s, |mpi| allreduce(mpi, &args)))
}

fn allreduce(mpi: &Mpi<'_>, args: &Sum) {
    let world = mpi.world();
    let (rank, size) = (world.rank(), world.size());
    let (local, expected) = (message(args, rank, size), total(args, size));
    let mut sum = vec![0.0; local.len()];
    for _ in 0..args.iterations {
        sum.fill(f32::NAN);
        world.allreduce(&local, &mut sum);
        mpi.session.check("MPI_Allreduce", &sum, &expected);
    }

    let count = size * args.elements;
    let mean = expected[0] / count as f32;
    let deviation = |rank: usize| {
        let values = Stream::new(args.common.seed, rank).fractions(args.elements);
        summable(values.map(|value| f64::from(value - mean).powi(2)).sum(), count)
    };
    let mut squares = [f32::NAN];
    world.reduce(&[deviation(rank)], &mut squares);
    if rank == 0 {
        mpi.session.check("MPI_Reduce", &squares, &[(0..size).map(deviation).sum()]);
        let spread = (squares[0] / count as f32).sqrt();
        println!("Mean - {:.6}, Standard deviation = {spread:.6}", sum[0] / count as f32);
    }
    world.barrier();
}
