//! One message, put back and forth between two PEs.

use std::process::ExitCode;
use std::sync::atomic::Ordering::Acquire;
use std::time::{Duration, Instant};

use clap::error::ErrorKind::ArgumentConflict;
use clap::{CommandFactory, Parser};

use crate::openmp::wait_for;
use crate::session::{self, FAILED, WRONG_USAGE};
use crate::shmem::openshmem::{Dialect, OpenShmem, STATIC_BYTES};
use crate::shmem::{Operations, Symmetric};

const FLAG: usize = size_of::<i32>();
/// A put's bytes arrive in any order, so its payload may come after its flag, but not this late.
const LATEST_PAYLOAD: Duration = Duration::from_secs(2);
/// Some transports deliver a put only while its target is inside the library. Open MPI's does so
/// for static variables, and polling would never end.
const LONGEST_POLL: Duration = Duration::from_secs(2);

/// Two PEs put a message back and forth, check it each time, and report the latency.
#[derive(Parser)]
#[command(name = "shmem_pingpong", version)]
struct Args {
    /// Round trips; 0 for no end
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10_000)]
    iterations: u64,
    /// Size of the message, of which the last int is a flag
    #[arg(short = 's', long = "bytes", value_name = "BYTES", default_value = "8")]
    #[arg(value_parser = super::options::words)]
    words: usize,
    /// Wait with shmem_int_wait_until, instead of polling
    #[arg(short, long)]
    wait: bool,
    /// PE 1 puts the payload, then a fence, then the flag
    #[arg(short, long)]
    fence: bool,
    /// Use a static variable, instead of the symmetric heap
    #[arg(short, long)]
    global: bool,
    /// Call shmem_quiet after each put
    #[arg(short, long)]
    quiet: bool,
    /// Start with shmem_init and shmem_malloc, instead of start_pes and shmalloc
    #[arg(long)]
    shmem_init: bool,
    #[command(flatten)]
    session: session::Options,
}

pub fn main() -> ExitCode {
    let args = Args::parse();
    if args.global && args.words * FLAG > STATIC_BYTES {
        let reason = format!("with --global the message has at most {STATIC_BYTES} bytes");
        Args::command().error(ArgumentConflict, reason).exit();
    }
    session::run("shmem_pingpong", &args.session, |session| {
        session.phase("init");
        let dialect = if args.shmem_init { Dialect::Current } else { Dialect::Deprecated };
        OpenShmem::run(session, dialect, |shmem| play(shmem, &args));
    })
}

fn play(shmem: &OpenShmem<'_>, args: &Args) {
    let (pe, pes, bytes) = (shmem.my_pe(), shmem.n_pes(), args.words * FLAG);
    if pes != 2 {
        shmem.session.fail(WRONG_USAGE, format_args!("it needs exactly 2 PEs, and has {pes}"));
    }
    let memory =
        if args.global { shmem.static_memory().part(0, bytes) } else { shmem.malloc(bytes) };
    let mut player =
        Player { shmem, args, memory, message: vec![0xff; bytes], polling: !args.wait };
    shmem.write(memory, &player.message);
    shmem.barrier_all();

    let (mut done, mut reported) = (0, (0, Instant::now()));
    while done < args.iterations || args.iterations == 0 {
        player.round_trip(pe, done);
        done += 1;
        let elapsed = reported.1.elapsed();
        if pe == 0 && (done == args.iterations || elapsed.as_secs() >= 1) {
            let one_way = elapsed.as_secs_f64() * 1e6 / (2 * (done - reported.0)) as f64;
            println!("{done} iterations, {bytes} bytes, latency: {one_way:.3} usec");
            reported = (done, Instant::now());
        }
    }
    shmem.barrier_all();
    if !args.global {
        // SAFETY: it is a whole allocation, and is not used again.
        unsafe { shmem.free(memory) };
    }
}

struct Player<'a> {
    shmem: &'a OpenShmem<'a>,
    args: &'a Args,
    memory: Symmetric,
    message: Vec<u8>,
    polling: bool,
}

impl Player<'_> {
    fn round_trip(&mut self, pe: usize, iteration: u64) {
        let (flag, payload) = ((iteration % 128) as i32, self.message.len() - FLAG);
        // Every byte differs from the last message's, and none is the initial 0xff at first.
        for (index, byte) in self.message[..payload].iter_mut().enumerate() {
            *byte = ((index % 251) as u8).wrapping_add(iteration as u8);
        }
        self.message[payload..].copy_from_slice(&flag.to_ne_bytes());
        let (shmem, flag_place) = (self.shmem, self.memory.part(payload, FLAG));
        if pe == 1 {
            self.receive(iteration, flag);
        }
        if pe == 1 && self.args.fence {
            shmem.putmem(self.memory.part(0, payload), &self.message[..payload], 0);
            shmem.fence();
            shmem.int_put(flag_place, flag, 0);
        } else {
            shmem.putmem(self.memory, &self.message, 1 - pe);
        }
        if self.args.quiet {
            shmem.quiet();
        }
        if pe == 0 {
            self.receive(iteration, flag);
        }
    }

    fn receive(&mut self, iteration: u64, flag: i32) {
        let payload = self.message.len() - FLAG;
        if self.polling && !self.poll(payload, LONGEST_POLL) {
            self.polling = false;
            self.shmem.session.warn("no put arrives by itself; going on with shmem_int_wait_until");
        }
        if !self.polling {
            self.shmem.int_wait_for(self.memory.part(payload, FLAG), flag);
        }
        if !self.poll(0, LATEST_PAYLOAD) {
            let what = format!("iteration {iteration}, the message");
            self.shmem.session.check(&what, &self.shmem.read(self.memory), &self.message);
            self.shmem.session.fail(FAILED, "ending the job");
        }
    }

    /// Whether the message's bytes from `first` on arrive in time.
    fn poll(&self, first: usize, patience: Duration) -> bool {
        let (places, mut since) = (&self.shmem.bytes(self.memory)[first..], None);
        wait_for(|| {
            // The time is read first, so that a process that was stopped looks once more.
            let late = since.is_some_and(|since: Instant| since.elapsed() > patience);
            let mut pairs = places.iter().zip(&self.message[first..]);
            if pairs.all(|(place, &byte)| place.load(Acquire) == byte) {
                return Some(true);
            }
            since.get_or_insert_with(Instant::now);
            late.then_some(false)
        })
    }
}
