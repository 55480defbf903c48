//! The region in `fortran/thread_numbers.f90`, witnessed.

use std::ffi::{c_int, c_void};

use tracewitness_ledger::{Event, Layer, now};
use tracewitness_session::Environment;

use super::{IMPLICIT_TASK, REGION, warn_if_bound, warn_if_invisible};
use crate::session::Session;

unsafe extern "C" {
    #[link_name = "add_thread_numbers"]
    fn region(
        values: *mut c_int,
        length: c_int,
        team_size: *mut c_int,
        clock: extern "C" fn() -> u64,
        witness: unsafe extern "C" fn(*const c_void, u64),
        session: *const c_void,
    );
}

extern "C" fn clock() -> u64 {
    now()
}

unsafe extern "C" fn witness_task(session: *const c_void, began: u64) {
    let mut task = Event::new(Layer::Openmp, IMPLICIT_TASK.to_string_lossy(), began, now());
    task.encloses = true;
    // SAFETY: the Fortran hands back the session that it was given, which outlives the region.
    unsafe { &*session.cast::<Session>() }.record(&task);
}

/// Deals the values in turn to a team of two, whose threads add their numbers. Gives the size of
/// the team, which the runtime may have made smaller.
pub(crate) fn add_thread_numbers(session: &Session, values: &mut [c_int]) -> c_int {
    warn_if_invisible(session, &Environment::current());
    warn_if_bound(session, super::gomp::cores(), 2);
    let length = c_int::try_from(values.len()).expect("the array is small");
    let (mut team_size, context) = (0, std::ptr::from_ref(session).cast());
    // SAFETY: the arguments are as the subroutine declares them, and `values` has `length` items.
    session.witness(
        Layer::Openmp,
        REGION,
        |_| {},
        || unsafe {
            region(values.as_mut_ptr(), length, &mut team_size, clock, witness_task, context);
        },
    );
    team_size
}
