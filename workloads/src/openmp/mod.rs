//! Teams of threads, on an OpenMP runtime or on rayon.
//!
//! On OpenMP each region, each thread's implicit task in it and each barrier is witnessed. No profiler can
//! see rayon's, so they stay out of the ledger.

#[cfg(fortran)]
pub(crate) mod fortran;
mod gomp;
mod held;
mod pool;
mod wait;

use std::cell::Cell;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clap::builder::RangedU64ValueParser;
use crossbeam_utils::CachePadded;
use tracewitness_ledger::Layer;
use tracewitness_session::Environment;

use self::pool::Pool;
pub(crate) use self::wait::{Bell, wait_for};
use crate::session::{FAILED, Session, WRONG_USAGE};

// The ledger's names. Each profiler's data file maps its own to these.
const REGION: &CStr = c"omp_parallel";
const IMPLICIT_TASK: &CStr = c"omp_implicit_task";
const BARRIER: &CStr = c"omp_barrier";

const MOST_THREADS: usize = 4096;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Runtime {
    /// libomp or libgomp, which profilers can see
    Openmp,
    /// Plain threads, with no events in the ledger
    Rayon,
}

#[derive(clap::Args)]
#[group(id = "team")]
pub(crate) struct Options {
    /// What runs the threads
    #[arg(long, value_enum, default_value_t = Runtime::Openmp)]
    runtime: Runtime,
    /// Threads in the team [default: OMP_NUM_THREADS, else one per core]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_THREADS as u64))]
    threads: Option<usize>,
}

pub(crate) struct Team<'s> {
    pub(crate) session: &'s Session,
    /// `None` on OpenMP.
    pool: Option<Pool>,
    size: usize,
    /// Each member's term of a sum. Sums take turns at the two places, so one barrier is enough.
    terms: Vec<CachePadded<[AtomicU64; 2]>>,
}

impl<'s> Team<'s> {
    pub(crate) fn new(session: &'s Session, options: &Options) -> Self {
        let env = Environment::current();
        let asked = options.threads.or_else(|| {
            let count = env.get("OMP_NUM_THREADS").map(outermost_count)?;
            Some(count.unwrap_or_else(|reason| session.fail(WRONG_USAGE, reason)))
        });
        let (size, cores, pool) = match options.runtime {
            Runtime::Openmp => {
                warn_if_invisible(session, &env);
                (gomp::team_size(asked), gomp::cores(), None)
            }
            Runtime::Rayon => {
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                let size = asked.unwrap_or(cores);
                let pool = Pool::new(size).unwrap_or_else(|error| {
                    session.fail(FAILED, format_args!("cannot start {size} threads: {error}"))
                });
                (size, cores, Some(pool))
            }
        };
        if asked != Some(1) {
            warn_if_bound(session, cores, size);
        }
        Self { session, pool, size, terms: (0..size).map(|_| CachePadded::default()).collect() }
    }

    /// The most members that a region has. With `OMP_DYNAMIC` it may have fewer.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn runtime(&self) -> &'static str {
        if self.pool.is_some() { "rayon" } else { gomp::library() }
    }

    /// Runs `body` on every member at once, and gives the first member's result.
    pub(crate) fn parallel<R: Send + Sync>(&self, body: impl Fn(&Member<'_>) -> R + Sync) -> R {
        let first = OnceLock::new();
        self.region(&|member| {
            let result = body(member);
            if member.index == 0 {
                first.get_or_init(|| result);
            }
        });
        first.into_inner().unwrap_or_else(|| {
            self.session.fail(FAILED, "the runtime returned from a region without running it")
        })
    }

    fn region(&self, body: &(dyn Fn(&Member<'_>) + Sync)) {
        let member = |index, count| Member { team: self, index, count, sums: Cell::new(0) };
        if let Some(pool) = &self.pool {
            return pool.run(&|index| body(&member(index, self.size)));
        }
        let longest_task = AtomicU64::new(0);
        let task = |index, count| {
            self.session.witness(
                Layer::Openmp,
                IMPLICIT_TASK,
                |event| {
                    event.encloses = true;
                    longest_task.fetch_max(event.t1 - event.t0, Relaxed);
                },
                || body(&member(index, count)),
            );
        };
        self.session.witness(
            Layer::Openmp,
            REGION,
            |event| event.min = longest_task.load(Relaxed),
            || gomp::parallel(self.size, &task),
        );
    }
}

/// One thread, inside a region.
pub(crate) struct Member<'t> {
    team: &'t Team<'t>,
    index: usize,
    count: usize,
    /// How many sums it has taken part in.
    sums: Cell<usize>,
}

impl Member<'_> {
    /// This member's chunk of a static schedule over `all`. The chunks are in order, and may be empty.
    pub(crate) fn chunk(&self, all: Range<usize>) -> Range<usize> {
        let edge = |index: usize| all.start + all.len() * index / self.count;
        edge(self.index)..edge(self.index + 1)
    }

    pub(crate) fn barrier(&self) {
        match &self.team.pool {
            Some(pool) => pool.barrier(),
            None => self.team.session.witness(Layer::Openmp, BARRIER, |_| {}, gomp::barrier),
        }
    }

    /// Runs `body` for each number as a task that any member may take, and waits for them. The
    /// ledger has no event for a task, because tools agree on no record of one.
    pub(crate) fn tasks(&self, numbers: Range<usize>, body: &(dyn Fn(usize) + Sync)) {
        match &self.team.pool {
            Some(_) => numbers.for_each(body),
            None => gomp::tasks(numbers, body),
        }
    }

    /// A barrier that adds up the members' terms, in the same order for all.
    pub(crate) fn sum(&self, term: f64) -> f64 {
        let place = self.sums.replace(self.sums.get() + 1) % 2;
        let terms = &self.team.terms[..self.count];
        terms[self.index][place].store(term.to_bits(), Relaxed);
        self.barrier();
        terms.iter().map(|term| f64::from_bits(term[place].load(Relaxed))).sum()
    }
}

/// `OMP_NUM_THREADS` lists a count for each level of nesting.
fn outermost_count(list: &str) -> Result<usize, String> {
    match list.split(',').next().unwrap_or_default().trim().parse() {
        Ok(count @ 1..=MOST_THREADS) => Ok(count),
        _ => Err(format!("OMP_NUM_THREADS={list:?} is no number from 1 to {MOST_THREADS}")),
    }
}

/// Open MPI binds each of up to two ranks to one core, and a team then defaults to one thread.
fn warn_if_bound(session: &Session, cores: usize, threads: usize) {
    // SAFETY: it only reads a setting. A failure gives -1, which warns of nothing.
    let host_cores = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
    if cores == 1 && host_cores > 1 {
        session.warn(format_args!(
            "its team of {threads} is bound to one core of {host_cores}; give mpirun \
             `--bind-to none` or `--map-by slot:PE=N`, or srun `--cpus-per-task=N`"
        ));
    }
}

/// An empty trace is not the profiler's fault if the runtime tells it nothing.
fn warn_if_invisible(session: &Session, env: &Environment) {
    let wants_ompt = env.contains("EZTRACE_TRACE", "ompt")
        || env.is_on("ROCPROFSYS_USE_OMPT")
        || env.is_on("ROCPROF_OMPT_TRACE");
    if wants_ompt && !gomp::has_ompt() {
        session.warn(
            "the profiler expects OMPT, which libgomp lacks; install LLVM's libomp and build \
             again, or preload it",
        );
    }
}
