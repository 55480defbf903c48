//! Calls whose least length is proved. A profiler's event starts at some unknown time after the
//! bracket does, so only evidence from inside the library counts. There are three kinds.
//!
//! - A peer sees the call's message, and keeps back what the call needs to return.
//! - The call's result depends on a reduction that needs the call's own input, and that sleeps.
//! - The library runs a callback of ours on the calling thread, and that sleeps.
//!
//! The calls that only arrange these have other names, so that every call of a name has a `min`.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};

use mpi::ffi::{MPI_Datatype, MPI_Op};

use super::*;
use crate::hold::{Hold, Proof};

pub(crate) type Wait = fn(&Ring<'_>, &Hold);

/// A step that is held inside a call of the `Wait` or `Test` family.
macro_rules! completing {
    (|$request:ident| $function:ident($($argument:expr),*)) => {
        // SAFETY: the request is live and complete, and each list has room for one.
        |ring, hold| on_own_request(ring, hold, |proved, $request| unsafe {
            call! { ring.mpi, proved, $function($($argument),*) }
        })
    };
}

pub(crate) const STEPS: &[(&str, Wait)] = &[
    ("MPI_Ssend", ssend),
    ("MPI_Sendrecv", sendrecv),
    ("MPI_Recv", recv),
    ("MPI_Wait", completing! { |one| MPI_Wait(one, STATUS_IGNORE) }),
    ("MPI_Waitall", completing! { |one| MPI_Waitall(1, one, STATUSES_IGNORE) }),
    ("MPI_Waitany", completing! { |one| MPI_Waitany(1, one, &mut 0, STATUS_IGNORE) }),
    ("MPI_Waitsome", completing! { |one| MPI_Waitsome(1, one, &mut 0, &mut 0, STATUSES_IGNORE) }),
    ("MPI_Allreduce", allreduce),
    ("MPI_Reduce_scatter_block", reduce_scatter_block),
    ("MPI_Reduce", reduce),
    ("MPI_Barrier", barrier),
    ("MPI_Bcast", bcast),
];

/// Where only one rank can be held, this one is, by that one.
const WAITER: c_int = 0;
const HOLDER: c_int = 1;

impl Ring<'_> {
    /// Makes a wait, and makes it again for longer while any rank's proof is loose.
    pub(crate) fn prove(&self, call: &str, first: Duration, wait: Wait) {
        Hold::until_tight(self.mpi.session, call, first, |hold| {
            wait(self, hold);
            let mut all = vec![0; self.size as usize];
            self.world.allgather(&[c_int::from(hold.is_tight())], &mut all);
            !all.contains(&0)
        });
    }

    fn complete(&self, mut request: MPI_Request) {
        // SAFETY: the request is live until the flag is set.
        poll(|flag| unsafe { call!(self.mpi, MPI_Test(&mut request, flag, STATUS_IGNORE)) });
    }

    fn take(&self, from: c_int) {
        let (mut got, mut request) = (BLANK, REQUEST_NULL);
        // SAFETY: `got` holds `N` ints, and outlives the request.
        unsafe {
            call! { self.world, message(from, TAG), MPI_Irecv(&mut got, N, INT, from, TAG, COMM_WORLD, &mut request) }
        }
        self.complete(request);
        self.check("MPI_Irecv", &got, &data(from));
    }

    fn give(&self, to: c_int) {
        self.world.send(&data(self.rank), to as usize, TAG as usize);
    }

    /// Once the probe has seen the waiter's message, the waiter is inside the call that sent it.
    fn keep_waiting(&self, hold: &Hold) {
        // SAFETY: it takes no buffer.
        unsafe {
            call! { self.world, MPI_Probe(WAITER, TAG, COMM_WORLD, STATUS_IGNORE) }
        }
        std::thread::sleep(hold.length);
        self.take(WAITER);
    }
}

/// A synchronous send cannot return before its receive is posted.
fn ssend(ring: &Ring<'_>, hold: &Hold) {
    let proved = hold.proves(Proof::Whole, message(HOLDER, TAG));
    match ring.rank {
        // SAFETY: the buffer holds `N` ints.
        WAITER => unsafe {
            call! { ring.world, proved, MPI_Ssend(&data(WAITER), N, INT, HOLDER, TAG, COMM_WORLD) }
        },
        HOLDER => ring.keep_waiting(hold),
        _ => {}
    }
}

/// It cannot return before the answer is sent.
fn sendrecv(ring: &Ring<'_>, hold: &Hold) {
    let (proved, mut got) = (hold.proves(Proof::Whole, message(HOLDER, TAG)), BLANK);
    if ring.rank == WAITER {
        // SAFETY: both buffers hold `N` ints.
        unsafe {
            call! { ring.world, proved, MPI_Sendrecv(&data(WAITER), N, INT, HOLDER, TAG, &mut got, N, INT, HOLDER, TAG, COMM_WORLD, STATUS_IGNORE) }
        }
        ring.check("MPI_Sendrecv", &got, &data(HOLDER));
    } else if ring.rank == HOLDER {
        ring.keep_waiting(hold);
        ring.give(WAITER);
    }
}

thread_local! {
    /// How long the next callback on this thread is to sleep. On a progress thread it is never set.
    static ARMED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static SLEPT: Cell<u64> = const { Cell::new(0) };
}

fn sleep_if_armed() {
    let (length, start) = (ARMED.take(), tracewitness_ledger::now());
    if !length.is_zero() {
        std::thread::sleep(length);
        SLEPT.set(tracewitness_ledger::now() - start);
    }
}

type Describe<'a> = Box<dyn FnOnce(&mut Event<'_>) + 'a>;

/// Makes a call during which a callback may sleep. If none does, the call has no `min`.
fn armed<'h>(
    hold: &'h Hold,
    describe: impl FnOnce(&mut Event<'_>) + 'h,
    call: impl FnOnce(Describe<'h>),
) {
    SLEPT.set(0);
    ARMED.set(hold.length);
    call(Box::new(hold.proves(Proof::Measured(|| SLEPT.get()), describe)));
    ARMED.take();
}

/// The call that completes a generalized request runs its `free` callback.
fn on_own_request(
    ring: &Ring<'_>,
    hold: &Hold,
    complete: impl FnOnce(Describe<'_>, &mut MPI_Request),
) {
    extern "C" fn query(_: *mut c_void, _: *mut MPI_Status) -> c_int {
        0
    }
    extern "C" fn free(_: *mut c_void) -> c_int {
        sleep_if_armed();
        0
    }
    extern "C" fn cancel(_: *mut c_void, _: c_int) -> c_int {
        0
    }

    let mut request = REQUEST_NULL;
    // SAFETY: the callbacks use no argument.
    unsafe {
        let start = mpi::ffi::MPI_Grequest_start;
        ring.mpi.call(
            c"MPI_Grequest_start",
            |_| {},
            || start(Some(query), Some(free), Some(cancel), null_mut(), &mut request),
        );
        call! { ring.mpi, MPI_Grequest_complete(request) }
    }
    armed(hold, |_| {}, |proved| complete(proved, &mut request));
    ring.check("the request was completed", &[(request == REQUEST_NULL).into()], &[1]);
}

/// While this is above 0, the addition that reaches `RANKS` sleeps for so many nanoseconds.
static LAST_ADDITION: AtomicU64 = AtomicU64::new(0);
static RANKS: AtomicI32 = AtomicI32::new(0);

unsafe extern "C" fn add(
    terms: *mut c_void,
    sums: *mut c_void,
    n: *mut c_int,
    _: *mut MPI_Datatype,
) {
    let mut is_last = false;
    // SAFETY: MPI passes two arrays of `n` of the type that was reduced, which is always `INT`.
    unsafe {
        for index in 0..*n as usize {
            let sum = sums.cast::<c_int>().add(index);
            *sum += *terms.cast::<c_int>().add(index);
            is_last |= *sum == RANKS.load(Relaxed);
        }
    }
    if is_last {
        std::thread::sleep(Duration::from_nanos(LAST_ADDITION.load(Relaxed)));
    }
    sleep_if_armed();
}

fn with_addition(ring: &Ring<'_>, last_takes: Duration, body: impl FnOnce(MPI_Op)) {
    LAST_ADDITION.store(last_takes.as_nanos() as u64, Relaxed);
    RANKS.store(ring.size, Relaxed);
    let (mut op, create) = (OP_NULL, mpi::ffi::MPI_Op_create);
    // SAFETY: `add` is commutative, and the handle is freed once.
    unsafe {
        ring.mpi.call(c"MPI_Op_create", |_| {}, || create(Some(add), 1, &mut op));
        body(op);
        call! { ring.mpi, MPI_Op_free(&mut op) }
    }
}

/// Every rank gives 1. The addition that reaches the number of ranks comes after all of them have
/// entered the call, and before any has the sum, on whichever rank it is made.
fn counting_ranks(
    ring: &Ring<'_>,
    hold: &Hold,
    has_sum: bool,
    count: impl FnOnce(MPI_Op, &mut c_int),
) {
    let mut sum = 0;
    with_addition(ring, hold.length, |op| count(op, &mut sum));
    if has_sum {
        ring.check("the number of ranks", &[sum], &[ring.size]);
    }
}

fn one_int(root: Option<c_int>) -> impl FnOnce(&mut Event<'_>) {
    move |event| (event.root, event.bytes) = (root.map(Into::into), Some(4))
}

fn allreduce(ring: &Ring<'_>, hold: &Hold) {
    // SAFETY: both buffers are one int.
    counting_ranks(ring, hold, true, |op, sum| unsafe {
        call! { ring.world, hold.proves(Proof::Whole, one_int(None)), MPI_Allreduce(&1, sum, 1, INT, op, COMM_WORLD) }
    });
}

fn reduce_scatter_block(ring: &Ring<'_>, hold: &Hold) {
    let ones = vec![1; ring.size as usize];
    // SAFETY: it sends one int for each rank, and receives one.
    counting_ranks(ring, hold, true, |op, sum| unsafe {
        call! { ring.world, hold.proves(Proof::Whole, |_| {}), MPI_Reduce_scatter_block(&ones, sum, 1, INT, op, COMM_WORLD) }
    });
}

/// Only the root needs the sum.
fn reduce(ring: &Ring<'_>, hold: &Hold) {
    let proof = if ring.rank == WAITER { Proof::Whole } else { Proof::None };
    // SAFETY: both buffers are one int.
    counting_ranks(ring, hold, ring.rank == WAITER, |op, sum| unsafe {
        call! { ring.world, hold.proves(proof, one_int(Some(WAITER))), MPI_Reduce(&1, sum, 1, INT, op, WAITER, COMM_WORLD) }
    });
}

/// For calls that show a peer nothing and have no callback. The waiter leaves a non-blocking
/// reduction open, which the library carries on while it waits: the holder gives its term first,
/// and lets the call return later. The ranks that come late have no `min`.
fn with_open_reduction<'h>(
    (ring, hold): (&Ring<'_>, &'h Hold),
    describe: impl FnOnce(&mut Event<'_>) + 'h,
    call: impl FnOnce(Describe<'h>),
) {
    with_addition(ring, Duration::ZERO, |op| {
        let (mut sum, mut request) = (0, REQUEST_NULL);
        if ring.rank == HOLDER {
            ring.take(WAITER);
        }
        // SAFETY: both buffers are one int, and outlive the request.
        unsafe {
            call! { ring.world, MPI_Ireduce(&1, &mut sum, 1, INT, op, WAITER, COMM_WORLD, &mut request) }
        }
        if ring.rank == WAITER {
            ring.give(HOLDER);
            armed(hold, describe, call);
            ring.complete(request);
            ring.check("MPI_Ireduce", &[sum], &[ring.size]);
        } else {
            ring.complete(request);
            std::thread::sleep(hold.length * 3 / 4);
            call(Box::new(describe));
        }
    });
}

fn recv(ring: &Ring<'_>, hold: &Hold) {
    with_open_reduction((ring, hold), message(HOLDER, TAG), |describe| {
        let mut got = BLANK;
        if ring.rank == WAITER {
            // SAFETY: `got` holds `N` ints.
            unsafe {
                call! { ring.world, describe, MPI_Recv(&mut got, N, INT, HOLDER, TAG, COMM_WORLD, STATUS_IGNORE) }
            }
            ring.check("MPI_Recv", &got, &data(HOLDER));
        } else if ring.rank == HOLDER {
            ring.give(WAITER);
        }
    });
}

fn barrier(ring: &Ring<'_>, hold: &Hold) {
    let plain = |_: &mut Event<'_>| {};
    // SAFETY: it takes no buffer.
    with_open_reduction((ring, hold), plain, |describe| unsafe {
        call! { ring.world, describe, MPI_Barrier(COMM_WORLD) }
    });
}

fn bcast(ring: &Ring<'_>, hold: &Hold) {
    let mut shared = ring.rank;
    // SAFETY: the buffer is one int.
    with_open_reduction((ring, hold), one_int(Some(HOLDER)), |describe| unsafe {
        call! { ring.world, describe, MPI_Bcast(&mut shared, 1, INT, HOLDER, COMM_WORLD) }
    });
    ring.check("MPI_Bcast", &[shared], &[HOLDER]);
}
