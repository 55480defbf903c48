//! Binning: each value goes to the rank that owns its share of [0, 1).

use std::process::ExitCode;

use clap::Parser;

use super::options::Array;
use crate::data::Stream;
use crate::mpi::Mpi;
use crate::session;

/// Sorts seeded floats into one bin per rank with MPI_Alltoall and MPI_Alltoallv, and checks both.
#[derive(Parser)]
#[command(name = "all2all", version)]
struct Args {
    #[command(flatten)]
    array: Array,
}

pub fn main() -> ExitCode {
    let args = Args::parse().array;
    session::run("all2all", &args.common.session, |s| Mpi::run(s, |mpi| all2all(mpi, &args)))
}

fn all2all(mpi: &Mpi<'_>, args: &Array) {
    let world = mpi.world();
    let (rank, size) = (world.rank(), world.size());
    let outgoing = bins(args, rank, size);
    let incoming: Vec<_> = (0..size).map(|from| bins(args, from, size).swap_remove(rank)).collect();
    let counts =
        |bins: &[Vec<f32>]| -> Vec<i32> { bins.iter().map(|bin| bin.len() as i32).collect() };
    let (send, send_counts) = (outgoing.concat(), counts(&outgoing));
    let (expected, expected_counts) = (incoming.concat(), counts(&incoming));

    let (mut recv, mut recv_counts) = (vec![0.0; expected.len()], vec![0; size]);
    for _ in 0..args.iterations {
        recv_counts.fill(-1);
        world.alltoall(&send_counts, &mut recv_counts);
        mpi.session.check("MPI_Alltoall", &recv_counts, &expected_counts);
        // Wrong counts must not size a receive, so the known ones do.
        recv.fill(f32::NAN);
        world.alltoallv((&send, &send_counts), (&mut recv, &expected_counts));
        mpi.session.check("MPI_Alltoallv", &recv, &expected);
    }
    let (low, high) = (rank as f64 / size as f64, (rank + 1) as f64 / size as f64);
    println!("Process {rank} received {} numbers in bin [{low:.6} - {high:.6})", recv.len());
    world.barrier();
}

/// A rank's values, sorted, by the rank that they go to.
fn bins(args: &Array, rank: usize, size: usize) -> Vec<Vec<f32>> {
    let mut values: Vec<f32> = Stream::new(args.common.seed, rank).fractions(args.len()).collect();
    values.sort_unstable_by(f32::total_cmp);
    let mut bins = vec![Vec::new(); size];
    for value in values {
        bins[(f64::from(value) * size as f64) as usize].push(value);
    }
    bins
}
