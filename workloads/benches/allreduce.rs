//! An 8-byte allreduce loop on two ranks, with no ledger and no markers, beside the same loop in C.

use std::env;
use std::error::Error;
use std::process::Command;
use std::time::Instant;

const ITERATIONS: u32 = 2_000_000;
const ROUNDS: usize = 15;

fn seconds(program: &[&str], iterations: u32) -> Result<f64, Box<dyn Error>> {
    let mut job = Command::new(env::var("MPIRUN").unwrap_or("mpirun".into()));
    job.args(["-np", "2"]).args(program).arg(iterations.to_string());
    job.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
    let start = Instant::now();
    let output = job.output()?;
    assert!(output.status.success(), "{job:?}: {output:?}");
    Ok(start.elapsed().as_secs_f64())
}

/// A run of one iteration tells what starting and ending the job cost.
fn nanoseconds_per_call(program: &[&str]) -> Result<f64, Box<dyn Error>> {
    Ok((seconds(program, ITERATIONS + 1)? - seconds(program, 1)?) * 1e9 / f64::from(ITERATIONS))
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn Error>> {
    let plain = concat!(env!("CARGO_TARGET_TMPDIR"), "/plain-allreduce");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/allreduce.c");
    let mpicc = env::var("MPICC").unwrap_or("mpicc".into());
    assert!(Command::new(mpicc).args(["-O2", "-o", plain, source]).status()?.success());
    let ours = [env!("CARGO_BIN_EXE_allreduce"), "--no-ledger", "--no-markers", "--bytes=8", "-n"];

    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push((nanoseconds_per_call(&ours)?, nanoseconds_per_call(&[plain])?));
    }
    println!(
        "allreduce: {:.0} ns per call; in C: {:.0} ns; ratio {:.3} (target: at most 1.05)",
        median(rounds.iter().map(|round| round.0)),
        median(rounds.iter().map(|round| round.1)),
        median(rounds.iter().map(|round| round.0 / round.1)),
    );
    Ok(())
}
