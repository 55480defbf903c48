//! Wildcards and `MPI_PROC_NULL`, where a tool must not take the argument for a rank.

use super::*;

pub(super) const STEPS: Table = &[
    ("MPI_Recv MPI_Get_count", recv_any),
    ("MPI_Irecv", irecv_any),
    ("MPI_Probe MPI_Iprobe", probe_any),
    ("MPI_Mprobe MPI_Mrecv", mprobe_any),
    ("MPI_Improbe MPI_Imrecv", improbe_any),
    ("MPI_Send MPI_Recv", blocking_null),
    ("MPI_Isend MPI_Irecv MPI_Wait", nonblocking_null),
    ("MPI_Sendrecv", shift_off_the_edge),
];

fn check_status(ring: &Ring<'_>, what: &str, status: &MPI_Status) {
    ring.check(what, &[status.MPI_SOURCE, status.MPI_TAG], &[ring.previous, TAG]);
}

fn recv_any(ring: &Ring<'_>) {
    let (mut status, mut count, any) = (blank_status(), 0, message(ANY_SOURCE, ANY_TAG));
    // SAFETY: `got` holds `N` ints.
    ring.while_sending("MPI_Recv", |got| unsafe {
        call! { ring.world, any, MPI_Recv(got, N, INT, ANY_SOURCE, ANY_TAG, COMM_WORLD, &mut status) }
        call! { ring.mpi, MPI_Get_count(&status, INT, &mut count) }
    });
    check_status(ring, "the status of MPI_Recv", &status);
    ring.check("MPI_Get_count", &[count], &[N]);
}

/// The status is ignored, so a tool that wants the sender needs one of its own.
fn irecv_any(ring: &Ring<'_>) {
    let (mut request, any) = (REQUEST_NULL, message(ANY_SOURCE, ANY_TAG));
    // SAFETY: `got` holds `N` ints, and outlives the wait.
    ring.while_sending("MPI_Irecv", |got| unsafe {
        call! { ring.world, any, MPI_Irecv(got, N, INT, ANY_SOURCE, ANY_TAG, COMM_WORLD, &mut request) }
        ring.wait(request);
    });
}

fn probe_any(ring: &Ring<'_>) {
    let (mut first, mut second) = (blank_status(), blank_status());
    // SAFETY: the statuses and the flag are valid places.
    ring.while_sending("MPI_Recv", |got| unsafe {
        call! { ring.world, MPI_Probe(ANY_SOURCE, ANY_TAG, COMM_WORLD, &mut first) }
        poll(|flag| call! { ring.world, MPI_Iprobe(ANY_SOURCE, ANY_TAG, COMM_WORLD, flag, &mut second) });
        ring.world.recv(got, ring.previous as usize, TAG as usize);
    });
    check_status(ring, "MPI_Probe", &first);
    check_status(ring, "MPI_Iprobe", &second);
}

fn mprobe_any(ring: &Ring<'_>) {
    let mut found = MESSAGE_NULL;
    // SAFETY: `got` holds `N` ints, and the message is received once.
    ring.while_sending("MPI_Mrecv", |got| unsafe {
        call! { ring.world, MPI_Mprobe(ANY_SOURCE, ANY_TAG, COMM_WORLD, &mut found, STATUS_IGNORE) }
        call! { ring.mpi, MPI_Mrecv(got, N, INT, &mut found, STATUS_IGNORE) }
    });
}

fn improbe_any(ring: &Ring<'_>) {
    let (mut found, mut request) = (MESSAGE_NULL, REQUEST_NULL);
    // SAFETY: `got` holds `N` ints and outlives the wait, and the message is received once.
    ring.while_sending("MPI_Imrecv", |got| unsafe {
        poll(|flag| call! { ring.world, MPI_Improbe(ANY_SOURCE, ANY_TAG, COMM_WORLD, flag, &mut found, STATUS_IGNORE) });
        call! { ring.mpi, MPI_Imrecv(got, N, INT, &mut found, &mut request) }
        ring.wait(request);
    });
}

fn blocking_null(ring: &Ring<'_>) {
    let (own, mut got, mut status) = (data(ring.rank), BLANK, blank_status());
    // SAFETY: both buffers hold `N` ints.
    unsafe {
        call! { ring.mpi, MPI_Send(&own, N, INT, PROC_NULL, TAG, COMM_WORLD) }
        call! { ring.mpi, MPI_Recv(&mut got, N, INT, PROC_NULL, TAG, COMM_WORLD, &mut status) }
    }
    ring.check("MPI_Recv from nobody", &got, &BLANK);
    ring.check("its status", &[status.MPI_SOURCE, status.MPI_TAG], &[PROC_NULL, ANY_TAG]);
}

fn nonblocking_null(ring: &Ring<'_>) {
    let (own, mut got, [mut send, mut receive]) = (data(ring.rank), BLANK, [REQUEST_NULL; 2]);
    // SAFETY: both buffers hold `N` ints, and outlive the waits.
    unsafe {
        call! { ring.mpi, MPI_Isend(&own, N, INT, PROC_NULL, TAG, COMM_WORLD, &mut send) }
        call! { ring.mpi, MPI_Irecv(&mut got, N, INT, PROC_NULL, TAG, COMM_WORLD, &mut receive) }
    }
    [send, receive, REQUEST_NULL].into_iter().for_each(|request| ring.wait(request));
    ring.check("MPI_Irecv from nobody", &got, &BLANK);
}

/// A halo exchange in a domain that is not periodic.
fn shift_off_the_edge(ring: &Ring<'_>) {
    let (own, mut got) = (data(ring.rank), BLANK);
    let to = if ring.next == 0 { PROC_NULL } else { ring.next };
    let from = if ring.rank == 0 { PROC_NULL } else { ring.previous };
    // SAFETY: both buffers hold `N` ints.
    unsafe {
        call! { ring.mpi, message(to, TAG), MPI_Sendrecv(&own, N, INT, to, TAG, &mut got, N, INT, from, TAG, COMM_WORLD, STATUS_IGNORE) }
    }
    ring.check("MPI_Sendrecv", &got, &if ring.rank == 0 { BLANK } else { data(from) });
}
