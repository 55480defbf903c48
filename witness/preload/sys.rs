//! The C library's and the kernel's calls. None of them changes `errno`, which is the program's.

use std::ffi::{c_char, c_int, c_long, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

#[cfg(target_arch = "x86_64")]
const SYS_FUTEX_AND_GETTID: (c_long, c_long) = (202, 186);
#[cfg(target_arch = "powerpc64")]
const SYS_FUTEX_AND_GETTID: (c_long, c_long) = (221, 207);
#[cfg(any(target_arch = "aarch64", target_arch = "riscv64"))]
const SYS_FUTEX_AND_GETTID: (c_long, c_long) = (98, 178);

const CLOCK_BOOTTIME: c_int = 7;
const FUTEX_WAIT: c_long = 0;
const FUTEX_WAKE: c_long = 1;
const PROT_READ_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;

#[repr(C)]
struct Timespec {
    seconds: i64,
    nanoseconds: i64,
}

unsafe extern "C" {
    static environ: *const *const c_char;
    fn clock_gettime(clock: c_int, time: *mut Timespec) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    fn mmap(at: usize, length: usize, access: c_int, flags: c_int, fd: c_int, from: i64) -> isize;
    safe fn __errno_location() -> *mut c_int;
    pub safe fn on_exit(handler: extern "C" fn(c_int, *mut c_void), value: *mut c_void) -> c_int;
    pub safe fn pthread_atfork(
        before: Option<extern "C" fn()>,
        in_parent: Option<extern "C" fn()>,
        in_child: Option<extern "C" fn()>,
    ) -> c_int;
}

/// The ledger's clock.
#[inline]
pub fn now() -> u64 {
    let mut time = Timespec { seconds: 0, nanoseconds: 0 };
    // SAFETY: `time` is a valid place. It cannot fail: the scribe has read the same clock.
    unsafe { clock_gettime(CLOCK_BOOTTIME, &mut time) };
    time.seconds as u64 * 1_000_000_000 + time.nanoseconds as u64
}

pub fn thread_id() -> u32 {
    // SAFETY: `gettid` takes no argument and cannot fail.
    unsafe { syscall(SYS_FUTEX_AND_GETTID.1) as u32 }
}

pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the place is this thread's, and lives as long.
    let before = unsafe { __errno_location().read() };
    let result = work();
    // SAFETY: as above.
    unsafe { __errno_location().write(before) };
    result
}

/// Sleeps until `word` is woken, unless it no longer holds `seen`. It may return early.
pub fn wait(word: &AtomicU32, seen: u32, longest: Duration) {
    let limit =
        Timespec { seconds: longest.as_secs() as i64, nanoseconds: longest.subsec_nanos().into() };
    // SAFETY: both addresses are valid. Whatever the result, the caller looks at its condition again.
    keeping_errno(|| unsafe {
        syscall(SYS_FUTEX_AND_GETTID.0, word.as_ptr(), FUTEX_WAIT, seen as c_long, &limit)
    });
}

pub fn wake_all(word: &AtomicU32) {
    // SAFETY: the address is valid. Should it fail, the sleepers wake at their time limit.
    keeping_errno(|| unsafe {
        syscall(SYS_FUTEX_AND_GETTID.0, word.as_ptr(), FUTEX_WAKE, c_int::MAX as c_long)
    });
}

/// Maps the start of a file for good, shared with other processes.
pub fn map(file: &File, length: usize) -> io::Result<usize> {
    // SAFETY: a new mapping disturbs no other.
    match unsafe { mmap(0, length, PROT_READ_WRITE, MAP_SHARED, file.as_raw_fd(), 0) } {
        -1 => Err(io::Error::last_os_error()),
        address => Ok(address as usize),
    }
}

/// Calls `visit` with each `NAME=value` of the environment.
pub fn each_variable(mut visit: impl FnMut(&[u8])) {
    // SAFETY: `environ` is null, or a list of strings that ends in a null.
    unsafe {
        let mut next = environ;
        while !next.is_null() && !next.read().is_null() {
            visit(std::ffi::CStr::from_ptr(next.read()).to_bytes());
            next = next.add(1);
        }
    }
}

/// Writes a warning to stderr in one piece, so that the ranks' lines do not interleave.
pub fn warn(text: impl std::fmt::Display) {
    // If stderr is gone, there is nobody to tell.
    let _ =
        keeping_errno(|| io::stderr().write_all(format!("witness: warning: {text}\n").as_bytes()));
}
