//! OpenSHMEM on CPUs. No call of it returns a status; the library ends the job on an error.

use std::ffi::{CStr, c_int, c_long};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};

use tracewitness_ledger::{Event, Layer};

use super::{Operations, Symmetric, plain, rooted, sized, sys, transfer};
use crate::session::{ABSENT, Session};

pub(crate) const STATIC_BYTES: usize = 1024;
/// Static variables are symmetric.
static STATIC: [AtomicU64; STATIC_BYTES / 8] = [const { AtomicU64::new(0) }; _];

/// Whether `shmem_global_exit` may be called.
static LIVE: AtomicBool = AtomicBool::new(false);

/// Which names start the library and manage its heap.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// `shmem_init`, `shmem_malloc` and `shmem_free`.
    Current,
    /// `start_pes`, `shmalloc` and `shfree`.
    Deprecated,
}

pub(crate) struct OpenShmem<'s> {
    pub(crate) session: &'s Session,
    dialect: Dialect,
}

pub(crate) fn check_present() -> Result<(), String> {
    let reason = "built without OpenSHMEM; name its compiler in OSHCC and run `make` again";
    if cfg!(openshmem) { Ok(()) } else { Err(reason.into()) }
}

/// Makes one call of the library, and records it under its own name.
macro_rules! call {
    ($shmem:expr, $describe:expr, $function:ident($($argument:expr),*)) => {{
        const NAME: &CStr = match CStr::from_bytes_with_nul(concat!(stringify!($function), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        };
        $shmem.witness(NAME, $describe, || sys::$function($($argument),*))
    }};
}

impl<'s> OpenShmem<'s> {
    /// Runs `body` between the library's start and `shmem_finalize`.
    pub(crate) fn run(session: &'s Session, dialect: Dialect, body: impl FnOnce(&Self)) {
        check_present().unwrap_or_else(|reason| session.fail(ABSENT, reason));
        // Open MPI 4.1 crashes in `shmem_finalize` if it opened its `rdma` component for MPI
        // windows, which OpenSHMEM never uses.
        super::default_setting("OMPI_MCA_osc", "^rdma");
        let shmem = Self { session, dialect };
        session.on_failure(abort);
        // SAFETY: a program starts the library once, and the collectives' arrays are ready before.
        unsafe {
            sys::openshmem_prepare_sync();
            match dialect {
                Dialect::Current => call!(shmem, plain, shmem_init()),
                Dialect::Deprecated => call!(shmem, plain, start_pes(0)),
            }
        }
        LIVE.store(true, Ordering::SeqCst);
        session.phase("run");
        body(&shmem);
        session.phase("finalize");
        LIVE.store(false, Ordering::SeqCst);
        // SAFETY: the library is live, and is not used again.
        unsafe { call!(shmem, plain, shmem_finalize()) }
    }

    #[inline(always)]
    fn witness<R>(
        &self,
        name: &'static CStr,
        describe: impl FnOnce(&mut Event<'static>),
        call: impl FnOnce() -> R,
    ) -> R {
        self.session.witness(Layer::Shmem, name, describe, call)
    }

    /// Symmetric memory outside the heap.
    pub(crate) fn static_memory(&self) -> Symmetric {
        Symmetric { address: STATIC.as_ptr().cast_mut().cast(), len: STATIC_BYTES }
    }

    /// Local memory as other PEs may be changing it.
    pub(crate) fn bytes(&self, memory: Symmetric) -> &[AtomicU8] {
        // SAFETY: it is host memory of this length, which lives as long as the library.
        unsafe { std::slice::from_raw_parts(memory.address.cast(), memory.len) }
    }

    pub(crate) fn putmem(&self, to: Symmetric, from: &[u8], pe: usize) {
        assert_eq!(to.len, from.len());
        let (len, from) = (to.len, from.as_ptr().cast());
        // SAFETY: both ends have this length, and `from` may be reused on return.
        unsafe { call!(self, transfer(len, pe), shmem_putmem(to.address, from, len, pe as c_int)) }
    }

    pub(crate) fn int_put(&self, to: Symmetric, value: c_int, pe: usize) {
        let to = to.one();
        // SAFETY: both ends are one int.
        unsafe { call!(self, transfer(4, pe), shmem_int_put(to, &value, 1, pe as c_int)) }
    }

    pub(crate) fn int_get(&self, from: Symmetric, pe: usize) -> c_int {
        let (from, mut value) = (from.one(), -1);
        // SAFETY: both ends are one int.
        unsafe { call!(self, transfer(4, pe), shmem_int_get(&mut value, from, 1, pe as c_int)) };
        value
    }

    pub(crate) fn int_wait_for(&self, place: Symmetric, value: c_int) {
        self.int_wait_described(place, value, plain);
    }

    pub(super) fn int_wait_described(
        &self,
        place: Symmetric,
        value: c_int,
        describe: impl FnOnce(&mut Event<'static>),
    ) {
        let place = place.one();
        // SAFETY: it is one int.
        unsafe {
            call!(self, describe, shmem_int_wait_until(place, sys::openshmem_cmp_eq(), value))
        }
    }

    pub(crate) fn fence(&self) {
        // SAFETY: the library is live.
        unsafe { call!(self, plain, shmem_fence()) }
    }

    fn size(&self) -> c_int {
        self.session.placement.size as c_int
    }
}

/// Version 1.4 has neither signals nor teams. A fence and an atomic store make a signal, and the
/// collectives run on the active set of all PEs.
impl Operations for OpenShmem<'_> {
    fn broadcast_fills_root(&self) -> bool {
        false
    }

    fn my_pe(&self) -> usize {
        // SAFETY: the library is live.
        super::own_pe(self.session, unsafe { call!(self, plain, shmem_my_pe()) })
    }

    fn n_pes(&self) -> usize {
        // SAFETY: the library is live.
        super::pe_count(self.session, unsafe { call!(self, plain, shmem_n_pes()) })
    }

    fn malloc(&self, len: usize) -> Symmetric {
        // SAFETY: the library is live.
        let address = unsafe {
            match self.dialect {
                Dialect::Current => call!(self, plain, shmem_malloc(len)),
                Dialect::Deprecated => call!(self, plain, shmalloc(len)),
            }
        };
        Symmetric::allocated(self.session, address, len)
    }

    unsafe fn free(&self, memory: Symmetric) {
        // SAFETY: the caller vouches for the allocation.
        unsafe {
            match self.dialect {
                Dialect::Current => call!(self, plain, shmem_free(memory.address)),
                Dialect::Deprecated => call!(self, plain, shfree(memory.address)),
            }
        }
    }

    fn write(&self, to: Symmetric, bytes: &[u8]) {
        assert_eq!(to.len, bytes.len());
        let places = self.bytes(to).iter().zip(bytes);
        places.for_each(|(place, &byte)| place.store(byte, Ordering::Release));
    }

    fn read(&self, from: Symmetric) -> Vec<u8> {
        self.bytes(from).iter().map(|place| place.load(Ordering::Acquire)).collect()
    }

    fn put(&self, to: Symmetric, from: Symmetric, pe: usize) {
        let (len, to, from) = (to.same_len(from), to.address, from.address);
        // SAFETY: both ends have this length.
        unsafe { call!(self, transfer(len, pe), shmem_putmem(to, from, len, pe as c_int)) }
    }

    fn quiet(&self) {
        // SAFETY: the library is live.
        unsafe { call!(self, plain, shmem_quiet()) }
    }

    fn get(&self, to: Symmetric, from: Symmetric, pe: usize) {
        let (len, to, from) = (to.same_len(from), to.address, from.address);
        // SAFETY: both ends have this length.
        unsafe { call!(self, transfer(len, pe), shmem_getmem(to, from, len, pe as c_int)) }
    }

    fn put_signal(&self, to: Symmetric, from: Symmetric, signal: Symmetric, value: u64, pe: usize) {
        self.put(to, from, pe);
        self.fence();
        self.signal_set(signal, value, pe);
    }

    fn has_signal_updates(&self) -> bool {
        true
    }

    fn signal_add(&self, signal: Symmetric, value: u64, pe: usize) {
        let (signal, value) = (signal.one(), value as c_long);
        // SAFETY: the signal is one long.
        unsafe { call!(self, transfer(8, pe), shmem_long_atomic_add(signal, value, pe as c_int)) }
    }

    fn signal_set(&self, signal: Symmetric, value: u64, pe: usize) {
        let (signal, value) = (signal.one(), value as c_long);
        // SAFETY: the signal is one long.
        unsafe { call!(self, transfer(8, pe), shmem_long_atomic_set(signal, value, pe as c_int)) }
    }

    fn signal_wait(&self, signal: Symmetric, value: u64) {
        let (signal, value) = (signal.one(), value as c_long);
        // SAFETY: the signal is one long.
        unsafe { call!(self, plain, shmem_long_wait_until(signal, sys::openshmem_cmp_ge(), value)) }
    }

    /// A barrier must come between two broadcasts, which share their work array.
    fn broadcast(&self, to: Symmetric, from: Symmetric, root: usize) {
        let (len, to, from, pes) = (to.same_len(from), to.address, from.address, self.size());
        assert_eq!(len % 8, 0);
        // SAFETY: both ends have so many 64-bit words.
        unsafe {
            let (sync, describe) = (sys::openshmem_broadcast_sync(), rooted(len, root));
            call!(
                self,
                describe,
                shmem_broadcast64(to, from, len / 8, root as c_int, 0, 0, pes, sync)
            );
        }
    }

    /// As for a broadcast, a barrier must come between two.
    fn alltoall(&self, to: Symmetric, from: Symmetric, bytes: usize) {
        super::check_blocks(self.session, to, from, bytes);
        assert_eq!(bytes % 8, 0);
        let (to, from, pes) = (to.address, from.address, self.size());
        // SAFETY: both ends have so many 64-bit words for each PE.
        unsafe {
            let sync = sys::openshmem_alltoall_sync();
            call!(self, sized(bytes), shmem_alltoall64(to, from, bytes / 8, 0, 0, pes, sync));
        }
    }

    fn barrier_all(&self) {
        // SAFETY: the library is live.
        unsafe { call!(self, plain, shmem_barrier_all()) }
    }

    fn sync_all(&self) {
        // SAFETY: the library is live.
        unsafe { call!(self, plain, shmem_sync_all()) }
    }
}

fn abort(code: u8) {
    if LIVE.swap(false, Ordering::SeqCst) {
        // SAFETY: the library is live. Should this return, the caller exits anyway.
        unsafe { sys::shmem_global_exit(code.into()) };
    }
}
