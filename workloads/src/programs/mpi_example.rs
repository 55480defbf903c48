//! Exchanges and all-to-alls on many communicators, all from a second thread.

use std::fmt::Display;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use clap::Parser;

use super::options::{Common, positive, words};
use crate::data::Stream;
use crate::mpi::{Comm, Element, Mpi};
use crate::session;

/// The ranks of the reference's "prime" communicator.
const PRIMES: [usize; 7] = [1, 2, 3, 5, 7, 11, 13];

/// Exchanges seeded data of four types on the world, a duplicate and, from 4 ranks, split and
/// group communicators. A second thread makes the calls, and checks every message.
#[derive(Parser)]
#[command(name = "mpi-example", version)]
struct Args {
    /// Iterations on each communicator
    #[arg(default_value_t = 1, value_parser = positive())]
    n: usize,
    /// The same as N
    #[arg(short = 'n', long, value_name = "N", value_parser = positive(), conflicts_with = "n")]
    iterations: Option<usize>,
    /// Size of a message, rounded up to whole elements [default: one element]
    #[arg(long = "bytes", value_name = "BYTES", value_parser = words)]
    words: Option<usize>,
    /// Milliseconds to sleep before MPI starts; the reference gives samplers this time
    #[arg(long, value_name = "MS", default_value_t = 2000)]
    delay: u64,
    #[command(flatten)]
    common: Common,
}

pub fn main() -> ExitCode {
    let args = Args::parse();
    session::run("mpi-example", &args.common.session, |session| {
        thread::sleep(Duration::from_millis(args.delay));
        Mpi::run_serialized(session, |mpi| {
            let example =
                Example { mpi, args: &args, iterations: args.iterations.unwrap_or(args.n) };
            thread::scope(|scope| drop(scope.spawn(|| example.run())));
        });
    })
}

struct Example<'a> {
    mpi: &'a Mpi<'a>,
    args: &'a Args,
    iterations: usize,
}

/// A communicator, and this process's place in it.
struct Place<'a> {
    comm: &'a Comm<'a>,
    rank: usize,
    size: usize,
}

impl<'a> Place<'a> {
    fn ask(comm: &'a Comm<'a>) -> Self {
        Self { comm, rank: comm.rank(), size: comm.size() }
    }
}

impl Example<'_> {
    fn run(&self) {
        let world = self.mpi.world();
        let size = world.size();
        println!("[mpi-example] Number of iterations: {}", self.iterations);
        self.round(&world);
        let rank = Place::ask(&world).rank;
        if size > 1 {
            let duplicate = world.dup();
            self.round(&duplicate);
            let key = duplicate.rank();
            if size > 3 {
                self.on_splits(&duplicate, key, size);
                self.on_groups(&world, size);
            }
            Place::ask(&duplicate);
        }
        println!("[mpi-example][{rank} of {size}] run_main... Done");
    }

    fn on_splits(&self, parent: &Comm<'_>, key: usize, size: usize) {
        let mut slots: Vec<_> = (0..3).map(|colour| parent.split_whole(colour, key)).collect();
        for i in 3..size {
            slots[i % 3] = parent.split_whole(i % 3, key);
        }
        slots.iter().for_each(Comm::barrier);
        for slot in slots.iter().cycle().take(size) {
            slot.rank();
            self.round(slot);
        }
    }

    fn on_groups(&self, world: &Comm<'_>, size: usize) {
        let everyone = world.group();
        let primes = everyone.include(&PRIMES[..PRIMES.partition_point(|&rank| rank < size)]);
        let of_primes = world.create_group(&primes, 0);
        let others = everyone.without(&primes);
        let of_others = world.create_group(&others, 1);
        let own = of_primes.or(of_others).expect("every rank is in one of the two groups");
        Place::ask(&own);
        self.round(&own);
        for group in [everyone, primes, others] {
            group.free();
        }
    }

    fn round(&self, comm: &Comm<'_>) {
        let place = Place::ask(comm);
        let Place { rank, size, .. } = place;
        let progress = format!(
            "[mpi-example][run][{rank:2}] running {} iterations on {size} ranks... ",
            self.iterations
        );
        println!("{progress}");
        comm.barrier();
        for _ in 0..self.iterations {
            self.exchange(&place, 3, |value| value as i32);
            self.exchange(&place, 4, i64::from);
            self.exchange(&place, 5, |value| value as f32);
            self.exchange(&place, 6, f64::from);
            comm.barrier();
            self.alltoall(&place, |value| value as i32);
            self.alltoall(&place, i64::from);
            self.alltoall(&place, |value| value as f32);
            self.alltoall(&place, f64::from);
        }
        comm.barrier();
        println!("{progress}Done");
    }

    /// The message from one rank to another.
    fn message<T>(&self, place: &Place<'_>, from: usize, to: usize, make: fn(u32) -> T) -> Vec<T> {
        let len = self.args.words.map_or(1, |words| (4 * words).div_ceil(size_of::<T>()));
        let data = Stream::new(self.args.common.seed, from * place.size + to);
        (0..len).map(|i| make(data.whole(i))).collect()
    }

    /// Every rank sends to every other. They take turns, so no send needs a buffer to complete.
    fn exchange<T>(&self, place: &Place<'_>, tag: usize, make: fn(u32) -> T)
    where
        T: Element + PartialEq + Display,
    {
        let size = place.comm.size();
        for sender in 0..size {
            if sender == place.rank {
                for peer in (0..size).filter(|&peer| peer != sender) {
                    place.comm.send(&self.message(place, sender, peer, make), peer, tag);
                }
            } else {
                let expected = self.message(place, sender, place.rank, make);
                let mut received = vec![make(u32::MAX); expected.len()];
                place.comm.recv(&mut received, sender, tag);
                self.mpi.session.check("MPI_Recv", &received, &expected);
            }
        }
    }

    fn alltoall<T>(&self, place: &Place<'_>, make: fn(u32) -> T)
    where
        T: Element + PartialEq + Display,
    {
        let (me, ranks) = (place.rank, 0..place.size);
        let send: Vec<T> = ranks.clone().flat_map(|to| self.message(place, me, to, make)).collect();
        let expected: Vec<T> = ranks.flat_map(|from| self.message(place, from, me, make)).collect();
        let mut received = vec![make(u32::MAX); expected.len()];
        place.comm.alltoall(&send, &mut received);
        self.mpi.session.check("MPI_Alltoall", &received, &expected);
    }
}
