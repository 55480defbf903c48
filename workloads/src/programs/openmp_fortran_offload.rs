//! A target region that a Fortran compiler built.

use std::process::ExitCode;

use clap::Parser;

use crate::backend::Backend;
use crate::gpu::offload::Transpose;
use crate::session::{self, ABSENT, Session};

const ROWS: usize = 128;
const COLUMNS: usize = 256;

/// Transposes a matrix in a Fortran `target` region, checks it, and says whether a device did it.
#[derive(Parser)]
#[command(name = "openmp-fortran-offload", version)]
struct Args {
    /// Accept a region that runs on the host
    #[arg(long, overrides_with = "require_gpu")]
    allow_host: bool,
    /// Exit with 77 if the region runs on the host [default]
    #[arg(long, overrides_with = "allow_host")]
    require_gpu: bool,
    #[command(flatten)]
    session: session::Options,
}

pub fn main() -> ExitCode {
    let args = Args::parse();
    let open = || Transpose::open().map(|runtime| Backend { name: "omp".into(), runtime });
    session::run_on("openmp-fortran-offload", &args.session, open, |session, region| {
        transpose(session, &region, args.allow_host);
    })
}

fn transpose(session: &Session, region: &Transpose, allow_host: bool) {
    // Each element is its own place in the matrix, so none can stand in for another.
    let matrix: Vec<i32> = (0..(ROWS * COLUMNS) as i32).collect();
    let mut transposed = vec![-1; matrix.len()];
    session.phase("run");
    let on_device =
        session.range(c"transpose", || region.run(session, ROWS, &matrix, &mut transposed));
    if !on_device && !allow_host {
        session.fail(
            ABSENT,
            "the OpenMP runtime ran the target region on the host (--allow-host accepts that)",
        );
    }
    let expected: Vec<i32> =
        (0..matrix.len()).map(|at| matrix[at / COLUMNS + ROWS * (at % COLUMNS)]).collect();
    let errors = transposed.iter().zip(&expected).filter(|(found, right)| found != right).count();
    // The reference's output is list-directed.
    println!(" matrix size       ={ROWS:12} x{COLUMNS:12}");
    println!(" validation errors ={errors:12}");
    println!(" ran on a device   = {}", if on_device { "yes" } else { "no" });
    session.check("the transpose", &transposed, &expected);
}
