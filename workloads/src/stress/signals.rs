//! An end by a signal, as a batch system or Ctrl-C brings it.

use std::io::{self, Read};

use super::{count, tick};
use crate::session::{FAILED, Session};

#[derive(Clone, Copy, clap::ValueEnum)]
#[repr(i32)]
enum Signal {
    Term = libc::SIGTERM,
    Int = libc::SIGINT,
}

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The signal, which the process sends to itself and does not handle
    #[arg(value_enum)]
    signal: Signal,
    /// Calls before it
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = count(1 << 24))]
    calls: usize,
    /// Start no child
    #[arg(long)]
    no_child: bool,
}

impl Options {
    /// The ledger is whole before the signal is sent, so the trace owes all of it.
    pub(crate) fn run(&self, session: &Session) {
        let or_fail = |error: io::Error| -> ! { session.fail(FAILED, error) };
        let _lifeline = (!self.no_child).then(|| start_child().unwrap_or_else(|e| or_fail(e)));
        session.phase("run");
        (0..self.calls).for_each(|_| tick(session, false));
        session.phase("signal");
        match session.finish() {
            0 => send(self.signal as i32).unwrap_or_else(|error| or_fail(error)),
            code => std::process::exit(code.into()),
        }
        // A handler may work on another thread. One that swallows the signal makes this a hang.
        loop {
            std::thread::park();
        }
    }
}

/// Like a worker that waits for orders, the child lives until its parent has gone. It makes no call,
/// and runs no profiler's exit handler.
fn start_child() -> io::Result<io::PipeWriter> {
    let (mut orders, lifeline) = io::pipe()?;
    // SAFETY: the child only closes, reads and exits, which is safe whatever threads there were.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            drop(lifeline);
            let _closed = orders.read_exact(&mut [0]);
            // SAFETY: as above.
            unsafe { libc::_exit(0) }
        }
        _ => Ok(lifeline),
    }
}

fn send(signal: i32) -> io::Result<()> {
    // SAFETY: all zeros is a valid `sigaction`, and no call installs a handler.
    let has_failed = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) != 0
            // A shell starts its background jobs with SIGINT ignored.
            || action.sa_sigaction == libc::SIG_IGN
                && libc::signal(signal, libc::SIG_DFL) == libc::SIG_ERR
            || libc::kill(libc::getpid(), signal) != 0
    };
    if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
