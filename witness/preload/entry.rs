//! What is known of one exported symbol. `build.rs` fills it in from `functions.txt`.

use std::ffi::c_char;
use std::sync::atomic::AtomicUsize;

/// `struct entry` in `entries.c`.
#[repr(C)]
pub struct Entry {
    pub symbol: *const c_char,
    /// The number of its C name, which all bindings share.
    pub function: u16,
    pub binding: Binding,
    /// Its counts have 64 bits.
    pub large: bool,
    pub effect: Effect,
    /// How many it has in C, if any has a role. Fortran's error code comes after them.
    pub parameters: u8,
    /// Each role's parameter; 255 where there is none.
    pub positions: [u8; Role::COUNT],
    /// The definition that the program would have reached without this library; 0 until it is found.
    pub next: AtomicUsize,
    /// The start of the object that was last asked whether it names this symbol, plus 1 if it does.
    pub last_caller: AtomicUsize,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
#[allow(dead_code, reason = "entries.c has the values")]
pub enum Binding {
    C,
    /// `mpif.h`, `use mpi` and `mpi_f08`: every argument is passed by its address.
    Fortran,
    /// `mpi_f08` where a buffer is passed by a descriptor.
    Descriptors,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
#[allow(dead_code, reason = "entries.c has the values")]
pub enum Effect {
    None,
    Starts,
    StartsSession,
    Ends,
    Cancels,
    ReturnsDouble,
}

/// What a parameter means to the ledger.
#[derive(Clone, Copy)]
pub enum Role {
    Comm,
    /// The address of a communicator that the call frees.
    FreedComm,
    Peer,
    Tag,
    Root,
    Count,
    Type,
    /// With `RootType`, it replaces `Count` and `Type` at the root.
    RootCount,
    RootType,
    /// One count for each rank, unless the call is in place.
    Counts,
    /// The one that may be `MPI_IN_PLACE`.
    Buffer,
    /// Whether `Status` was set.
    Flag,
    Status,
    Statuses,
    /// The request that a receive gives.
    Request,
    /// The requests that the call may complete: `Length` of them, or else one.
    Requests,
    Length,
    /// How many of `Indices` and `Statuses` were set.
    Completed,
    Indices,
}

impl Role {
    pub const COUNT: usize = Self::Indices as usize + 1;
}
