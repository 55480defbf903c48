//! The calls of `fortran/mpi_calls.f90`, which reach MPI through its Fortran bindings.

use std::ffi::c_int;

use super::point_to_point::message;
use super::{Comm, Mpi, int};

const TAG: usize = 5;

unsafe extern "C" {
    fn fortran_send(values: *const i64, length: c_int, peer: c_int, tag: c_int) -> c_int;
    fn fortran_recv(values: *mut i64, length: c_int, peer: c_int, tag: c_int) -> c_int;
    fn fortran_allreduce(values: *const i64, sums: *mut i64, length: c_int) -> c_int;
    safe fn fortran_barrier() -> c_int;
}

/// The world, in Fortran.
pub(crate) struct Fortran<'m>(Comm<'m>);

impl Mpi<'_> {
    pub(crate) fn fortran(&self) -> Fortran<'_> {
        Fortran(self.world())
    }
}

impl Fortran<'_> {
    pub(crate) fn send(&self, data: &[i64], peer: usize) {
        // SAFETY: pointer and length describe `data`.
        self.0.call(c"MPI_Send", message(peer, TAG, size_of_val(data)), || unsafe {
            fortran_send(data.as_ptr(), int(data.len()), int(peer), int(TAG))
        });
    }

    pub(crate) fn recv(&self, data: &mut [i64], peer: usize) {
        // SAFETY: pointer and length describe `data`.
        self.0.call(c"MPI_Recv", message(peer, TAG, size_of_val(data)), || unsafe {
            fortran_recv(data.as_mut_ptr(), int(data.len()), int(peer), int(TAG))
        });
    }

    pub(crate) fn allreduce<const N: usize>(&self, data: &[i64; N], sums: &mut [i64; N]) {
        let bytes = Some(size_of_val(data) as u64);
        // SAFETY: both arrays hold `N` elements.
        self.0.call(
            c"MPI_Allreduce",
            |event| event.bytes = bytes,
            || unsafe { fortran_allreduce(data.as_ptr(), sums.as_mut_ptr(), int(N)) },
        );
    }

    pub(crate) fn barrier(&self) {
        self.0.call(c"MPI_Barrier", |_| {}, || fortran_barrier());
    }
}
