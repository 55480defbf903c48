//! One-sided calls. Each rank works on the next one's window, which starts with that rank's data.

use std::ffi::c_void;

use mpi::ffi::MPI_Win;

use super::*;

/// A step with a window of its own. `$held` is what this rank's window must hold afterwards.
macro_rules! step {
    (|$ring:ident, $win:ident, $own:ident| $held:expr, $body:block) => {
        |$ring| {
            let $own = data($ring.rank);
            // SAFETY: each buffer holds what its count says, and outlives its epoch.
            with_window($ring, $held, |$win| unsafe { $body })
        }
    };
}

pub(super) const STEPS: Table = &[
    (
        "MPI_Put MPI_Win_fence MPI_Win_allocate MPI_Win_free MPI_Barrier",
        step! { |ring, win, own| data(ring.previous), {
            call! { ring.mpi, MPI_Win_fence(0, win) }
            call! { ring.mpi, MPI_Put(&own, N, INT, ring.next, 0, N, INT, win) }
            call! { ring.mpi, MPI_Win_fence(0, win) }
        }},
    ),
    (
        "MPI_Get MPI_Win_lock MPI_Win_unlock",
        step! { |ring, win, own| own, {
            let mut got = BLANK;
            call! { ring.mpi, MPI_Win_lock(LOCK_EXCLUSIVE, ring.next, 0, win) }
            call! { ring.mpi, MPI_Get(&mut got, N, INT, ring.next, 0, N, INT, win) }
            call! { ring.mpi, MPI_Win_unlock(ring.next, win) }
            ring.check("MPI_Get", &got, &data(ring.next));
        }},
    ),
    (
        "MPI_Accumulate MPI_Win_post MPI_Win_start MPI_Win_complete MPI_Win_wait MPI_Comm_group \
         MPI_Group_free",
        step! { |ring, win, own| added(ring), {
            let mut all = GROUP_NULL;
            call! { ring.mpi, MPI_Comm_group(COMM_WORLD, &mut all) }
            call! { ring.mpi, MPI_Win_post(all, 0, win) }
            call! { ring.mpi, MPI_Win_start(all, 0, win) }
            call! { ring.mpi, MPI_Accumulate(&own, N, INT, ring.next, 0, N, INT, SUM, win) }
            call! { ring.mpi, MPI_Win_complete(win) }
            call! { ring.mpi, MPI_Win_wait(win) }
            call! { ring.mpi, MPI_Group_free(&mut all) }
        }},
    ),
    (
        "MPI_Fetch_and_op MPI_Win_flush MPI_Win_lock_all MPI_Win_unlock_all",
        step! { |ring, win, own| [own[0] + 5, own[1], own[2]], {
            let mut old = -1;
            all_locked(ring, win, || {
                call! { ring.mpi, MPI_Fetch_and_op(&5, &mut old, INT, ring.next, 0, SUM, win) }
                call! { ring.mpi, MPI_Win_flush(ring.next, win) }
                ring.check("MPI_Fetch_and_op", &[old], &[ring.next]);
            });
        }},
    ),
    (
        "MPI_Compare_and_swap MPI_Win_flush_all",
        step! { |ring, win, own| [-5, own[1], own[2]], {
            let mut old = -1;
            all_locked(ring, win, || {
                call! { ring.mpi, MPI_Compare_and_swap(&-5, &ring.next, &mut old, INT, ring.next, 0, win) }
                call! { ring.mpi, MPI_Win_flush_all(win) }
                ring.check("MPI_Compare_and_swap", &[old], &[ring.next]);
            });
        }},
    ),
    (
        "MPI_Get_accumulate MPI_Win_flush_local",
        step! { |ring, win, own| added(ring), {
            let mut old = BLANK;
            all_locked(ring, win, || {
                call! { ring.mpi, MPI_Get_accumulate(&own, N, INT, &mut old, N, INT, ring.next, 0, N, INT, SUM, win) }
                call! { ring.mpi, MPI_Win_flush_local(ring.next, win) }
                ring.check("MPI_Get_accumulate", &old, &data(ring.next));
            });
        }},
    ),
    (
        "MPI_Rput MPI_Win_flush_local_all MPI_Wait",
        step! { |ring, win, own| data(ring.previous), {
            let mut request = REQUEST_NULL;
            all_locked(ring, win, || {
                call! { ring.mpi, MPI_Rput(&own, N, INT, ring.next, 0, N, INT, win, &mut request) }
                call! { ring.mpi, MPI_Win_flush_local_all(win) }
                ring.wait(request);
            });
        }},
    ),
    (
        "MPI_Rget MPI_Win_sync",
        step! { |ring, win, own| own, {
            let (mut got, mut request) = (BLANK, REQUEST_NULL);
            all_locked(ring, win, || {
                call! { ring.mpi, MPI_Win_sync(win) }
                call! { ring.mpi, MPI_Rget(&mut got, N, INT, ring.next, 0, N, INT, win, &mut request) }
                ring.wait(request);
                ring.check("MPI_Rget", &got, &data(ring.next));
            });
        }},
    ),
    (
        "MPI_Raccumulate",
        step! { |ring, win, own| added(ring), {
            let mut request = REQUEST_NULL;
            all_locked(ring, win, || {
                call! { ring.mpi, MPI_Raccumulate(&own, N, INT, ring.next, 0, N, INT, SUM, win, &mut request) }
                ring.wait(request);
            });
        }},
    ),
];

/// This rank's data, and that of the rank before it.
fn added(ring: &Ring<'_>) -> Data {
    [0, 1, 2].map(|index| data(ring.rank)[index] + data(ring.previous)[index])
}

fn all_locked(ring: &Ring<'_>, win: MPI_Win, access: impl FnOnce()) {
    // SAFETY: the window is live, and in no epoch.
    unsafe {
        call! { ring.mpi, MPI_Win_lock_all(0, win) }
        access();
        call! { ring.mpi, MPI_Win_unlock_all(win) }
    }
}

fn with_window(ring: &Ring<'_>, expected: Data, access: impl FnOnce(MPI_Win)) {
    // MPICH 4.0 misplaces the windows of one host unless their size is a multiple of 16.
    const BYTES: mpi::ffi::MPI_Aint = 64;
    let (mut win, mut memory) = (WIN_NULL, std::ptr::null_mut::<Data>());
    // SAFETY: the window has room for the data, and this rank touches it only under its lock.
    unsafe {
        call! { ring.mpi, MPI_Win_allocate(BYTES, 4, INFO_NULL, COMM_WORLD, (&raw mut memory).cast::<c_void>(), &mut win) }
        let locked = |touch: &dyn Fn()| {
            call! { ring.mpi, MPI_Win_lock(LOCK_EXCLUSIVE, ring.rank, 0, win) }
            touch();
            call! { ring.mpi, MPI_Win_unlock(ring.rank, win) }
        };
        locked(&|| memory.write_volatile(data(ring.rank)));
        ring.world.barrier();
        access(win);
        ring.world.barrier();
        locked(&|| ring.check("the window", &memory.read_volatile(), &expected));
        call! { ring.mpi, MPI_Win_free(&mut win) }
    }
}
