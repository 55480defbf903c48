//! Sends and receives.

use std::ffi::{CStr, c_int};

use mpi::ffi;
use tracewitness_ledger::Event;

use super::{Comm, Element, int};

fn message(peer: usize, tag: usize, bytes: usize) -> impl FnOnce(&mut Event<'_>) {
    move |event| {
        (event.peer, event.tag) = (Some(peer as i64), Some(tag as i64));
        event.bytes = Some(bytes as u64);
    }
}

impl Comm<'_> {
    pub(crate) fn send<T: Element>(&self, data: &[T], peer: usize, tag: usize) {
        let (start, count) = (data.as_ptr().cast(), int(data.len()));
        // SAFETY: pointer, count and type describe `data`.
        self.call(c"MPI_Send", message(peer, tag, size_of_val(data)), || unsafe {
            ffi::MPI_Send(start, count, T::datatype(), int(peer), int(tag), self.raw)
        });
    }

    pub(crate) fn recv<T: Element>(&self, data: &mut [T], peer: usize, tag: usize) {
        let (start, count) = (data.as_mut_ptr().cast(), int(data.len()));
        // SAFETY: pointer, count and type describe `data`.
        self.call(c"MPI_Recv", message(peer, tag, size_of_val(data)), || unsafe {
            let status = ffi::RSMPI_STATUS_IGNORE;
            ffi::MPI_Recv(start, count, T::datatype(), int(peer), int(tag), self.raw, status)
        });
    }

    /// One `MPI_Isend` to each peer, then one `MPI_Wait` for each.
    pub(crate) fn isend_and_wait<T: Element>(
        &self,
        data: &[T],
        peers: impl Iterator<Item = usize>,
        tag: usize,
    ) {
        let (start, count) = (data.as_ptr().cast(), int(data.len()));
        let post = |peer: usize| {
            // SAFETY: pointer, count and type describe `data`, which outlives the wait below.
            self.post(c"MPI_Isend", message(peer, tag, size_of_val(data)), |request| unsafe {
                ffi::MPI_Isend(start, count, T::datatype(), int(peer), int(tag), self.raw, request)
            })
        };
        for request in peers.map(post).collect::<Vec<_>>() {
            self.wait(request);
        }
    }

    /// `MPI_Irecv`, then `MPI_Wait`.
    pub(crate) fn irecv_and_wait<T: Element>(&self, data: &mut [T], peer: usize, tag: usize) {
        let (start, count) = (data.as_mut_ptr().cast(), int(data.len()));
        // SAFETY: pointer, count and type describe `data`, which outlives the wait below.
        let request =
            self.post(c"MPI_Irecv", message(peer, tag, size_of_val(data)), |request| unsafe {
                ffi::MPI_Irecv(start, count, T::datatype(), int(peer), int(tag), self.raw, request)
            });
        self.wait(request);
    }

    fn post(
        &self,
        name: &'static CStr,
        describe: impl FnOnce(&mut Event<'_>),
        call: impl FnOnce(*mut ffi::MPI_Request) -> c_int,
    ) -> ffi::MPI_Request {
        // SAFETY: a constant of rsmpi's C shim.
        let mut request = unsafe { ffi::RSMPI_REQUEST_NULL };
        self.call(name, describe, || call(&mut request));
        request
    }

    fn wait(&self, mut request: ffi::MPI_Request) {
        // SAFETY: the request is live, and is consumed here.
        self.mpi.call(
            c"MPI_Wait",
            |_| {},
            || unsafe { ffi::MPI_Wait(&mut request, ffi::RSMPI_STATUS_IGNORE) },
        );
    }
}
