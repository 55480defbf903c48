//! CG and LU beside their peers, on rayon, and without a ledger. `docs/benchmarks.md` has the method.

use std::error::Error;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Solver {
    name: &'static str,
    program: &'static str,
    class: &'static str,
}

const SOLVERS: [Solver; 2] = [
    Solver { name: "CG", program: env!("CARGO_BIN_EXE_openmp-cg"), class: "B" },
    Solver { name: "LU", program: env!("CARGO_BIN_EXE_openmp-lu"), class: "A" },
];
/// Each with the start of the variables that name its binaries.
const PEERS: [(&str, &str); 2] = [("NPB-CPP", "NPB_CPP"), ("NPB-Rust", "NPB_RUST")];
const LEDGER_PAIRS: usize = 25;

struct Entrant {
    label: &'static str,
    program: PathBuf,
    args: Vec<&'static str>,
}

#[derive(Clone, Copy)]
struct Run {
    mops: f64,
    /// Seconds.
    iteration: f64,
    megabytes: f64,
    /// CPU time over wall time. Well below the number of threads, the machine was busy.
    cores: f64,
}

fn setting(name: &str, default: usize) -> Result<usize> {
    let Ok(text) = std::env::var(name) else { return Ok(default) };
    let number = text.parse().ok().filter(|&number| number > 0);
    Ok(number.ok_or(format!("{name}={text:?} is no positive number"))?)
}

/// Waits for a child. Gives its CPU seconds and its peak of resident megabytes, if it succeeded.
fn reap(pid: u32) -> Result<Option<(f64, f64)>> {
    let (mut status, mut usage) = (0, MaybeUninit::uninit());
    // SAFETY: both places are valid, and nothing else waits for this child.
    if unsafe { libc::wait4(pid.try_into()?, &mut status, 0, usage.as_mut_ptr()) } < 0 {
        return Err(io::Error::last_os_error().into());
    }
    // SAFETY: the call succeeded, and so has filled it in.
    let usage: libc::rusage = unsafe { usage.assume_init() };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    Ok((status == 0).then_some((cpu, usage.ru_maxrss as f64 * 1024.0 / 1e6)))
}

/// A run counts only if it solved the right class and verified.
fn run(entrant: &Entrant, class: &str, threads: usize) -> Result<Run> {
    let (dir, start, program) = (tempfile::tempdir()?, Instant::now(), entrant.program.display());
    let mut child = Command::new(&entrant.program)
        .args(&entrant.args)
        .envs(["OMP_NUM_THREADS", "RAY_NUM_THREADS"].map(|name| (name, threads.to_string())))
        .current_dir(dir.path())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot run {program}: {error}"))?;
    let mut text = String::new();
    child.stdout.take().ok_or("no pipe")?.read_to_string(&mut text)?;
    let (cpu, megabytes) = reap(child.id())?.ok_or(format!("{program} failed:\n{text}"))?;
    let result = |label: &str| {
        let mut pairs = text.lines().filter_map(|line| line.split_once('='));
        pairs.find(|pair| pair.0.trim().to_lowercase().starts_with(label)).map(|pair| pair.1.trim())
    };
    if result("class") != Some(class) || result("verification") != Some("SUCCESSFUL") {
        return Err(format!("{program} did not verify class {class}:\n{text}").into());
    }
    let number = |label: &str| {
        let number = result(label).and_then(|text| text.parse::<f64>().ok());
        number.ok_or(format!("{program} printed no number for {label:?}"))
    };
    let (mops, iteration) =
        (number("mop/s total")?, number("time in seconds")? / number("iterations")?);
    Ok(Run { mops, iteration, megabytes, cores: cpu / start.elapsed().as_secs_f64() })
}

/// Each entrant's runs. They take turns, in an order that is reversed from round to round.
fn race(entrants: &[Entrant], class: &str, threads: usize, rounds: usize) -> Result<Vec<Vec<Run>>> {
    let (mut runs, mut order) =
        (vec![Vec::new(); entrants.len()], Vec::from_iter(0..entrants.len()));
    for _ in 0..rounds {
        for &index in &order {
            runs[index].push(run(&entrants[index], class, threads)?);
        }
        order.reverse();
    }
    Ok(runs)
}

/// The lower quartile, the median and the upper quartile.
fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarters| values[values.len() * quarters / 4])
}

fn ours(solver: &Solver, label: &'static str, args: &[&'static str]) -> Entrant {
    Entrant { label, program: solver.program.into(), args: args.into() }
}

/// Gives the medians on OpenMP.
fn against_peers(solver: &Solver, threads: usize, rounds: usize) -> Result<Run> {
    let Solver { name, class, .. } = *solver;
    println!("{name} class {class}, {threads} threads, medians of {rounds}");
    let runtime = |runtime| ours(solver, runtime, &["--class", class, "--runtime", runtime]);
    let mut entrants = vec![runtime("openmp"), runtime("rayon")];
    for (label, prefix) in PEERS {
        let variable = format!("{prefix}_{name}");
        match std::env::var_os(&variable) {
            Some(path) => entrants.push(Entrant { label, program: path.into(), args: Vec::new() }),
            None => println!("  SKIPPED: {label}, because {variable} is not set"),
        }
    }
    let mut medians = Vec::new();
    for (entrant, runs) in entrants.iter().zip(race(&entrants, class, threads, rounds)?) {
        let of = |value: fn(&Run) -> f64| quartiles(runs.iter().map(value));
        let ([low, mops, high], label) = (of(|run| run.mops), entrant.label);
        let (megabytes, cores) = (of(|run| run.megabytes)[1], of(|run| run.cores)[1]);
        println!(
            "  {label:8} {mops:6.0} Mop/s (quartiles {low:.0}, {high:.0}) {megabytes:6.1} MB {cores:.2} cores"
        );
        medians
            .push((label, Run { mops, iteration: of(|run| run.iteration)[1], megabytes, cores }));
    }
    let (openmp, rayon, peers) = (medians[0].1, medians[1].1, &medians[2..]);
    println!("  rayon over openmp: {:.2} (target: at least 0.85)", rayon.mops / openmp.mops);
    if let Some((label, peer)) = peers.iter().max_by(|a, b| a.1.mops.total_cmp(&b.1.mops)) {
        println!("  openmp over {label}: {:.2} (target: at least 1.3)", openmp.mops / peer.mops);
    }
    if let Some((label, peer)) = peers.iter().find(|peer| peer.0 == PEERS[0].0) {
        let ratio = openmp.megabytes / peer.megabytes;
        println!("  memory over {label}'s: {ratio:.2} (target: at most 1)");
    }
    Ok(openmp)
}

/// The ledger's cost drowns in the noise of a large class. But an iteration has the same events in
/// every class, so their time is measured in the smallest and set against the large one's.
fn ledger_cost(solver: &Solver, threads: usize, large: Run) -> Result<()> {
    let args = ["--class", "S", "--min-time", "0.1", "--no-ledger"];
    let entrants = [ours(solver, "ledger", &args[..4]), ours(solver, "no ledger", &args)];
    let runs = race(&entrants, "S", threads, LEDGER_PAIRS)?;
    let costs =
        runs[0].iter().zip(&runs[1]).map(|(with, without)| with.iteration - without.iteration);
    let [low, median, high] = quartiles(costs);
    let percent = 100.0 * median / large.iteration;
    let [low, median, high] = [low, median, high].map(|seconds| seconds * 1e6);
    println!(
        "  the ledger: {median:.1} µs an iteration (quartiles {low:.1}, {high:.1}), \
         or {percent:.3}% (target: under 2)"
    );
    Ok(())
}

fn main() -> std::process::ExitCode {
    let all = || -> Result<()> {
        let threads = setting("NPB_THREADS", std::thread::available_parallelism()?.get())?;
        let rounds = setting("NPB_ROUNDS", 3)?;
        let names: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
        let is_chosen =
            |solver: &&Solver| names.is_empty() || names.iter().any(|n| n == solver.name);
        SOLVERS.iter().filter(is_chosen).try_for_each(|solver| {
            ledger_cost(solver, threads, against_peers(solver, threads, rounds)?)
        })
    };
    u8::from(all().inspect_err(|error| eprintln!("npb: error: {error}")).is_err()).into()
}
