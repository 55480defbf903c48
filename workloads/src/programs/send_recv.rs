//! Ping-pong between ranks 0 and 1, 2 and 3, and so on. An odd rank out stays idle.

use std::process::ExitCode;

use clap::Parser;

use super::options::{Common, positive, words};
use crate::data::Stream;
use crate::mpi::Mpi;
use crate::session;

/// The reference's count. Later messages are checked as well, but not printed.
const PRINTED_MESSAGES: usize = 10;

/// Passes a counter back and forth within pairs of ranks with MPI_Send and MPI_Recv, and checks it.
#[derive(Parser)]
#[command(name = "send-recv", version)]
struct Args {
    /// Accepted and ignored, as by the reference program
    ignored: Vec<String>,
    /// Round trips: each rank sends and receives this many messages
    #[arg(short = 'n', long, value_name = "N", default_value_t = 5, value_parser = positive())]
    iterations: usize,
    /// Size of a message: the counter, and seeded ints after it
    #[arg(long = "bytes", value_name = "BYTES", default_value = "4", value_parser = words)]
    words: usize,
    #[command(flatten)]
    common: Common,
}

pub fn main() -> ExitCode {
    let args = Args::parse();
    session::run("send-recv", &args.common.session, |s| Mpi::run(s, |mpi| ping_pong(mpi, &args)))
}

fn ping_pong(mpi: &Mpi<'_>, args: &Args) {
    let world = mpi.world();
    let (rank, size) = (world.rank(), world.size());
    let peer = rank ^ 1;
    if peer >= size {
        println!("{rank} has no partner");
        return;
    }
    let data = Stream::new(args.common.seed, rank / 2);
    let mut message: Vec<i32> = (0..args.words).map(|i| data.whole(i) as i32).collect();
    let mut received = message.clone();
    for number in 0..args.iterations.saturating_mul(2) {
        message[0] = (number + 1) as i32;
        let printed = number < PRINTED_MESSAGES;
        if number % 2 == rank % 2 {
            world.send(&message, peer, 0);
            if printed {
                println!("{rank} sent and incremented ping_pong_count {} to {peer}", message[0]);
            }
        } else {
            received.fill(-1);
            world.recv(&mut received, peer, 0);
            mpi.session.check("MPI_Recv", &received, &message);
            if printed {
                println!("{rank} received ping_pong_count {} from {peer}", received[0]);
            }
        }
    }
}
