//! What `witness` adds to one MPI call, and to LAMMPS. Processor time includes the scribe's.
//!
//! Its arguments are the ranks for LAMMPS and the rounds. Ranks that share a core spend their time
//! in waiting for each other, so on a busy machine give 1.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs, mem, ptr};

const WITNESS: &str = env!("CARGO_BIN_EXE_witness");
const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const CALLS: u32 = 2_000_000;

type Fallible<T> = Result<T, Box<dyn Error>>;

/// Seconds.
#[derive(Clone, Copy)]
struct Cost {
    elapsed: f64,
    processor: f64,
}

fn main() -> Fallible<()> {
    // SAFETY: it takes no address. The scribes become this process's children, and so are counted.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) }, 0);
    let mut numbers = env::args().filter_map(|word| word.parse::<usize>().ok());
    let (ranks, rounds) = (numbers.next().unwrap_or(2), numbers.next().unwrap_or(9));
    let dir = tempfile::tempdir()?;
    let tool = |variable, default: &str| env::var(variable).unwrap_or(default.into());
    let (dir, mpirun) = (dir.path(), tool("MPIRUN", "mpirun"));
    run(dir, &format!("{} -O2 -o calls '{CRATE}/benches/calls.c'", tool("MPICC", "mpicc")))?;

    let [idle, busy] = [0, CALLS]
        .map(|calls| compare(dir, rounds, &format!("{mpirun} -np 1"), &format!("./calls {calls}")));
    let ([idle_alone, idle], [alone, with]) = (idle?, busy?);
    let start = idle.processor - idle_alone.processor;
    let each = |seconds: f64| 1e9 * seconds / f64::from(CALLS);
    println!("the start: {:+.1} ms of processor time", 1e3 * start);
    println!(
        "each call: {:+.0} ns elapsed, {:+.0} ns of processor time",
        each(with.elapsed - alone.elapsed - (idle.elapsed - idle_alone.elapsed)),
        each(with.processor - alone.processor - start),
    );

    if run(dir, "command -v lmp").is_err() {
        println!("SKIPPED: LAMMPS, because lmp is not on the PATH");
        return Ok(());
    }
    let lammps =
        format!("lmp -in '{CRATE}/tests/programs/in.melt' -var cells 10 -var steps 500 -log none");
    let [alone, with] = compare(dir, rounds, &format!("{mpirun} -np {ranks}"), &lammps)?;
    let calls = fs::read_to_string(dir.join("rank.0/ledger.jsonl"))?.matches("\"mpi\"").count();
    let percent =
        |alone: f64, with: f64| format!("{alone:.2} s {:+.1}%", 100.0 * (with / alone - 1.0));
    println!(
        "LAMMPS, {calls} calls on each of {ranks} ranks: {} elapsed, {} of processor time",
        percent(alone.elapsed, with.elapsed),
        percent(alone.processor, with.processor),
    );
    Ok(())
}

/// The least of several runs without `witness` and with it, taken in turn.
fn compare(dir: &Path, rounds: usize, launcher: &str, program: &str) -> Fallible<[Cost; 2]> {
    let mut least = [Cost { elapsed: f64::MAX, processor: f64::MAX }; 2];
    for _ in 0..rounds {
        for (least, prefix) in least.iter_mut().zip([String::new(), format!("'{WITNESS}'")]) {
            run(dir, "rm -rf rank.*")?;
            let cost = run(dir, &format!("{launcher} {prefix} {program}"))?;
            least.elapsed = least.elapsed.min(cost.elapsed);
            least.processor = least.processor.min(cost.processor);
        }
    }
    Ok(least)
}

fn run(dir: &Path, line: &str) -> Fallible<Cost> {
    let (start, before) = (Instant::now(), time_of_children());
    let status = Command::new("sh")
        .args(["-c", line])
        .current_dir(dir)
        .envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")])
        .env("OMPI_MCA_rmaps_base_oversubscribe", "1")
        .stdout(Stdio::null())
        .status()?;
    let elapsed = start.elapsed().as_secs_f64();
    // SAFETY: the status may be null. It fails once no child is left.
    while unsafe { libc::waitpid(-1, ptr::null_mut(), libc::__WALL) } > 0 {}
    if !status.success() {
        return Err(format!("{line}: {status}").into());
    }
    Ok(Cost { elapsed, processor: time_of_children() - before })
}

fn time_of_children() -> f64 {
    // SAFETY: zeros are a valid value, and `usage` is a valid place.
    let usage = unsafe {
        let mut usage = mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage), 0);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .iter()
        .sum()
}
