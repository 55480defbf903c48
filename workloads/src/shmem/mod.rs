//! OpenSHMEM, rocSHMEM and NVSHMEM, witnessed: each call is made and recorded in one step.

pub(crate) mod on_stream;
pub(crate) mod openshmem;
mod sys;
pub(crate) mod waits;

use std::ffi::{c_int, c_void};

use tracewitness_ledger::Event;

use crate::session::{FAILED, Session};

/// Bytes that have the same address on every PE.
#[derive(Clone, Copy)]
pub(crate) struct Symmetric {
    address: *mut c_void,
    len: usize,
}

impl Symmetric {
    fn allocated(session: &Session, address: *mut c_void, len: usize) -> Self {
        if address.is_null() {
            session.fail(FAILED, format_args!("the symmetric heap has no room for {len} bytes"));
        }
        Self { address, len }
    }

    pub(crate) fn part(self, offset: usize, len: usize) -> Self {
        assert!(offset + len <= self.len, "the part lies outside its allocation");
        Self { address: self.address.wrapping_byte_add(offset), len }
    }

    /// The address of a part that is exactly one `T`.
    fn one<T>(self) -> *mut T {
        let place = self.address.cast::<T>();
        assert!(self.len == size_of::<T>() && place.is_aligned(), "the part is no such number");
        place
    }

    /// The size of a transfer between the two.
    fn same_len(self, other: Self) -> usize {
        assert_eq!(self.len, other.len, "a transfer's two ends differ in size");
        self.len
    }
}

/// What `rocshmem-demo` needs of a library. The operations take effect in order, but may
/// return early; `read` and `write` wait for them.
pub(crate) trait Operations {
    /// Whether a broadcast also writes the root's own destination.
    fn broadcast_fills_root(&self) -> bool;
    fn my_pe(&self) -> usize;
    fn n_pes(&self) -> usize;
    /// Ends with a barrier.
    fn malloc(&self, len: usize) -> Symmetric;
    /// # Safety
    /// It must be a whole allocation, of which no part is used again.
    unsafe fn free(&self, memory: Symmetric);
    fn write(&self, to: Symmetric, bytes: &[u8]);
    fn read(&self, from: Symmetric) -> Vec<u8>;

    fn put(&self, to: Symmetric, from: Symmetric, pe: usize);
    fn quiet(&self);
    fn get(&self, to: Symmetric, from: Symmetric, pe: usize);
    /// Puts, and then sets the PE's signal to `value`.
    fn put_signal(&self, to: Symmetric, from: Symmetric, signal: Symmetric, value: u64, pe: usize);
    /// Waits until the signal is at least `value`.
    fn signal_wait(&self, signal: Symmetric, value: u64);
    /// Whether the library has `signal_add` and `signal_set`.
    fn has_signal_updates(&self) -> bool;
    fn signal_add(&self, signal: Symmetric, value: u64, pe: usize);
    fn signal_set(&self, signal: Symmetric, value: u64, pe: usize);
    fn broadcast(&self, to: Symmetric, from: Symmetric, root: usize);
    /// `to` and `from` hold one block of `bytes` for each PE.
    fn alltoall(&self, to: Symmetric, from: Symmetric, bytes: usize);
    fn barrier_all(&self);
    fn sync_all(&self);
}

/// Sets a library's variable before it starts, unless the user has.
fn default_setting(name: &str, value: &str) {
    if std::env::var_os(name).is_none() {
        // SAFETY: the program has started no thread. A GPU runtime's or a profiler's may exist, but
        // these read their settings when they start, and glibc frees no string that it replaces.
        unsafe { std::env::set_var(name, value) };
    }
}

fn plain(_: &mut Event<'_>) {}

fn sized(bytes: usize) -> impl FnOnce(&mut Event<'_>) {
    move |event| event.bytes = Some(bytes as u64)
}

fn transfer(bytes: usize, pe: usize) -> impl FnOnce(&mut Event<'_>) {
    move |event| (event.bytes, event.peer) = (Some(bytes as u64), Some(pe as i64))
}

fn rooted(bytes: usize, root: usize) -> impl FnOnce(&mut Event<'_>) {
    move |event| (event.bytes, event.root) = (Some(bytes as u64), Some(root as i64))
}

/// Under the wrong launcher every process is PE 0 of 1, and would pass alone.
fn as_launched(session: &Session, what: &str, launched: u32, answer: c_int) -> usize {
    if u32::try_from(answer) != Ok(launched) {
        let (rank, size) = (session.placement.rank, session.placement.size);
        session.fail(
            FAILED,
            format_args!(
                "the launcher started rank {rank} of {size}, but the library says that the {what} \
                 is {answer}: use the launcher of the MPI that the library was built with"
            ),
        );
    }
    launched as usize
}

fn own_pe(session: &Session, answer: c_int) -> usize {
    as_launched(session, "PE", session.placement.rank, answer)
}

fn pe_count(session: &Session, answer: c_int) -> usize {
    as_launched(session, "number of PEs", session.placement.size, answer)
}

/// Collectives read and write one block for each PE.
fn check_blocks(session: &Session, to: Symmetric, from: Symmetric, bytes: usize) {
    assert_eq!(to.same_len(from), bytes * session.placement.size as usize);
}
