//! Products of arrays on a device, from every thread of a team.

use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::error::ErrorKind::ArgumentConflict;
use clap::{CommandFactory, Parser};

use crate::backend::{self, Backend};
use crate::gpu::vmul::{self, Element, MOST_ELEMENTS};
use crate::gpu::{Gpu, Module, Stream, Vendor, offload};
use crate::openmp::{self, Team};
use crate::session::{self, Session};

/// Each thread of an OpenMP team multiplies arrays of int, float and double on a device, and
/// checks the products.
#[derive(Parser)]
#[command(name = "openmp-target", version)]
struct Args {
    /// What runs the kernels [default: the first of these that reaches a GPU, else omp on the CPU]
    #[arg(long, value_enum)]
    backend: Option<Choice>,
    /// Exit with 77 rather than use omp's x86-64 device
    #[arg(long)]
    require_gpu: bool,
    /// Length of each array
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_ELEMENTS as u64))]
    elements: usize,
    /// How often each thread multiplies each type
    #[arg(short = 'n', long, value_name = "N", default_value_t = 2)]
    #[arg(value_parser = super::options::positive())]
    iterations: usize,
    /// Milliseconds that each thread sleeps first
    #[arg(long, value_name = "MS", default_value_t = 50)]
    delay: u64,
    /// On one thread, time each kernel beside the device's own copy (hip and cuda)
    #[arg(long, conflicts_with_all = ["iterations", "delay", "threads", "runtime"])]
    bandwidth: bool,
    #[command(flatten)]
    team: openmp::Options,
    #[command(flatten)]
    session: session::Options,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Choice {
    /// A real `#pragma omp target` region
    Omp,
    /// AMD's GPUs
    Hip,
    /// NVIDIA's GPUs
    Cuda,
}

enum Runtime {
    Omp(offload::Vmul),
    Gpu(Box<Gpu>),
}

/// One thread's way to the device.
enum Route<'a> {
    Omp(&'a offload::Vmul),
    Gpu(Stream<'a>, &'a Module),
}

pub fn main() -> ExitCode {
    let args = Args::parse();
    if args.bandwidth && args.backend == Some(Choice::Omp) {
        Args::command()
            .error(ArgumentConflict, "--bandwidth needs the hip or cuda back end")
            .exit();
    }
    session::run_on(
        "openmp-target",
        &args.session,
        || choose(&args),
        |session, runtime| {
            match &runtime {
                Runtime::Omp(regions) => multiply_on_team(session, &args, || Route::Omp(regions)),
                Runtime::Gpu(gpu) => on_gpu(session, &args, gpu),
            }
            if session.is_right() {
                println!("Success");
            }
        },
    )
}

fn choose(args: &Args) -> Result<Backend<Runtime>, String> {
    let preferred: &[Choice] = if args.bandwidth {
        &[Choice::Hip, Choice::Cuda]
    } else if offload::Vmul::is_for_cpu() {
        &[Choice::Hip, Choice::Cuda, Choice::Omp]
    } else {
        &[Choice::Omp, Choice::Hip, Choice::Cuda]
    };
    let gpu = |vendor| Gpu::open(vendor).map(|gpu| Runtime::Gpu(gpu.into()));
    backend::choose(args.backend, preferred, |choice| match choice {
        Choice::Omp if args.require_gpu && offload::Vmul::is_for_cpu() => {
            Err("built for the x86-64 device, which is no GPU".into())
        }
        Choice::Omp => offload::Vmul::open().map(Runtime::Omp),
        Choice::Hip => gpu(Vendor::Amd),
        Choice::Cuda => gpu(Vendor::Nvidia),
    })
}

impl std::fmt::Display for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Omp(regions) => regions.fmt(f),
            Self::Gpu(gpu) => gpu.fmt(f),
        }
    }
}

fn on_gpu(session: &Session, args: &Args, gpu: &Gpu) {
    let stream = Stream::new(session, &gpu.device);
    let module = gpu.load(&stream, vmul::SOURCE);
    if args.bandwidth {
        session.phase("run");
        bandwidth::<i32>(&stream, &module, args.elements);
        bandwidth::<f32>(&stream, &module, args.elements);
        bandwidth::<f64>(&stream, &module, args.elements);
    } else {
        multiply_on_team(session, args, || Route::Gpu(Stream::new(session, &gpu.device), &module));
    }
}

fn multiply_on_team<'a>(session: &Session, args: &Args, route: impl Fn() -> Route<'a> + Sync) {
    let (team, rounds) = (Team::new(session, &args.team), AtomicUsize::new(0));
    session.phase("run");
    team.parallel(|_| {
        std::thread::sleep(Duration::from_millis(args.delay));
        let route = route();
        for _ in 0..args.iterations {
            let round = rounds.fetch_add(1, Relaxed);
            multiply::<i32>(session, &route, args.elements, round);
            multiply::<f32>(session, &route, args.elements, round);
            multiply::<f64>(session, &route, args.elements, round);
        }
    });
}

fn multiply<T: Element>(session: &Session, route: &Route<'_>, len: usize, round: usize) {
    checked::<T, _>(session, len, round, |a, b, c| match route {
        Route::Omp(regions) => regions.run(session, a, b, c),
        Route::Gpu(stream, module) => vmul::vmul(stream, module, a, b, c),
    });
}

fn bandwidth<T: Element>(stream: &Stream<'_>, module: &Module, len: usize) {
    let vmul::Bandwidth { vmul, copy } = checked::<T, _>(stream.session, len, 0, |a, b, c| {
        vmul::bandwidth(stream, module, (a, b, c))
    });
    let (name, ratio) = (T::NAME, vmul / copy);
    println!("{name}: vmul {:.0} GB/s, copy {:.0} GB/s, ratio {ratio:.3}", vmul / 1e9, copy / 1e9);
}

/// Each round has other factors, so that a product left in device memory does not pass again.
/// A product is rounded once, on any device, so the comparison is exact.
fn checked<T: Element, R>(
    session: &Session,
    len: usize,
    round: usize,
    multiply: impl FnOnce(&[T], &[T], &mut [T]) -> R,
) -> R {
    let factors = |first| (first..first + len).map(T::from_index).collect::<Vec<T>>();
    let (a, b, mut c) = (factors(1), factors(2 + round % (1 << 24)), vec![T::default(); len]);
    let result = session.range(c"vmul", || multiply(&a, &b, &mut c));
    let expected: Vec<T> = a.iter().zip(b).map(|(a, b)| a.times(b)).collect();
    session.check(&format!("vmul of {}", T::NAME), &c, &expected);
    result
}
