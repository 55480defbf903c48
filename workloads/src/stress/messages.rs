//! The rest of MPI: each rank passes numbers to its neighbours in every other way.

use std::cell::LazyCell;

use super::calls::Only;
use super::count;
use crate::mpi::fortran::{Binding, Fortran};
use crate::mpi::{Comm, Mpi};
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How often to make each exchange
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20, value_parser = count(1 << 20))]
    iterations: usize,
    #[command(flatten)]
    only: Only,
}

#[derive(clap::Args)]
pub(crate) struct InFortran {
    /// Which of MPI's Fortran bindings makes the calls
    #[arg(long, value_enum, default_value = "mpif.h")]
    binding: Binding,
    #[command(flatten)]
    options: Options,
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
        Self::new(comm.rank(), comm.size())
    }

    fn new(rank: usize, size: usize) -> Self {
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

#[derive(Clone, Copy)]
enum Exchange {
    Irecv,
    Mrecv,
    Sendrecv,
    Iallreduce,
    BarrierOnDuplicate,
    InReverse,
}

const EXCHANGES: [(&str, Exchange); 6] = [
    ("MPI_Isend MPI_Irecv MPI_Wait", Exchange::Irecv),
    ("MPI_Mprobe MPI_Mrecv", Exchange::Mrecv),
    ("MPI_Sendrecv", Exchange::Sendrecv),
    ("MPI_Iallreduce", Exchange::Iallreduce),
    ("MPI_Comm_dup MPI_Barrier", Exchange::BarrierOnDuplicate),
    ("MPI_Comm_split MPI_Send MPI_Recv", Exchange::InReverse),
];

impl Options {
    pub(crate) fn run(&self, session: &Session) {
        let exchanges = self.only.select(session, &EXCHANGES);
        Mpi::run(session, |mpi| {
            let world = mpi.world();
            let ring = Ring::of(&world);
            let twin = LazyCell::new(|| world.dup());
            // It comes last, because a profiler may take its rank from the latest query.
            let reversed = LazyCell::new(|| reverse(session, &world, &ring));
            for step in 0..self.iterations {
                let (own, theirs) = (message(ring.rank, step), message(ring.previous, step));
                let Ring { next, previous, .. } = ring;
                for (calls, exchange) in &exchanges {
                    let receive = |expected: [i64; 3], receive: &dyn Fn(&mut [i64])| {
                        let mut got = [-1; 3];
                        receive(&mut got);
                        session.check(calls, &got, &expected);
                    };
                    match exchange {
                        Exchange::Irecv => receive(theirs, &|got| {
                            world.while_sending(&own, next, 1, || {
                                world.irecv_and_wait(got, previous, 1)
                            });
                        }),
                        Exchange::Mrecv => receive(theirs, &|got| {
                            world.while_sending(&own, next, 2, || {
                                world.probe_and_recv(got, previous, 2)
                            });
                        }),
                        Exchange::Sendrecv => {
                            receive(theirs, &|got| world.sendrecv(&own, next, got, previous, 3));
                        }
                        Exchange::Iallreduce => {
                            receive(ring.total(step), &|got| world.iallreduce_and_wait(&own, got));
                        }
                        Exchange::BarrierOnDuplicate => twin.barrier(),
                        Exchange::InReverse => in_turn(session, &reversed.0, &reversed.1, step),
                    }
                }
            }
        });
    }
}

fn reverse<'m>(session: &Session, world: &Comm<'m>, ring: &Ring) -> (Comm<'m>, Ring) {
    let reversed = world.split_whole(0, ring.size - 1 - ring.rank);
    let backwards = Ring::of(&reversed);
    session.check("the reversed rank", &[backwards.rank], &[ring.size - 1 - ring.rank]);
    (reversed, backwards)
}

type FortranExchange = fn(&Session, &Fortran<'_>, &Ring, usize);

const IN_FORTRAN: [(&str, FortranExchange); 3] = [
    ("MPI_Send MPI_Recv", within_pairs),
    ("MPI_Allreduce", |session, fortran, ring, step| {
        let mut got = [-1; 3];
        fortran.allreduce(&message(ring.rank, step), &mut got);
        session.check("MPI_Allreduce", &got, &ring.total(step));
    }),
    ("MPI_Barrier", |_, fortran, _, _| fortran.barrier()),
];

impl InFortran {
    pub(crate) fn run(&self, session: &Session) {
        let exchanges = self.options.only.select(session, &IN_FORTRAN);
        Fortran::run(session, self.binding, |fortran, rank, size| {
            let ring = Ring::new(rank, size);
            for step in 0..self.options.iterations {
                exchanges.iter().for_each(|(_, exchange)| exchange(session, fortran, &ring, step));
            }
        });
    }
}

fn within_pairs(session: &Session, fortran: &Fortran<'_>, ring: &Ring, step: usize) {
    let (partner, mut got) = (ring.rank ^ 1, [-1; 3]);
    if partner < ring.size {
        for sender in [ring.rank.min(partner), ring.rank.max(partner)] {
            match sender == ring.rank {
                true => fortran.send(&message(ring.rank, step), partner),
                false => fortran.recv(&mut got, partner),
            }
        }
        session.check("MPI_Recv", &got, &message(partner, step));
    }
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
