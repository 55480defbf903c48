//! The on-stream operations of rocSHMEM, and the data that they move.

use std::fmt;
use std::process::ExitCode;

use clap::Parser;

use crate::backend;
use crate::data::Stream;
use crate::gpu::Vendor;
use crate::session::{self, Session};
use crate::shmem::on_stream::Library;
use crate::shmem::openshmem::{self, Dialect, OpenShmem};
use crate::shmem::{Operations, Symmetric};

const BYTES: usize = 64;
const ROOT: usize = 0;
const SIGNALLED: u64 = 1;

// Each operation has a block of its own in the source and in the destination. With one for all, as
// in the reference, they race, and nothing can be checked.
const PUT: usize = 0;
const GET: usize = 1;
const PUT_SIGNAL: usize = 2;
const BROADCAST: usize = 3;
/// The first of one for each PE.
const ALLTOALL: usize = 4;

/// One signal to wait for, one to add to and one to set.
const SIGNALS: usize = 3;
const SIGNAL_BYTES: usize = size_of::<u64>();

/// Runs put, quiet, get, put with signal, signal wait, signal add and set (where the library has
/// them), broadcast, all-to-all, barrier and sync, and checks the data that each moved.
#[derive(Parser)]
#[command(name = "rocshmem-demo", version)]
struct Args {
    /// The library [default: the first of these that is present]
    #[arg(long, value_enum)]
    backend: Option<Choice>,
    /// How often to run the operations
    #[arg(short = 'n', long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = super::options::positive())]
    iterations: usize,
    #[command(flatten)]
    session: session::Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    /// On AMD's GPUs, under mpirun
    Rocshmem,
    /// On NVIDIA's GPUs, one for each PE
    Nvshmem,
    /// On CPUs, under oshrun
    Openshmem,
}

enum Runtime {
    OnStream(Box<Library>),
    OpenShmem,
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OnStream(library) => library.device.fmt(f),
            Self::OpenShmem => f.write_str("host"),
        }
    }
}

pub fn main() -> ExitCode {
    let args = Args::parse();
    let on_stream = |vendor| Library::open(vendor).map(|library| Runtime::OnStream(library.into()));
    let choose = || {
        backend::choose(args.backend, clap::ValueEnum::value_variants(), |choice| match choice {
            Choice::Rocshmem => on_stream(Vendor::Amd),
            Choice::Nvshmem => on_stream(Vendor::Nvidia),
            Choice::Openshmem => openshmem::check_present().map(|()| Runtime::OpenShmem),
        })
    };
    session::run_on("rocshmem-demo", &args.session, choose, |session, runtime| {
        let demo = |shmem: &dyn Operations| Demo::new(session, shmem).run(args.iterations);
        match runtime {
            Runtime::OnStream(library) => library.run(session, |shmem| demo(shmem)),
            Runtime::OpenShmem => OpenShmem::run(session, Dialect::Current, |shmem| demo(shmem)),
        }
        if session.is_right() {
            println!("PE {} of {}: Success", session.placement.rank, session.placement.size);
        }
    })
}

/// Each allocation has two halves, which the iterations take in turn. A PE can thus check one
/// iteration and prepare the next while another PE is a step ahead, with no further call.
struct Demo<'a> {
    session: &'a Session,
    shmem: &'a dyn Operations,
    pe: usize,
    pes: usize,
    source: Symmetric,
    signals: Symmetric,
    destination: Symmetric,
}

impl<'a> Demo<'a> {
    fn new(session: &'a Session, shmem: &'a dyn Operations) -> Self {
        let (pe, pes) = (shmem.my_pe(), shmem.n_pes());
        let half = (ALLTOALL + pes) * BYTES;
        let (source, signals) = (shmem.malloc(2 * half), shmem.malloc(2 * SIGNALS * SIGNAL_BYTES));
        shmem.write(source.part(0, half), &data(0, pe, 0..ALLTOALL + pes));
        shmem.write(signals, &[0; 2 * SIGNALS * SIGNAL_BYTES]);
        // This call's barrier keeps the other PEs away until both are written.
        let destination = shmem.malloc(2 * half);
        Self { session, shmem, pe, pes, source, signals, destination }
    }

    fn run(self, iterations: usize) {
        (0..iterations).for_each(|iteration| self.iterate(iteration));
        for memory in [self.source, self.destination, self.signals] {
            // SAFETY: each is a whole allocation, and the demo is over.
            unsafe { self.shmem.free(memory) };
        }
    }

    fn blocks(&self, memory: Symmetric, iteration: usize, first: usize, count: usize) -> Symmetric {
        memory.part((iteration % 2 * (ALLTOALL + self.pes) + first) * BYTES, count * BYTES)
    }

    fn iterate(&self, iteration: usize) {
        let Self { shmem, pe, pes, .. } = *self;
        let (next, previous, all) = ((pe + 1) % pes, (pe + pes - 1) % pes, ALLTOALL + pes);
        let count = |block| if block == ALLTOALL { pes } else { 1 };
        let from = |block| self.blocks(self.source, iteration, block, count(block));
        let to = |block| self.blocks(self.destination, iteration, block, count(block));
        let [signal, added, set]: [Symmetric; SIGNALS] = std::array::from_fn(|index| {
            self.signals.part((iteration % 2 * SIGNALS + index) * SIGNAL_BYTES, SIGNAL_BYTES)
        });
        let check = |what: &str, memory, expected: &[u8]| {
            let what = format!("iteration {iteration}, {what}");
            self.session.check(&what, &shmem.read(memory), expected);
        };
        let sent = |sender, block| data(iteration, sender, block..block + 1);
        shmem.write(
            self.blocks(self.source, iteration + 1, 0, all),
            &data(iteration + 1, pe, 0..all),
        );

        shmem.put(to(PUT), from(PUT), next);
        shmem.quiet();
        shmem.get(to(GET), from(GET), next);
        shmem.put_signal(to(PUT_SIGNAL), from(PUT_SIGNAL), signal, SIGNALLED, next);
        shmem.signal_wait(signal, SIGNALLED);
        // Before any barrier: the wait alone must have brought these, and the sender's quiet the put.
        check("the signal", signal, &SIGNALLED.to_ne_bytes());
        check("put with signal", to(PUT_SIGNAL), &sent(previous, PUT_SIGNAL));
        check("put", to(PUT), &sent(previous, PUT));
        check("get", to(GET), &sent(next, GET));
        shmem.write(signal, &0u64.to_ne_bytes());
        if shmem.has_signal_updates() {
            shmem.signal_add(added, pe as u64 + 1, next);
            shmem.signal_set(set, (iteration + pe) as u64 + 1, next);
        }
        shmem.broadcast(to(BROADCAST), from(BROADCAST), ROOT);
        shmem.alltoall(to(ALLTOALL), from(ALLTOALL), BYTES);
        shmem.barrier_all();
        shmem.sync_all();

        if shmem.has_signal_updates() {
            // Every second iteration adds to the same signal.
            let sum = (iteration as u64 / 2 + 1) * (previous as u64 + 1);
            check("signal add", added, &sum.to_ne_bytes());
            check("signal set", set, &((iteration + previous) as u64 + 1).to_ne_bytes());
        }
        if pe != ROOT || shmem.broadcast_fills_root() {
            check("broadcast", to(BROADCAST), &sent(ROOT, BROADCAST));
        }
        let expected: Vec<u8> = (0..pes).flat_map(|sender| sent(sender, ALLTOALL + pe)).collect();
        check("all-to-all", to(ALLTOALL), &expected);
    }
}

/// Blocks of a PE's source in one iteration.
fn data(iteration: usize, pe: usize, blocks: std::ops::Range<usize>) -> Vec<u8> {
    let stream = Stream::new(iteration as u64, pe);
    (blocks.start * BYTES..blocks.end * BYTES).map(|index| stream.whole(index) as u8).collect()
}
