//! MPI, witnessed: each method makes exactly one call, checks its code and records it.
//!
//! This stands on rsmpi's raw bindings. Its safe layer makes calls of its own (`MPI_Initialized`,
//! `MPI_Comm_size`, `MPI_Comm_free`), which would break the references' call sequences.

mod collective;
mod comm;
pub(crate) mod fortran;
mod group;
mod point_to_point;
mod raw;
pub(crate) mod steps;

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use mpi::ffi;
use tracewitness_ledger::{Event, Layer};

pub(crate) use self::comm::Comm;
use crate::session::{FAILED, Session};

/// Whether `MPI_Abort` may be called.
static LIVE: AtomicBool = AtomicBool::new(false);

/// A type that MPI can send.
pub(crate) trait Element:
    mpi::datatype::Equivalence<Out = mpi::datatype::SystemDatatype> + Copy
{
    fn datatype() -> ffi::MPI_Datatype {
        mpi::raw::AsRaw::as_raw(&Self::equivalent_datatype())
    }
}

impl Element for i32 {}
impl Element for i64 {}
impl Element for f32 {}
impl Element for f64 {}

/// The initialised library. One thread at a time may use it.
pub(crate) struct Mpi<'s> {
    pub(crate) session: &'s Session,
    /// How many communicators were made; each is named by its number.
    comms: AtomicU32,
}

impl<'s> Mpi<'s> {
    /// Runs `body` between `MPI_Init` and `MPI_Finalize`.
    pub(crate) fn run(session: &'s Session, body: impl FnOnce(&Self)) {
        let mpi = Self::before_init(session);
        // SAFETY: null arguments are allowed, and a program initialises once.
        mpi.call(c"MPI_Init", |_| {}, || unsafe { ffi::MPI_Init(null_mut(), null_mut()) });
        mpi.run_and_finalize(body);
    }

    /// Like [`run`](Self::run), but `body` may hand the library to another thread.
    pub(crate) fn run_serialized(session: &'s Session, body: impl FnOnce(&Self)) {
        let mpi = Self::before_init(session);
        // SAFETY: a constant of rsmpi's C shim.
        let needed = unsafe { ffi::RSMPI_THREAD_SERIALIZED };
        let mut granted = 0;
        // SAFETY: as for `MPI_Init`; `granted` is a valid place.
        mpi.call(
            c"MPI_Init_thread",
            |_| {},
            || unsafe { ffi::MPI_Init_thread(null_mut(), null_mut(), needed, &mut granted) },
        );
        mpi.run_and_finalize(|mpi| {
            if granted < needed {
                session.fail(FAILED, "this MPI does not grant MPI_THREAD_SERIALIZED");
            }
            body(mpi);
        });
    }

    fn before_init(session: &'s Session) -> Self {
        session.on_failure(abort);
        session.phase("init");
        Self { session, comms: AtomicU32::new(0) }
    }

    fn run_and_finalize(self, body: impl FnOnce(&Self)) {
        // A pointer to the function itself would bypass the PLT.
        unsafe extern "C" fn finalize() -> c_int {
            // SAFETY: as for any `MPI_Finalize`.
            unsafe { ffi::MPI_Finalize() }
        }
        self.run_until(finalize, body);
    }

    fn run_until(self, finalize: unsafe extern "C" fn() -> c_int, body: impl FnOnce(&Self)) {
        LIVE.store(true, Ordering::SeqCst);
        self.session.phase("run");
        body(&self);
        self.session.phase("finalize");
        LIVE.store(false, Ordering::SeqCst);
        // SAFETY: every handle borrowed from `self`, and so is gone.
        self.call(c"MPI_Finalize", |_| {}, || unsafe { finalize() });
    }

    pub(crate) fn wtime(&self) -> f64 {
        // SAFETY: it takes no argument.
        self.session.witness(Layer::Mpi, c"MPI_Wtime", |_| {}, || unsafe { ffi::MPI_Wtime() })
    }

    #[inline(always)]
    fn call<'a>(
        &self,
        name: &'static CStr,
        describe: impl FnOnce(&mut Event<'a>),
        call: impl FnOnce() -> c_int,
    ) {
        let code = self.session.witness(Layer::Mpi, name, describe, call);
        if code != ffi::MPI_SUCCESS as c_int {
            let name = name.to_string_lossy();
            self.session.fail(FAILED, format_args!("{name} returned the error code {code}"));
        }
    }
}

/// It needs no initialised library.
pub(crate) fn is_initialized(session: &Session) -> bool {
    let (mpi, mut flag) = (Mpi { session, comms: AtomicU32::new(0) }, 0);
    // SAFETY: `flag` is a valid place.
    mpi.call(c"MPI_Initialized", |_| {}, || unsafe { ffi::MPI_Initialized(&mut flag) });
    flag != 0
}

fn abort(code: u8) {
    if LIVE.swap(false, Ordering::SeqCst) {
        // SAFETY: MPI is initialised. Should this return, the caller exits anyway.
        unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, code.into()) };
    }
}

/// A count, rank or tag as MPI takes it. The command line keeps them in range.
#[inline]
fn int(value: usize) -> c_int {
    c_int::try_from(value).expect("the value exceeds MPI's int")
}
