//! OpenSHMEM's C interface, and `shims/openshmem.c`. All is in version 1.4 of the standard.

use std::ffi::{c_int, c_long, c_void};

/// In a build without the library, the same names stand for functions that are never reached.
macro_rules! linked {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        #[cfg(openshmem)]
        unsafe extern "C" {
            $(pub(super) fn $name($($argument: $type),*) $(-> $result)?;)*
        }

        $(#[cfg(not(openshmem))]
        #[allow(clippy::too_many_arguments, reason = "they are the standard's signatures")]
        pub(super) unsafe extern "C" fn $name($(_: $type),*) $(-> $result)? {
            unreachable!("no workload starts OpenSHMEM in a build without it")
        })*
    };
}

linked! {
    fn openshmem_cmp_eq() -> c_int;
    fn openshmem_cmp_ge() -> c_int;
    fn openshmem_prepare_sync();
    fn openshmem_broadcast_sync() -> *mut c_long;
    fn openshmem_alltoall_sync() -> *mut c_long;

    fn shmem_init();
    fn start_pes(unused: c_int);
    fn shmem_finalize();
    fn shmem_global_exit(status: c_int);
    fn shmem_my_pe() -> c_int;
    fn shmem_n_pes() -> c_int;
    fn shmem_malloc(bytes: usize) -> *mut c_void;
    fn shmalloc(bytes: usize) -> *mut c_void;
    fn shmem_free(place: *mut c_void);
    fn shfree(place: *mut c_void);
    fn shmem_putmem(to: *mut c_void, from: *const c_void, bytes: usize, pe: c_int);
    fn shmem_getmem(to: *mut c_void, from: *const c_void, bytes: usize, pe: c_int);
    fn shmem_int_put(to: *mut c_int, from: *const c_int, count: usize, pe: c_int);
    fn shmem_int_get(to: *mut c_int, from: *const c_int, count: usize, pe: c_int);
    fn shmem_long_atomic_add(to: *mut c_long, value: c_long, pe: c_int);
    fn shmem_long_atomic_set(to: *mut c_long, value: c_long, pe: c_int);
    fn shmem_int_wait_until(place: *mut c_int, comparison: c_int, value: c_int);
    fn shmem_long_wait_until(place: *mut c_long, comparison: c_int, value: c_long);
    fn shmem_fence();
    fn shmem_quiet();
    fn shmem_barrier_all();
    fn shmem_sync_all();
    fn shmem_broadcast64(to: *mut c_void, from: *const c_void, count: usize, root: c_int,
        first: c_int, log_stride: c_int, pes: c_int, sync: *mut c_long);
    fn shmem_alltoall64(to: *mut c_void, from: *const c_void, count: usize,
        first: c_int, log_stride: c_int, pes: c_int, sync: *mut c_long);
}
