//! The scenarios of the `stress` program.

mod allocations;
pub(crate) mod calls;
pub(crate) mod children;
mod collective;
pub(crate) mod instrumented;
mod kernels;
pub(crate) mod messages;
pub(crate) mod names;
pub(crate) mod on_gpu;
pub(crate) mod planted;
pub(crate) mod ranges;
pub(crate) mod regions;
mod shapes;
pub(crate) mod signals;
mod spins;
pub(crate) mod volume;
pub(crate) mod windows;
mod workers;

use clap::builder::RangedU64ValueParser;
use tracewitness_ledger::now;

use crate::session::{FAILED, Session};

/// The smallest thing that both kinds of tool see: a library call inside a range of its name. MPI
/// allows this one at any time, on any thread and in any process.
fn tick(session: &Session, initialized: bool) {
    let answer = session.call_in_range(c"MPI_Initialized", || crate::mpi::is_initialized(session));
    session.check("MPI_Initialized", &[answer], &[initialized]);
}

fn spin(nanoseconds: u64) {
    let until = now() + nanoseconds;
    while nanoseconds > 0 && now() < until {
        std::hint::spin_loop();
    }
}

fn count(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

/// Runs `body` on so many new threads at once, and waits for all.
fn on_threads(session: &Session, threads: usize, body: impl Fn(usize) + Sync) {
    std::thread::scope(|scope| {
        let body = &body;
        let start = |index| {
            std::thread::Builder::new().spawn_scoped(scope, move || body(index)).unwrap_or_else(
                |error| session.fail(FAILED, format_args!("cannot start a thread: {error}")),
            )
        };
        // Unlike the scope's end, a join waits for the thread's destructors, a tool's too.
        for thread in (0..threads).map(start).collect::<Vec<_>>() {
            thread.join().expect("a panic ends the process");
        }
    });
}
