//! The rest of MPI: each rank passes numbers to its neighbours in every other way.

use super::count;
use crate::mpi::{Comm, Mpi};
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How often to make each exchange
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20, value_parser = count(1 << 20))]
    iterations: usize,
}

/// One rank's place in a ring.
struct Ring {
    rank: usize,
    size: usize,
    next: usize,
    previous: usize,
}

impl Ring {
    fn of(comm: &Comm<'_>) -> Self {
        let (rank, size) = (comm.rank(), comm.size());
        Self { rank, size, next: (rank + 1) % size, previous: (rank + size - 1) % size }
    }

    /// What all ranks' messages of a step add up to.
    fn total(&self, step: usize) -> [i64; 3] {
        [0, 1, 2].map(|index| (0..self.size).map(|rank| message(rank, step)[index]).sum())
    }
}

fn message(rank: usize, step: usize) -> [i64; 3] {
    [rank, step, rank * step + 1].map(|number| number as i64)
}

impl Options {
    pub(crate) fn run(&self, session: &Session) {
        Mpi::run(session, |mpi| {
            let world = mpi.world();
            let ring = Ring::of(&world);
            // It comes last, because a profiler may take its rank from the latest query.
            let (twin, reversed) = (world.dup(), world.split_whole(0, ring.size - 1 - ring.rank));
            let backwards = Ring::of(&reversed);
            session.check("the reversed rank", &[backwards.rank], &[ring.size - 1 - ring.rank]);
            for step in 0..self.iterations {
                exchange(session, &world, &ring, step);
                twin.barrier();
                in_turn(session, &reversed, &backwards, step);
            }
        });
    }

    #[cfg(fortran_mpi)]
    pub(crate) fn run_fortran(&self, session: &Session) {
        Mpi::run(session, |mpi| {
            let (ring, fortran) = (Ring::of(&mpi.world()), mpi.fortran());
            for step in 0..self.iterations {
                let (own, mut got) = (message(ring.rank, step), [-1; 3]);
                let partner = ring.rank ^ 1;
                if partner < ring.size {
                    for sender in [ring.rank.min(partner), ring.rank.max(partner)] {
                        match sender == ring.rank {
                            true => fortran.send(&own, partner),
                            false => fortran.recv(&mut got, partner),
                        }
                    }
                    session.check("MPI_Recv", &got, &message(partner, step));
                }
                fortran.allreduce(&own, &mut got);
                session.check("MPI_Allreduce", &got, &ring.total(step));
                fortran.barrier();
            }
        });
    }

    #[cfg(not(fortran_mpi))]
    pub(crate) fn run_fortran(&self, session: &Session) {
        let reason = "this MPI's Fortran compiler wrapper was not found when stress was built";
        session.fail(crate::session::ABSENT, reason);
    }
}

fn exchange(session: &Session, comm: &Comm<'_>, ring: &Ring, step: usize) {
    let (own, theirs) = (message(ring.rank, step), message(ring.previous, step));
    let receive = |call: &str, expected: [i64; 3], receive: &dyn Fn(&mut [i64])| {
        let mut got = [-1; 3];
        receive(&mut got);
        session.check(call, &got, &expected);
    };
    receive("MPI_Irecv", theirs, &|got| {
        comm.while_sending(&own, ring.next, 1, || comm.irecv_and_wait(got, ring.previous, 1));
    });
    receive("MPI_Mrecv", theirs, &|got| {
        comm.while_sending(&own, ring.next, 2, || comm.probe_and_recv(got, ring.previous, 2));
    });
    receive("MPI_Sendrecv", theirs, &|got| comm.sendrecv(&own, ring.next, got, ring.previous, 3));
    receive("MPI_Iallreduce", ring.total(step), &|got| comm.iallreduce_and_wait(&own, got));
}

/// Blocking calls, which every tool records with their peers: those must be the communicator's.
fn in_turn(session: &Session, comm: &Comm<'_>, ring: &Ring, step: usize) {
    if ring.rank > 0 {
        let mut got = [-1; 3];
        comm.recv(&mut got, ring.previous, 4);
        session.check("MPI_Recv", &got, &message(ring.previous, step));
    }
    if ring.next > 0 {
        comm.send(&message(ring.rank, step), ring.next, 4);
    }
}
