//! Ctrl-C and its kin. They are only counted; each worker then ends its own job.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

static RECEIVED: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn catch() -> io::Result<()> {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGQUIT, libc::SIGHUP] {
        // Under nohup, a lost terminal is meant to change nothing.
        if signal != libc::SIGHUP || !is_ignored(signal)? {
            let count = || _ = RECEIVED.fetch_add(1, Ordering::Relaxed);
            // SAFETY: the handler touches one atomic and nothing else.
            unsafe { signal_hook::low_level::register(signal, count) }?;
        }
    }
    Ok(())
}

fn is_ignored(signal: libc::c_int) -> io::Result<bool> {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only reads.
    let (status, action) = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (libc::sigaction(signal, std::ptr::null(), &mut action), action)
    };
    if status == 0 {
        Ok(action.sa_sigaction == libc::SIG_IGN)
    } else {
        Err(io::Error::last_os_error())
    }
}

pub(crate) fn interrupted() -> bool {
    RECEIVED.load(Ordering::Relaxed) > 0
}

/// After a second signal, nothing gets time to tidy up.
pub(crate) fn impatient() -> bool {
    RECEIVED.load(Ordering::Relaxed) > 1
}
