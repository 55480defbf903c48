//! The mean of an array that rank 0 scatters, gathered on every rank.

use std::process::ExitCode;

use clap::Parser;

use super::options::Array;
use super::scatter_gather::Parts;
use crate::data::mean;
use crate::mpi::Mpi;
use crate::session;

/// Hands out seeded floats with MPI_Scatter, shares their means with MPI_Allgather, and checks both.
#[derive(Parser)]
#[command(name = "allgather", version)]
struct Args {
    #[command(flatten)]
    array: Array,
}

pub fn main() -> ExitCode {
    let args = Args::parse().array;
    session::run("allgather", &args.common.session, |s| Mpi::run(s, |mpi| allgather(mpi, &args)))
}

fn allgather(mpi: &Mpi<'_>, args: &Array) {
    let world = mpi.world();
    let (rank, size) = (world.rank(), world.size());
    let mut parts = Parts::new(args, rank, size);
    let mut means = vec![0.0; size];
    for _ in 0..args.iterations {
        means.fill(f32::NAN);
        world.allgather(&[parts.scatter(mpi)], &mut means);
        mpi.session.check("MPI_Allgather", &means, &parts.means);
    }
    println!("Avg of all elements from proc {rank} is {:.6}", mean(&means));
    world.barrier();
}
