//! Many events in little time.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{count, on_threads, spin, tick};
use crate::mpi::Mpi;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Burst {
    /// Threads that make ranges
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = count(1024))]
    threads: usize,
    /// Ranges on each of them
    #[arg(long, value_name = "N", default_value_t = 25_000, value_parser = count(1 << 30))]
    ranges: usize,
    /// Nanoseconds of work after each range
    #[arg(long, value_name = "NS", default_value_t = 0)]
    gap: u32,
}

impl Burst {
    pub(crate) fn run(&self, session: &Session) {
        /// A host's further cores would only heat it: the threads are not bound to them.
        const MOST_BUSY: usize = 64;
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_BUSY);
        let (start, done) = (Barrier::new(self.threads), AtomicBool::new(false));
        std::thread::scope(|scope| {
            for _ in 0..cores {
                scope.spawn(|| {
                    while !done.load(Relaxed) {
                        std::hint::spin_loop()
                    }
                });
            }
            session.phase("run");
            on_threads(session, self.threads, |_| {
                start.wait();
                for _ in 0..self.ranges {
                    tick(session, false);
                    spin(self.gap.into());
                }
            });
            session.phase("finalize");
            done.store(true, Relaxed);
        });
    }
}

#[derive(clap::Args)]
pub(crate) struct Steady {
    /// The number of barriers
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = count(1 << 30))]
    calls: usize,
    /// Nanoseconds of work after each, which a profiler's own time does not shorten
    #[arg(long, value_name = "NS", default_value_t = 10_000)]
    gap: u32,
}

impl Steady {
    pub(crate) fn run(&self, session: &Session) {
        Mpi::run(session, |mpi| {
            let world = mpi.world();
            // A profiler may learn the rank only from these.
            let (_rank, _size) = (world.rank(), world.size());
            for _ in 0..self.calls {
                world.barrier();
                spin(self.gap.into());
            }
        });
    }
}
