//! The OpenMP runtime, through the entry points that GCC's code calls.
//!
//! libgomp and libomp both have them. On libomp they raise OMPT callbacks, and on either a tool
//! can interpose them, which it cannot do with LLVM's own `__kmpc_*`. None returns a status.

use std::ffi::{c_int, c_long, c_uint, c_void};
use std::mem::MaybeUninit;

/// Takes a thread's number and the size of its team.
type Body<'a> = &'a (dyn Fn(usize, usize) + Sync);

unsafe extern "C" {
    fn GOMP_parallel(
        body: unsafe extern "C" fn(*mut c_void),
        data: *mut c_void,
        threads: c_uint,
        flags: c_uint,
    );
    fn GOMP_task(
        body: unsafe extern "C" fn(*mut c_void),
        data: *mut c_void,
        copy: *const c_void,
        size: c_long,
        alignment: c_long,
        deferrable: bool,
        flags: c_uint,
        dependencies: *const c_void,
        priority: c_int,
        detach: *const c_void,
    );
    safe fn GOMP_taskwait();
    safe fn GOMP_barrier();
    safe fn omp_get_thread_num() -> c_int;
    safe fn omp_get_num_threads() -> c_int;
    safe fn omp_get_max_threads() -> c_int;
    safe fn omp_get_thread_limit() -> c_int;
    safe fn omp_get_num_procs() -> c_int;
}

/// Runs a parallel region of at most `threads` threads.
pub(super) fn parallel(threads: usize, mut body: Body<'_>) {
    unsafe extern "C" fn enter(data: *mut c_void) {
        // SAFETY: `data` is the `body` below, which is `Sync` and outlives the region.
        let body = unsafe { *data.cast::<Body<'_>>() };
        body(omp_get_thread_num() as usize, omp_get_num_threads() as usize);
    }

    // SAFETY: `enter` gets the type that it expects, and the call returns only when all threads
    // have. No flags means no `proc_bind` clause, so `OMP_PROC_BIND` decides.
    unsafe { GOMP_parallel(enter, (&raw mut body).cast(), threads as c_uint, 0) }
}

/// Makes a task for each number, and waits for them.
pub(super) fn tasks(numbers: std::ops::Range<usize>, body: &(dyn Fn(usize) + Sync)) {
    // SAFETY: the wait follows.
    unsafe { start_tasks(numbers, body) };
    GOMP_taskwait();
}

/// # Safety
/// `body` must live until the tasks have been waited for, as a barrier does.
pub(super) unsafe fn start_tasks(numbers: std::ops::Range<usize>, body: &(dyn Fn(usize) + Sync)) {
    type Task<'a> = (&'a (dyn Fn(usize) + Sync), usize);
    unsafe extern "C" fn enter(data: *mut c_void) {
        // SAFETY: `data` is the runtime's copy of the `task` below, whose body outlives the wait.
        let (body, number) = unsafe { *data.cast::<Task<'_>>() };
        body(number);
    }

    let (size, alignment) = (size_of::<Task<'_>>() as c_long, align_of::<Task<'_>>() as c_long);
    for number in numbers {
        let (mut task, none): (Task<'_>, _) = ((body, number), std::ptr::null());
        // SAFETY: with no copy function the runtime copies `size` bytes before it returns.
        unsafe {
            GOMP_task(enter, (&raw mut task).cast(), none, size, alignment, true, 0, none, 0, none)
        }
    }
}

#[inline]
pub(super) fn barrier() {
    GOMP_barrier();
}

pub(super) fn team_size(asked: Option<usize>) -> usize {
    asked.unwrap_or_else(|| omp_get_max_threads() as usize).min(omp_get_thread_limit() as usize)
}

/// The cores that the process was given, before the runtime bound any thread.
pub(super) fn cores() -> usize {
    omp_get_num_procs() as usize
}

/// Whether our calls go to libomp. It may have been preloaded over libgomp, or a profiler may have
/// brought it along to no effect.
pub(super) fn has_ompt() -> bool {
    // SAFETY: the name is a C string, and the symbol is only looked for.
    let only_in_libomp = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__kmpc_fork_call".as_ptr()) };
    let libomp = library_of(only_in_libomp);
    libomp.is_some() && libomp == library_of(omp_get_thread_num as *const c_void)
}

/// Where the library that holds an address begins.
fn library_of(address: *const c_void) -> Option<*mut c_void> {
    let mut found = MaybeUninit::uninit();
    // SAFETY: `dladdr` takes any address, and has filled in `found` unless it returns 0.
    unsafe {
        (libc::dladdr(address, found.as_mut_ptr()) != 0).then(|| found.assume_init().dli_fbase)
    }
}

pub(super) fn library() -> &'static str {
    if has_ompt() { "libomp" } else { "libgomp" }
}
