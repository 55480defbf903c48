//! The calls of `fortran/mpi_calls.F90`, which reach MPI through its Fortran bindings.

use std::ffi::c_int;

use super::point_to_point::message;
use super::{Comm, Mpi, int};
use crate::session::{ABSENT, Session};

const TAG: usize = 5;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Binding {
    /// `include "mpif.h"`, in a program that starts and ends MPI through C
    #[value(name = "mpif.h")]
    Header,
    /// `use mpi`, from start to end
    Mpi,
    /// `use mpi_f08`, from start to end
    #[value(name = "mpi_f08")]
    F08,
}

/// Declares the functions, and finds those of each binding that the build could compile.
macro_rules! bindings {
    ($functions:tt $($binding:ident: $name:literal,)*) => {
        bindings!(@struct $functions);
        impl Binding {
            fn functions(self) -> Option<Functions> {
                match self {
                    $(#[cfg(fortran_mpi = $name)]
                    Self::$binding => Some(bindings!(@of $name $functions)),)*
                    #[allow(unreachable_patterns, reason = "a build may have all bindings")]
                    _ => None,
                }
            }
        }
    };
    (@struct { $($function:ident($($type:ty),*);)* }) => {
        struct Functions {
            $($function: unsafe extern "C" fn($($type),*) -> c_int,)*
        }
    };
    (@of $name:literal { $($function:ident($($type:ty),*);)* }) => {{
        unsafe extern "C" {
            $(#[link_name = concat!($name, "_", stringify!($function))]
            fn $function($(_: $type),*) -> c_int;)*
        }
        Functions { $($function),* }
    }};
}

bindings! {
    {
        init();
        finalize();
        comm_rank(*mut c_int);
        comm_size(*mut c_int);
        send(*const i64, c_int, c_int, c_int);
        recv(*mut i64, c_int, c_int, c_int);
        allreduce(*const i64, *mut i64, c_int);
        barrier();
    }
    Header: "mpif_h",
    Mpi: "use_mpi",
    F08: "use_mpi_f08",
}

/// The world, in Fortran.
pub(crate) struct Fortran<'m> {
    world: Comm<'m>,
    functions: &'m Functions,
}

impl Fortran<'_> {
    /// Runs `body` between `MPI_Init` and `MPI_Finalize`, and gives it the rank and the size.
    pub(crate) fn run(
        session: &Session,
        binding: Binding,
        body: impl FnOnce(&Fortran<'_>, usize, usize),
    ) {
        let Some(functions) = &binding.functions() else {
            let reason = "this MPI's Fortran compiler wrapper, or this binding, was not found when \
                          stress was built";
            session.fail(ABSENT, reason)
        };
        if binding == Binding::Header {
            return Mpi::run(session, |mpi| {
                let world = mpi.world();
                let (rank, size) = (world.rank(), world.size());
                body(&Fortran { world, functions }, rank, size);
            });
        }
        let mpi = Mpi::before_init(session);
        // SAFETY: a program initialises once.
        mpi.call(c"MPI_Init", |_| {}, || unsafe { (functions.init)() });
        mpi.run_until(functions.finalize, |mpi| {
            let world = mpi.world();
            // SAFETY: both get a valid place.
            let (rank, size) = unsafe {
                let rank = world.rank_by(|place| (functions.comm_rank)(place));
                (rank, world.size_by(|place| (functions.comm_size)(place)))
            };
            body(&Fortran { world, functions }, rank, size);
        });
    }

    pub(crate) fn send(&self, data: &[i64], peer: usize) {
        // SAFETY: pointer and length describe `data`.
        self.world.call(c"MPI_Send", message(peer, TAG, size_of_val(data)), || unsafe {
            (self.functions.send)(data.as_ptr(), int(data.len()), int(peer), int(TAG))
        });
    }

    pub(crate) fn recv(&self, data: &mut [i64], peer: usize) {
        // SAFETY: pointer and length describe `data`.
        self.world.call(c"MPI_Recv", message(peer, TAG, size_of_val(data)), || unsafe {
            (self.functions.recv)(data.as_mut_ptr(), int(data.len()), int(peer), int(TAG))
        });
    }

    pub(crate) fn allreduce<const N: usize>(&self, data: &[i64; N], sums: &mut [i64; N]) {
        let bytes = Some(size_of_val(data) as u64);
        // SAFETY: both arrays hold `N` elements.
        self.world.call(
            c"MPI_Allreduce",
            |event| event.bytes = bytes,
            || unsafe { (self.functions.allreduce)(data.as_ptr(), sums.as_mut_ptr(), int(N)) },
        );
    }

    pub(crate) fn barrier(&self) {
        // SAFETY: the library is live.
        self.world.call(c"MPI_Barrier", |_| {}, || unsafe { (self.functions.barrier)() });
    }
}
