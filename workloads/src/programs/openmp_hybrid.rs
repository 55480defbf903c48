//! MPI and OpenMP in one process.

use std::process::ExitCode;

use clap::Parser;

use crate::mpi::Mpi;
use crate::npb::{self, Class, cg::Cg};
use crate::{openmp, session};

/// Solves the NAS Parallel Benchmark CG on every rank, each with its own team of threads. After
/// each iteration the ranks compare their estimates with MPI_Allreduce.
#[derive(Parser)]
#[command(name = "openmp-hybrid", version)]
struct Args {
    /// Size of each rank's problem
    #[arg(long, value_enum, ignore_case = true, default_value_t = Class::S)]
    class: Class,
    #[command(flatten)]
    team: openmp::Options,
    #[command(flatten)]
    session: session::Options,
}

pub fn main() -> ExitCode {
    let Args { class, team, session } = Args::parse();
    let options = npb::Options::once(class, team);
    session::run("openmp-hybrid", &session, |session| {
        Mpi::run_serialized(session, |mpi| solve(mpi, &options));
    })
}

fn solve(mpi: &Mpi<'_>, options: &npb::Options) {
    let world = mpi.world();
    let (rank, size) = (world.rank(), world.size());
    npb::run(mpi.session, options, |cg: &Cg| {
        let mut sum = [f64::NAN];
        world.allreduce(&[cg.zeta], &mut sum);
        let name = format!("rank {rank}'s zeta, against the mean of all ranks,");
        npb::verify::<Cg>(mpi.session, &[npb::Quantity::new(name, cg.zeta, sum[0] / size as f64)]);
    });
    world.barrier();
}
