//! The modes of sending, the ways to complete a request, and persistent requests.

use std::ffi::c_void;

use super::*;

/// A step that sends in one mode. `$before` runs once the receive has been posted.
macro_rules! mode {
    ($before:ident, $send:ident $(, $request:ident)?) => {
        |ring| ring.while_receiving(stringify!($send), |own| $before(ring, &mut || {
            $(let mut $request = REQUEST_NULL;)?
            // SAFETY: `own` holds `N` ints, and outlives the wait.
            unsafe {
                call! { ring.world, message(ring.next, TAG), $send(own, N, INT, ring.next, TAG, COMM_WORLD $(, &mut $request)?) }
            }
            $(ring.wait($request);)?
        }))
    };
}

/// A step that completes a receive and a send with one kind of call.
macro_rules! completion {
    (|$ring:ident, $requests:ident| $complete:expr) => {
        // SAFETY: both requests are live, and each list has room for two.
        |$ring| exchange($ring, |$requests| unsafe { $complete })
    };
}

pub(super) const STEPS: Table = &[
    ("MPI_Ssend", mode!(at_once, MPI_Ssend)),
    ("MPI_Issend", mode!(at_once, MPI_Issend, request)),
    ("MPI_Rsend MPI_Barrier", mode!(when_ready, MPI_Rsend)),
    ("MPI_Irsend", mode!(when_ready, MPI_Irsend, request)),
    ("MPI_Bsend MPI_Buffer_attach MPI_Buffer_detach", mode!(buffered, MPI_Bsend)),
    ("MPI_Ibsend", mode!(buffered, MPI_Ibsend, request)),
    ("MPI_Sendrecv_replace", sendrecv_replace),
    (
        "MPI_Waitall MPI_Isend MPI_Irecv",
        completion!(|ring, both| call! { ring.mpi, MPI_Waitall(2, both, STATUSES_IGNORE) }),
    ),
    (
        "MPI_Waitany",
        completion!(|ring, both| until_null(both, |both| {
            call! { ring.mpi, MPI_Waitany(2, both, &mut 0, STATUS_IGNORE) }
        })),
    ),
    (
        "MPI_Waitsome",
        completion!(|ring, both| until_null(both, |both| {
            call! { ring.mpi, MPI_Waitsome(2, both, &mut 0, &mut [0; 2], STATUSES_IGNORE) }
        })),
    ),
    (
        "MPI_Test",
        completion!(|ring, both| for one in both {
            poll(|flag| call! { ring.mpi, MPI_Test(&mut *one, flag, STATUS_IGNORE) });
        }),
    ),
    (
        "MPI_Testall",
        completion!(|ring, both| until_null(both, |both| {
            call! { ring.mpi, MPI_Testall(2, both, &mut 0, STATUSES_IGNORE) }
        })),
    ),
    (
        "MPI_Testany",
        completion!(|ring, both| until_null(both, |both| {
            call! { ring.mpi, MPI_Testany(2, both, &mut 0, &mut 0, STATUS_IGNORE) }
        })),
    ),
    (
        "MPI_Testsome",
        completion!(|ring, both| until_null(both, |both| {
            call! { ring.mpi, MPI_Testsome(2, both, &mut 0, &mut [0; 2], STATUSES_IGNORE) }
        })),
    ),
    (
        "MPI_Request_get_status MPI_Wait",
        completion!(|ring, both| for &mut one in both {
            poll(|flag| call! { ring.mpi, MPI_Request_get_status(one, flag, &mut blank_status()) });
            ring.wait(one);
        }),
    ),
    ("MPI_Cancel MPI_Test_cancelled", cancel),
];

fn at_once(_: &Ring<'_>, send: &mut dyn FnMut()) {
    send();
}

/// A ready send may start only when its receive has been posted.
fn when_ready(ring: &Ring<'_>, send: &mut dyn FnMut()) {
    ring.world.barrier();
    send();
}

fn buffered(ring: &Ring<'_>, send: &mut dyn FnMut()) {
    let ints = ROUNDS * (N + BSEND_OVERHEAD);
    let (mut buffer, mut detached) = (vec![0; ints as usize], std::ptr::null_mut::<c_void>());
    // SAFETY: the buffer has this size, and is detached before it is dropped.
    unsafe {
        call! { ring.mpi, MPI_Buffer_attach(&mut buffer, 4 * ints) }
        send();
        call! { ring.mpi, MPI_Buffer_detach((&raw mut detached).cast::<c_void>(), &mut 0) }
    }
}

fn sendrecv_replace(ring: &Ring<'_>) {
    let (mut both, &Ring { next, previous, .. }) = (data(ring.rank), ring);
    // SAFETY: the buffer holds `N` ints.
    unsafe {
        call! { ring.world, message(next, TAG), MPI_Sendrecv_replace(&mut both, N, INT, next, TAG, previous, TAG, COMM_WORLD, STATUS_IGNORE) }
    }
    ring.received("MPI_Sendrecv_replace", &both);
}

fn exchange(ring: &Ring<'_>, complete: impl FnOnce(&mut [MPI_Request; 2])) {
    let (own, mut got, mut both) = (data(ring.rank), BLANK, [REQUEST_NULL; 2]);
    let Ring { next, previous, .. } = *ring;
    // SAFETY: both buffers hold `N` ints, and outlive `complete`.
    unsafe {
        call! { ring.world, message(previous, TAG), MPI_Irecv(&mut got, N, INT, previous, TAG, COMM_WORLD, &mut both[0]) }
        call! { ring.world, message(next, TAG), MPI_Isend(&own, N, INT, next, TAG, COMM_WORLD, &mut both[1]) }
    }
    complete(&mut both);
    ring.received("a completed request", &got);
}

fn until_null(both: &mut [MPI_Request; 2], mut complete: impl FnMut(&mut [MPI_Request; 2])) {
    poll(|flag| {
        complete(both);
        *flag = (*both == [REQUEST_NULL; 2]).into();
    });
}

/// Nobody sends with this tag. No message arrives, so the ledger describes none.
fn cancel(ring: &Ring<'_>) {
    let (mut got, mut request, mut status, mut flag) = (BLANK, REQUEST_NULL, blank_status(), 0);
    // SAFETY: `got` holds `N` ints, and outlives the wait.
    unsafe {
        call! { ring.mpi, MPI_Irecv(&mut got, N, INT, ring.previous, TAG + 1, COMM_WORLD, &mut request) }
        call! { ring.mpi, MPI_Cancel(&mut request) }
        call! { ring.mpi, MPI_Wait(&mut request, &mut status) }
        call! { ring.mpi, MPI_Test_cancelled(&status, &mut flag) }
    }
    ring.check("MPI_Test_cancelled", &[flag], &[1]);
}

/// How often a persistent request is started.
const ROUNDS: c_int = 3;

/// A step with a persistent send of one mode.
macro_rules! persistent {
    ($ring:expr, $start:ident, $init:ident) => {
        // SAFETY: `own` holds `N` ints, and outlives the request.
        rounds($ring, $start, |own, request| unsafe {
            call! { $ring.mpi, $init(own, N, INT, $ring.next, TAG, COMM_WORLD, request) }
        })
    };
}

pub(super) const PERSISTENT: Table = &[
    ("MPI_Send_init MPI_Recv_init MPI_Startall MPI_Waitall MPI_Request_free", |ring| {
        persistent!(ring, together, MPI_Send_init)
    }),
    ("MPI_Ssend_init", |ring| persistent!(ring, together, MPI_Ssend_init)),
    ("MPI_Rsend_init MPI_Start MPI_Barrier", |ring| persistent!(ring, in_turn, MPI_Rsend_init)),
    ("MPI_Bsend_init MPI_Buffer_attach MPI_Buffer_detach", |ring| {
        buffered(ring, &mut || persistent!(ring, together, MPI_Bsend_init));
    }),
];

fn together(ring: &Ring<'_>, both: &mut [MPI_Request; 2]) {
    // SAFETY: both requests are persistent and inactive.
    unsafe { call!(ring.mpi, MPI_Startall(2, both)) }
}

fn in_turn(ring: &Ring<'_>, [receive, send]: &mut [MPI_Request; 2]) {
    // SAFETY: both requests are persistent and inactive.
    unsafe {
        call! { ring.mpi, MPI_Start(receive) }
        ring.world.barrier();
        call! { ring.mpi, MPI_Start(send) }
    }
}

fn rounds(
    ring: &Ring<'_>,
    start: fn(&Ring<'_>, &mut [MPI_Request; 2]),
    init_send: impl FnOnce(*const c_void, &mut MPI_Request),
) {
    let (mut own, mut got, mut both) = (BLANK, BLANK, [REQUEST_NULL; 2]);
    let (own, got) = (&raw mut own, &raw mut got);
    // SAFETY: both buffers hold `N` ints, outlive the requests, and are used only between rounds.
    unsafe {
        call! { ring.mpi, MPI_Recv_init(got.cast::<c_void>(), N, INT, ring.previous, TAG, COMM_WORLD, &mut both[0]) }
        init_send(own.cast(), &mut both[1]);
        for round in 0..ROUNDS {
            own.write(data(ring.rank + round));
            start(ring, &mut both);
            call! { ring.mpi, MPI_Waitall(2, &mut both, STATUSES_IGNORE) }
            ring.check("a persistent receive", &got.read(), &data(ring.previous + round));
        }
        for request in &mut both {
            call! { ring.mpi, MPI_Request_free(request) }
        }
    }
}
