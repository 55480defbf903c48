//! The breadth of MPI, in small steps that each check their result and stand alone.
//!
//! Every step works at any number of ranks. The ledger has an argument only where tools agree on
//! its meaning: none for a null peer, a probe, a persistent request, a window or a file.

mod collectives;
mod communicators;
mod files;
mod peers;
mod requests;
mod types;
pub(crate) mod waits;
mod windows;

use std::ffi::c_int;
use std::time::Duration;

use mpi::ffi::{MPI_Request, MPI_Status};
use tracewitness_ledger::Event;

use self::collectives::Form;
use super::raw::*;
use super::{Comm, Mpi, int};

/// The calls that a step is there to make, with spaces between them, and the step.
pub(crate) type Step = (&'static str, Box<dyn Fn(&Ring<'_>)>);
type Table = &'static [(&'static str, fn(&Ring<'_>))];

/// Each runs in a job of its own, so that a tool which aborts in one is still tried on the others.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Family {
    /// Wildcard and null peers
    Peers,
    /// The modes of sending, and the Wait and Test families
    Requests,
    /// Persistent requests
    Persistent,
    /// Blocking collectives, those with varying counts too
    Collectives,
    /// The same, non-blocking
    Nonblocking,
    /// The same, with MPI_IN_PLACE and MPI_DATATYPE_NULL
    InPlace,
    /// Derived types and packing
    Types,
    /// Groups, communicators, topologies and their collectives
    Topologies,
    /// Windows, with atomics and flushes
    OneSided,
    /// MPI-IO, on a file in the working directory
    Io,
}

impl Family {
    pub(crate) fn steps(self) -> Vec<Step> {
        let table = match self {
            Self::Collectives => return collectives::steps(Form::Blocking),
            Self::Nonblocking => return collectives::steps(Form::Nonblocking),
            Self::InPlace => return collectives::steps(Form::InPlace),
            Self::Peers => peers::STEPS,
            Self::Requests => requests::STEPS,
            Self::Persistent => requests::PERSISTENT,
            Self::Types => types::STEPS,
            Self::Topologies => communicators::STEPS,
            Self::OneSided => windows::STEPS,
            Self::Io => files::STEPS,
        };
        table.iter().map(|&(calls, step)| (calls, Box::new(step) as _)).collect()
    }
}

/// One rank's place in the world.
pub(crate) struct Ring<'m> {
    mpi: &'m Mpi<'m>,
    world: Comm<'m>,
    rank: c_int,
    size: c_int,
    next: c_int,
    previous: c_int,
}

const TAG: c_int = 7;
/// The ints in a message.
const N: c_int = 3;
type Data = [c_int; N as usize];
const BLANK: Data = [-1; _];

/// What a rank sends.
fn data(rank: c_int) -> Data {
    [rank, 10 + rank, 20 + 2 * rank]
}

/// Describes a message of [`Data`].
fn message(peer: c_int, tag: c_int) -> impl FnOnce(&mut Event<'_>) {
    move |event| {
        if peer != PROC_NULL {
            (event.peer, event.tag) = (Some(peer.into()), Some(tag.into()));
            event.bytes = Some(size_of::<Data>() as u64);
        }
    }
}

fn blank_status() -> MPI_Status {
    // SAFETY: a status holds only integers.
    unsafe { std::mem::zeroed() }
}

/// Calls `test` until it sets its flag. The pauses keep the ledger short.
fn poll(mut test: impl FnMut(&mut c_int)) {
    let mut flag = 0;
    test(&mut flag);
    while flag == 0 {
        std::thread::sleep(Duration::from_micros(100));
        test(&mut flag);
    }
}

impl<'m> Ring<'m> {
    pub(crate) fn new(mpi: &'m Mpi<'m>) -> Self {
        let world = mpi.world();
        let (rank, size) = (int(world.rank()), int(world.size()));
        Self { mpi, world, rank, size, next: (rank + 1) % size, previous: (rank + size - 1) % size }
    }

    fn check(&self, what: &str, actual: &[c_int], expected: &[c_int]) {
        self.mpi.session.check(what, actual, expected);
    }

    /// Checks what came from the rank before this one.
    fn received(&self, what: &str, actual: &[c_int]) {
        self.check(what, actual, &data(self.previous));
    }

    fn wait(&self, request: MPI_Request) {
        self.world.wait(request);
    }

    /// Sends to the next rank while `receive` runs, and checks what that gives.
    fn while_sending(&self, what: &str, receive: impl FnOnce(&mut Data)) {
        let mut got = BLANK;
        let (next, tag) = (self.next as usize, TAG as usize);
        self.world.while_sending(&data(self.rank), next, tag, || receive(&mut got));
        self.received(what, &got);
    }

    /// Receives from the rank before while `send` runs, and checks the message.
    fn while_receiving(&self, what: &str, send: impl FnOnce(&Data)) {
        let (mut got, mut request, from) = (BLANK, REQUEST_NULL, self.previous);
        // SAFETY: `got` outlives the wait.
        unsafe {
            call! { self.world, message(from, TAG), MPI_Irecv(&mut got, N, INT, from, TAG, COMM_WORLD, &mut request) }
        }
        send(&data(self.rank));
        self.wait(request);
        self.received(what, &got);
    }
}
