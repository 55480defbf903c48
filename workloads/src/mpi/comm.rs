//! Communicators: asking about them and making more. As in the references, none is freed.

use std::ffi::{CStr, c_int};
use std::sync::atomic::Ordering;

use mpi::ffi;
use tracewitness_ledger::Event;
use tracewitness_session::Placement;

use super::{Mpi, int};
use crate::session::WRONG_USAGE;

pub(crate) struct Comm<'m> {
    pub(super) mpi: &'m Mpi<'m>,
    pub(super) raw: ffi::MPI_Comm,
    /// Its name in the ledger; `None` is the world.
    name: Option<String>,
    /// Known without asking MPI, which would be one more call.
    pub(super) ranks: usize,
}

impl Mpi<'_> {
    pub(crate) fn world(&self) -> Comm<'_> {
        // SAFETY: a constant of rsmpi's C shim.
        let raw = unsafe { ffi::RSMPI_COMM_WORLD };
        Comm { mpi: self, raw, name: None, ranks: self.session.placement.size as usize }
    }
}

impl<'m> Comm<'m> {
    /// A call on this communicator.
    #[inline(always)]
    pub(super) fn call(
        &self,
        name: &'static CStr,
        describe: impl FnOnce(&mut Event<'_>),
        call: impl FnOnce() -> c_int,
    ) {
        self.mpi.call(
            name,
            |event| {
                event.comm = Some(self.name.as_deref().unwrap_or("world").into());
                event.ranks = self.name.as_ref().map(|_| self.ranks as u32);
                describe(event);
            },
            call,
        );
    }

    pub(crate) fn rank(&self) -> usize {
        // SAFETY: the handle is live and `rank` is a valid place.
        self.rank_by(|rank| unsafe { ffi::MPI_Comm_rank(self.raw, rank) })
    }

    pub(crate) fn size(&self) -> usize {
        // SAFETY: the handle is live and `size` is a valid place.
        self.size_by(|size| unsafe { ffi::MPI_Comm_size(self.raw, size) })
    }

    pub(super) fn rank_by(&self, ask: impl FnOnce(&mut c_int) -> c_int) -> usize {
        let mut rank = 0;
        self.call(c"MPI_Comm_rank", |_| {}, || ask(&mut rank));
        self.agreed("rank", rank, self.mpi.session.placement.rank)
    }

    pub(super) fn size_by(&self, ask: impl FnOnce(&mut c_int) -> c_int) -> usize {
        let mut size = 0;
        self.call(c"MPI_Comm_size", |_| {}, || ask(&mut size));
        let size = self.agreed("size", size, self.mpi.session.placement.size);
        assert_eq!(size, self.ranks, "a communicator has an unexpected size");
        size
    }

    /// Under another MPI's launcher every process is rank 0 of 1, and would happily pass alone.
    fn agreed(&self, what: &str, answer: c_int, launched: u32) -> usize {
        let session = self.mpi.session;
        if self.name.is_none() && answer as u32 != launched {
            session.fail(WRONG_USAGE, disagreement(&session.placement, what, answer as u32));
        }
        answer as usize
    }

    pub(crate) fn dup(&self) -> Self {
        // SAFETY: the handle is live and `new` is a valid place.
        let made = self
            .derive(c"MPI_Comm_dup", self.ranks, |new| unsafe { ffi::MPI_Comm_dup(self.raw, new) });
        made.expect("MPI_Comm_dup gave no communicator")
    }

    /// `MPI_Comm_split` where all ranks give the same colour.
    pub(crate) fn split_whole(&self, colour: usize, key: usize) -> Self {
        // SAFETY: the handle is live and `new` is a valid place.
        let made = self.derive(c"MPI_Comm_split", self.ranks, |new| unsafe {
            ffi::MPI_Comm_split(self.raw, int(colour), int(key), new)
        });
        made.expect("MPI_Comm_split gave no communicator")
    }

    /// Makes a communicator of `ranks` ranks; `None` if this process is not one of them.
    pub(super) fn derive(
        &self,
        name: &'static CStr,
        ranks: usize,
        make: impl FnOnce(*mut ffi::MPI_Comm) -> c_int,
    ) -> Option<Self> {
        // SAFETY: a constant of rsmpi's C shim.
        let null = unsafe { ffi::RSMPI_COMM_NULL };
        let mut raw = null;
        self.call(name, |_| {}, || make(&mut raw));
        let number = self.mpi.comms.fetch_add(1, Ordering::Relaxed) + 1;
        (raw != null).then(|| Self {
            mpi: self.mpi,
            raw,
            name: Some(format!("comm{number}")),
            ranks,
        })
    }
}

/// Explains why MPI's answer (`rank` or `size`) is not the launcher's.
fn disagreement(placement: &Placement, what: &str, answer: u32) -> String {
    let Placement { rank, size, .. } = placement;
    match &placement.source {
        Some(source) => format!(
            "the launcher started rank {rank} of {size} ({source}), but MPI says that the {what} \
             is {answer}: the launcher belongs to a different MPI than the one this program was \
             built with. Use that MPI's mpirun, or rebuild with `make MPICC=...`"
        ),
        None => format!(
            "MPI says that the {what} is {answer}, but the launcher set no variable that this \
             program knows: set TRACEWITNESS_SIZE, and name the launcher's variable for the rank \
             in TRACEWITNESS_RANK_VARIABLE"
        ),
    }
}
