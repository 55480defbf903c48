//! The kernel's calls. A profiler that has not started yet may replace the C library's `fork` and
//! `execve`, so those go to the kernel directly.

use std::ffi::{CStr, CString, c_char, c_int, c_long};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;
use std::{fs, iter, mem, ptr, thread};

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

fn checked(result: impl Into<c_long>) -> io::Result<c_long> {
    Some(result.into()).filter(|&result| result >= 0).ok_or_else(io::Error::last_os_error)
}

/// The C library does this only in its constructor.
///
/// # Safety
/// The list must stay, and no other thread may exist.
pub unsafe fn set_environment(variables: *const *const c_char) {
    // SAFETY: the caller's word.
    unsafe { environ = variables };
}

/// Runs no handler and no destructor.
pub fn exit(code: c_int) -> ! {
    loop {
        // SAFETY: it takes no address.
        unsafe { libc::syscall(libc::SYS_exit_group, code) };
    }
}

/// A file in memory, which `execute` closes. It is never one of the three standard streams.
pub fn memory_file(name: &CStr, size: u64) -> io::Result<File> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is a valid place.
    checked(unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) })?;
    // Going beyond it would raise SIGXFSZ.
    if limit.rlim_cur < size {
        return Err(io::Error::other(format!("`ulimit -f` allows no file of {size} bytes")));
    }
    // SAFETY: the name is a string, and each new descriptor gets one owner.
    let file = unsafe {
        let first = checked(libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC))?;
        let first = OwnedFd::from_raw_fd(first as RawFd);
        File::from_raw_fd(
            checked(libc::fcntl(first.as_raw_fd(), libc::F_DUPFD_CLOEXEC, 3))? as RawFd
        )
    };
    file.set_len(size)?;
    Ok(file)
}

/// Replaces this process, or returns the reason why not.
pub fn execute(path: &CStr, arguments: &[CString], variables: &[CString]) -> io::Error {
    let list = |words: &[CString]| -> Vec<*const c_char> {
        words.iter().map(|word| word.as_ptr()).chain(iter::once(ptr::null())).collect()
    };
    let (arguments, variables) = (list(arguments), list(variables));
    // SAFETY: both lists end in a null.
    unsafe {
        libc::syscall(libc::SYS_execve, path.as_ptr(), arguments.as_ptr(), variables.as_ptr())
    };
    io::Error::last_os_error()
}

/// Runs `body` in a process that is no child of this one and has a session of its own, with the
/// `files` under these numbers. `born` gets its id, before this returns. No SIGCHLD is raised.
///
/// The process must have one thread.
pub fn detach(files: &[(&File, RawFd)], born: impl Fn(u32), body: impl Fn()) -> io::Result<()> {
    let middle = fork()? as libc::pid_t;
    if middle == 0 {
        let start = || {
            // SAFETY: these take no address.
            unsafe {
                checked(libc::setsid())?;
                for &(file, number) in files {
                    checked(libc::dup2(file.as_raw_fd(), number))?;
                }
            }
            block_signals()?;
            match fork()? {
                0 => body(),
                id => born(id as u32),
            }
            Ok(())
        };
        exit(start().map_or_else(|error: io::Error| error.raw_os_error().unwrap_or(1), |()| 0));
    }
    let mut status = 0;
    // SAFETY: `status` is a valid place. No signal has a handler, so none interrupts it.
    checked(unsafe { libc::waitpid(middle, &mut status, libc::__WALL) })?;
    match libc::WEXITSTATUS(status) {
        0 if libc::WIFEXITED(status) => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// A batch system signals every process of a job, and a write may raise SIGXFSZ or SIGPIPE.
fn block_signals() -> io::Result<()> {
    // SAFETY: the set is filled before it is used.
    unsafe {
        let mut all = mem::zeroed();
        checked(libc::sigfillset(&mut all))?;
        checked(libc::sigprocmask(libc::SIG_BLOCK, &all, ptr::null_mut())).map(drop)
    }
}

/// Closes all but the standard streams, so that nobody waits for this process at the end of a pipe.
pub fn close_inherited() -> io::Result<()> {
    let names = fs::read_dir("/proc/self/fd")?.map(|entry| Ok(entry?.file_name()));
    for name in names.collect::<io::Result<Vec<_>>>()? {
        if let Some(number @ 3..) = name.to_str().and_then(|name| name.parse().ok()) {
            // SAFETY: nothing here owns one. That of the listing is closed already, and fails.
            unsafe { libc::close(number) };
        }
    }
    Ok(())
}

/// Returns once a process has ended. It need not be a child.
pub fn wait_for_end(pid: u32) {
    // SAFETY: it takes no address.
    if let Ok(fd) = checked(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) }) {
        // SAFETY: the descriptor is new.
        let fd = unsafe { OwnedFd::from_raw_fd(fd as RawFd) };
        let mut watch = libc::pollfd { fd: fd.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: `watch` is a list of one.
        if unsafe { libc::poll(&mut watch, 1, -1) } == 1 {
            return;
        }
    }
    // Linux before 5.3 has no such descriptor.
    let is_alive = || match fs::read(format!("/proc/{pid}/stat")) {
        Ok(line) => {
            !line.rsplit(|&byte| byte == b')').next().is_some_and(|it| it.starts_with(b" Z"))
        }
        Err(error) => error.kind() != ErrorKind::NotFound,
    };
    while is_alive() {
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn is_executable(path: &CStr) -> bool {
    // SAFETY: the path is a string.
    unsafe { libc::access(path.as_ptr(), libc::X_OK) == 0 }
}

/// The name that `ps` and `top` show.
pub fn set_name(name: &CStr) -> io::Result<()> {
    // SAFETY: the name is a string.
    checked(unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) }).map(drop)
}

/// The process must have one thread. The child's end raises no signal.
fn fork() -> io::Result<c_long> {
    let none: c_long = 0;
    // SAFETY: with no flags nothing is shared, and no other thread can hold a lock.
    checked(unsafe { libc::syscall(libc::SYS_clone, none, none, none, none, none) })
}
