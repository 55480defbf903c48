//! Ranges in the places and shapes that tools get wrong.

use std::time::Duration;

use super::{count, on_threads, spin, tick};
use crate::mpi::Mpi;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Ranges before MPI_Init, and again after MPI_Finalize
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = count(1 << 24))]
    outside: usize,
    /// How deeply ranges nest
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = count(2000))]
    depth: usize,
}

impl Options {
    pub(crate) fn run(&self, session: &Session) {
        session.phase("before init");
        (0..self.outside).for_each(|_| tick(session, false));
        Mpi::run(session, |mpi| {
            let world = mpi.world();
            let (_rank, _size) = (world.rank(), world.size());
            session.check("the depth reached", &[nest(session, self.depth)], &[self.depth]);
            around_a_nested_one(session);
            overlap(session);
            end_on_another_thread(session);
            world.barrier();
        });
        session.phase("after finalize");
        (0..self.outside).for_each(|_| tick(session, true));
    }
}

fn nest(session: &Session, levels: usize) -> usize {
    if levels == 0 {
        tick(session, true);
        return 0;
    }
    session.range(c"level", || 1 + nest(session, levels - 1))
}

/// A tool that keeps one start for each thread collapses the outer range.
fn around_a_nested_one(session: &Session) {
    session.range(c"10 ms", || {
        std::thread::sleep(Duration::from_millis(10));
        session.range(c"nested", || spin(1000));
    });
}

fn overlap(session: &Session) {
    let first = session.start_range(c"first to start and to end");
    spin(100_000);
    let second = session.start_range(c"last to start and to end");
    spin(100_000);
    session.stop_range(first);
    spin(100_000);
    session.stop_range(second);
}

fn end_on_another_thread(session: &Session) {
    let range = session.start_range(c"ends on another thread");
    on_threads(session, 1, |_| {
        session.range(c"on the other thread", || spin(100_000));
        session.stop_range(range);
    });
}
