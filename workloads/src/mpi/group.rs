//! Groups of processes, and communicators made from them.

use std::ffi::{CStr, c_int};

use mpi::ffi;

use super::{Comm, Mpi, int};

pub(crate) struct Group<'m> {
    mpi: &'m Mpi<'m>,
    raw: ffi::MPI_Group,
    size: usize,
}

impl<'m> Comm<'m> {
    pub(crate) fn group(&self) -> Group<'m> {
        // SAFETY: the handle is live and `new` is a valid place.
        Group::make(self.mpi, c"MPI_Comm_group", self.ranks, |new| unsafe {
            ffi::MPI_Comm_group(self.raw, new)
        })
    }

    /// `None` for a process outside the group.
    pub(crate) fn create_group(&self, group: &Group<'_>, tag: usize) -> Option<Self> {
        // SAFETY: both handles are live and `new` is a valid place.
        self.derive(c"MPI_Comm_create_group", group.size, |new| unsafe {
            ffi::MPI_Comm_create_group(self.raw, group.raw, int(tag), new)
        })
    }
}

impl<'m> Group<'m> {
    fn make(
        mpi: &'m Mpi<'m>,
        name: &'static CStr,
        size: usize,
        make: impl FnOnce(*mut ffi::MPI_Group) -> c_int,
    ) -> Self {
        // SAFETY: a constant of rsmpi's C shim.
        let mut raw = unsafe { ffi::RSMPI_GROUP_NULL };
        mpi.call(name, |_| {}, || make(&mut raw));
        Self { mpi, raw, size }
    }

    pub(crate) fn include(&self, ranks: &[usize]) -> Self {
        let ranks: Vec<c_int> = ranks.iter().map(|&rank| int(rank)).collect();
        // SAFETY: the handle is live, and the count is the list's length.
        Self::make(self.mpi, c"MPI_Group_incl", ranks.len(), |new| unsafe {
            ffi::MPI_Group_incl(self.raw, int(ranks.len()), ranks.as_ptr(), new)
        })
    }

    pub(crate) fn without(&self, subset: &Self) -> Self {
        // SAFETY: both handles are live and `new` is a valid place.
        Self::make(self.mpi, c"MPI_Group_difference", self.size - subset.size, |new| unsafe {
            ffi::MPI_Group_difference(self.raw, subset.raw, new)
        })
    }

    pub(crate) fn free(mut self) {
        // SAFETY: the handle is live, and is consumed here.
        self.mpi.call(c"MPI_Group_free", |_| {}, || unsafe { ffi::MPI_Group_free(&mut self.raw) });
    }
}
