//! Collectives. The root is always rank 0, and reductions are sums.
//!
//! The ledger's `bytes` is the count that was passed times the type's size, so it is per peer.

use std::ffi::{c_int, c_void};

use mpi::ffi;
use tracewitness_ledger::Event;

use super::{Comm, Element, int};

const ROOT: c_int = 0;

fn moves<T>(count: usize) -> impl FnOnce(&mut Event<'_>) {
    move |event| event.bytes = Some((count * size_of::<T>()) as u64)
}

fn rooted<T>(count: usize) -> impl FnOnce(&mut Event<'_>) {
    move |event| {
        event.root = Some(ROOT.into());
        moves::<T>(count)(event);
    }
}

fn pointers<T>(send: &[T], recv: &mut [T]) -> (*const c_void, *mut c_void) {
    (send.as_ptr().cast(), recv.as_mut_ptr().cast())
}

impl Comm<'_> {
    pub(crate) fn barrier(&self) {
        // SAFETY: the handle is live.
        self.call(c"MPI_Barrier", |_| {}, || unsafe { ffi::MPI_Barrier(self.raw) });
    }

    pub(crate) fn bcast<T: Element>(&self, data: &mut [T]) {
        let (start, n) = (data.as_mut_ptr().cast(), data.len());
        // SAFETY: pointer, count and type describe `data`.
        self.call(c"MPI_Bcast", rooted::<T>(n), || unsafe {
            ffi::MPI_Bcast(start, int(n), T::datatype(), ROOT, self.raw)
        });
    }

    pub(crate) fn reduce<T: Element>(&self, send: &[T], recv: &mut [T]) {
        assert_eq!(send.len(), recv.len());
        let ((from, to), n) = (pointers(send, recv), send.len());
        // SAFETY: both buffers hold `n` elements.
        self.call(c"MPI_Reduce", rooted::<T>(n), || unsafe {
            ffi::MPI_Reduce(from, to, int(n), T::datatype(), ffi::RSMPI_SUM, ROOT, self.raw)
        });
    }

    #[inline]
    pub(crate) fn allreduce<T: Element>(&self, send: &[T], recv: &mut [T]) {
        assert_eq!(send.len(), recv.len());
        let ((from, to), n) = (pointers(send, recv), send.len());
        // SAFETY: both buffers hold `n` elements.
        self.call(c"MPI_Allreduce", moves::<T>(n), || unsafe {
            ffi::MPI_Allreduce(from, to, int(n), T::datatype(), ffi::RSMPI_SUM, self.raw)
        });
    }

    /// `MPI_Iallreduce`, then `MPI_Wait`.
    pub(crate) fn iallreduce_and_wait<T: Element>(&self, send: &[T], recv: &mut [T]) {
        assert_eq!(send.len(), recv.len());
        let ((from, to), n) = (pointers(send, recv), send.len());
        // SAFETY: both buffers hold `n` elements, and outlive the wait.
        self.wait(self.post(c"MPI_Iallreduce", moves::<T>(n), |request| unsafe {
            ffi::MPI_Iallreduce(from, to, int(n), T::datatype(), ffi::RSMPI_SUM, self.raw, request)
        }));
    }

    /// Only the root passes `send`; the others pass an empty slice.
    pub(crate) fn scatter<T: Element>(&self, send: &[T], recv: &mut [T]) {
        let ((from, to), n) = (pointers(send, recv), recv.len());
        assert_eq!(send.len(), if self.is_world_root() { n * self.ranks } else { 0 });
        // SAFETY: the root's `send` holds `n` elements for each rank, and `recv` holds `n`.
        self.call(c"MPI_Scatter", rooted::<T>(n), || unsafe {
            ffi::MPI_Scatter(from, int(n), T::datatype(), to, int(n), T::datatype(), ROOT, self.raw)
        });
    }

    pub(crate) fn gather<T: Element>(&self, send: &[T], recv: &mut [T]) {
        assert_eq!(send.len() * self.ranks, recv.len());
        let ((from, to), n) = (pointers(send, recv), send.len());
        // SAFETY: `send` holds `n` elements, and `recv` holds `n` for each rank.
        self.call(c"MPI_Gather", rooted::<T>(n), || unsafe {
            ffi::MPI_Gather(from, int(n), T::datatype(), to, int(n), T::datatype(), ROOT, self.raw)
        });
    }

    pub(crate) fn allgather<T: Element>(&self, send: &[T], recv: &mut [T]) {
        assert_eq!(send.len() * self.ranks, recv.len());
        let ((from, to), n) = (pointers(send, recv), send.len());
        // SAFETY: `send` holds `n` elements, and `recv` holds `n` for each rank.
        self.call(c"MPI_Allgather", moves::<T>(n), || unsafe {
            ffi::MPI_Allgather(from, int(n), T::datatype(), to, int(n), T::datatype(), self.raw)
        });
    }

    pub(crate) fn alltoall<T: Element>(&self, send: &[T], recv: &mut [T]) {
        assert_eq!(send.len(), recv.len());
        let ((from, to), n) = (pointers(send, recv), send.len() / self.ranks);
        // SAFETY: both buffers hold `n` elements for each rank.
        self.call(c"MPI_Alltoall", moves::<T>(n), || unsafe {
            ffi::MPI_Alltoall(from, int(n), T::datatype(), to, int(n), T::datatype(), self.raw)
        });
    }

    /// Each buffer holds its ranks' parts back to back. The ledger's `bytes` is all that is sent.
    pub(crate) fn alltoallv<T: Element>(
        &self,
        (send, send_counts): (&[T], &[c_int]),
        (recv, recv_counts): (&mut [T], &[c_int]),
    ) {
        let send_starts = self.starts(send_counts, send.len());
        let recv_starts = self.starts(recv_counts, recv.len());
        let (from, to) = pointers(send, recv);
        // SAFETY: `starts` has checked that the counts cover each buffer exactly.
        self.call(c"MPI_Alltoallv", moves::<T>(send.len()), || unsafe {
            ffi::MPI_Alltoallv(
                from,
                send_counts.as_ptr(),
                send_starts.as_ptr(),
                T::datatype(),
                to,
                recv_counts.as_ptr(),
                recv_starts.as_ptr(),
                T::datatype(),
                self.raw,
            )
        });
    }

    fn starts(&self, counts: &[c_int], total: usize) -> Vec<c_int> {
        assert!(counts.len() == self.ranks && counts.iter().all(|&count| count >= 0));
        assert_eq!(counts.iter().sum::<c_int>(), int(total));
        counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count))).collect()
    }

    fn is_world_root(&self) -> bool {
        // SAFETY: a constant of rsmpi's C shim.
        assert!(self.raw == unsafe { ffi::RSMPI_COMM_WORLD });
        self.mpi.session.placement.rank == 0
    }
}
