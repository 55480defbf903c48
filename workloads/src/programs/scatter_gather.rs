//! The mean of an array that rank 0 scatters, gathered back on rank 0.

use std::process::ExitCode;

use clap::Parser;

use super::options::Array;
use crate::data::{Stream, mean};
use crate::mpi::Mpi;
use crate::session;

/// Hands out seeded floats with MPI_Scatter, collects their means with MPI_Gather, and checks both.
#[derive(Parser)]
#[command(name = "scatter-gather", version)]
struct Args {
    #[command(flatten)]
    array: Array,
}

pub fn main() -> ExitCode {
    let args = Args::parse().array;
    session::run("scatter-gather", &args.common.session, |s| {
        Mpi::run(s, |mpi| scatter_gather(mpi, &args));
    })
}

fn scatter_gather(mpi: &Mpi<'_>, args: &Array) {
    let world = mpi.world();
    let (rank, size) = (world.rank(), world.size());
    let mut parts = Parts::new(args, rank, size);
    let mut means = vec![0.0; size];
    for _ in 0..args.iterations {
        means.fill(f32::NAN);
        world.gather(&[parts.scatter(mpi)], &mut means);
        if rank == 0 {
            mpi.session.check("MPI_Gather", &means, &parts.means);
        }
    }
    if rank == 0 {
        println!("Avg of all elements is {:.6}", mean(&means));
        println!("Avg computed across original data is {:.6}", mean(&parts.whole));
    }
    world.barrier();
}

/// An array with one part for each rank.
pub(super) struct Parts {
    /// All parts on rank 0; empty elsewhere.
    whole: Vec<f32>,
    own: Vec<f32>,
    received: Vec<f32>,
    /// Each part's mean, computed without MPI.
    pub(super) means: Vec<f32>,
}

impl Parts {
    pub(super) fn new(args: &Array, rank: usize, size: usize) -> Self {
        let part = |rank: usize| -> Vec<f32> {
            Stream::new(args.common.seed, rank).fractions(args.len()).collect()
        };
        Self {
            whole: if rank == 0 { (0..size).flat_map(part).collect() } else { Vec::new() },
            own: part(rank),
            received: vec![0.0; args.len()],
            means: (0..size).map(|rank| mean(&part(rank))).collect(),
        }
    }

    /// Scatters the array, checks this rank's part and gives its mean.
    pub(super) fn scatter(&mut self, mpi: &Mpi<'_>) -> f32 {
        self.received.fill(f32::NAN);
        mpi.world().scatter(&self.whole, &mut self.received);
        mpi.session.check("MPI_Scatter", &self.received, &self.own);
        mean(&self.received)
    }
}
