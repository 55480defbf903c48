//! The sum of all ranks' arrays, on rank 0.

use std::process::ExitCode;

use clap::Parser;

use super::options::Sum;
use crate::data::{Stream, summable};
use crate::mpi::Mpi;
use crate::session;

/// Sums seeded floats over all ranks with MPI_Reduce, and checks the result.
#[derive(Parser)]
#[command(name = "reduce", version)]
struct Args {
    #[command(flatten)]
    sum: Sum,
}

pub fn main() -> ExitCode {
    let args = Args::parse().sum;
    session::run("reduce", &args.common.session, |s| Mpi::run(s, |mpi| reduce(mpi, &args)))
}

fn reduce(mpi: &Mpi<'_>, args: &Sum) {
    let world = mpi.world();
    let (rank, size) = (world.rank(), world.size());
    let (local, expected) = (message(args, rank, size), total(args, size));
    let average = local[0] / args.elements as f32;
    println!("Local sum for process {rank} - {:.6}, avg = {average:.6}", local[0]);
    let mut sum = vec![0.0; local.len()];
    for _ in 0..args.iterations {
        sum.fill(f32::NAN);
        world.reduce(&local, &mut sum);
        if rank == 0 {
            mpi.session.check("MPI_Reduce", &sum, &expected);
        }
    }
    if rank == 0 {
        println!("Total sum = {:.6}, avg = {:.6}", sum[0], sum[0] / (size * args.elements) as f32);
    }
    world.barrier();
}

/// What a rank contributes: the sum of its array, then seeded values up to the message's size.
pub(super) fn message(args: &Sum, rank: usize, size: usize) -> Vec<f32> {
    let data = Stream::new(args.common.seed, rank);
    let sum = summable(data.fractions(args.elements).map(f64::from).sum(), size * args.elements);
    let filler = data.fractions(args.words - 1).map(|value| summable(value.into(), size));
    std::iter::once(sum).chain(filler).collect()
}

/// The sum of all ranks' messages, computed without MPI.
pub(super) fn total(args: &Sum, size: usize) -> Vec<f32> {
    let mut total = vec![0.0; args.words];
    for rank in 0..size {
        total.iter_mut().zip(message(args, rank, size)).for_each(|(sum, term)| *sum += term);
    }
    total
}
