//! Sends and receives.

use std::ffi::{CStr, c_int};

use mpi::ffi;
use tracewitness_ledger::Event;

use super::{Comm, Element, int};

pub(super) fn message(peer: usize, tag: usize, bytes: usize) -> impl FnOnce(&mut Event<'_>) {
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
        for request in peers.map(|peer| self.isend(data, peer, tag)).collect::<Vec<_>>() {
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

    /// `MPI_Isend`, whatever `meanwhile` does, then `MPI_Wait`.
    pub(crate) fn while_sending<T: Element>(
        &self,
        data: &[T],
        peer: usize,
        tag: usize,
        meanwhile: impl FnOnce(),
    ) {
        let request = self.isend(data, peer, tag);
        meanwhile();
        self.wait(request);
    }

    /// `data` must outlive the wait for the request.
    fn isend<T: Element>(&self, data: &[T], peer: usize, tag: usize) -> ffi::MPI_Request {
        let (start, count) = (data.as_ptr().cast(), int(data.len()));
        // SAFETY: pointer, count and type describe `data`, and both callers wait while they hold it.
        self.post(c"MPI_Isend", message(peer, tag, size_of_val(data)), |request| unsafe {
            ffi::MPI_Isend(start, count, T::datatype(), int(peer), int(tag), self.raw, request)
        })
    }

    /// `MPI_Mprobe`, then `MPI_Mrecv`.
    pub(crate) fn probe_and_recv<T: Element>(&self, data: &mut [T], peer: usize, tag: usize) {
        let (start, count, bytes) = (data.as_mut_ptr().cast(), int(data.len()), size_of_val(data));
        // SAFETY: constants of rsmpi's C shim.
        let (mut found, status) = unsafe { (ffi::RSMPI_MESSAGE_NULL, ffi::RSMPI_STATUS_IGNORE) };
        let envelope =
            |event: &mut Event<'_>| (event.peer, event.tag) = (Some(peer as i64), Some(tag as i64));
        // SAFETY: the handle is live and `found` is a valid place.
        self.call(c"MPI_Mprobe", envelope, || unsafe {
            ffi::MPI_Mprobe(int(peer), int(tag), self.raw, &mut found, status)
        });
        // SAFETY: pointer, count and type describe `data`, and the message is consumed here.
        self.mpi.call(
            c"MPI_Mrecv",
            |event| event.bytes = Some(bytes as u64),
            || unsafe { ffi::MPI_Mrecv(start, count, T::datatype(), &mut found, status) },
        );
    }

    /// The ledger has the arguments of the sending half.
    pub(crate) fn sendrecv<T: Element>(
        &self,
        send: &[T],
        to: usize,
        recv: &mut [T],
        from: usize,
        tag: usize,
    ) {
        assert_eq!(send.len(), recv.len());
        let (sent, received) = (send.as_ptr().cast(), recv.as_mut_ptr().cast());
        let (n, kind, t) = (int(send.len()), T::datatype(), int(tag));
        // SAFETY: both buffers hold `n` elements.
        self.call(c"MPI_Sendrecv", message(to, tag, size_of_val(send)), || unsafe {
            let (comm, status) = (self.raw, ffi::RSMPI_STATUS_IGNORE);
            ffi::MPI_Sendrecv(
                sent,
                n,
                kind,
                int(to),
                t,
                received,
                n,
                kind,
                int(from),
                t,
                comm,
                status,
            )
        });
    }

    pub(super) fn post(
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

    pub(super) fn wait(&self, mut request: ffi::MPI_Request) {
        // SAFETY: the request is live, and is consumed here.
        self.mpi.call(
            c"MPI_Wait",
            |_| {},
            || unsafe { ffi::MPI_Wait(&mut request, ffi::RSMPI_STATUS_IGNORE) },
        );
    }
}
