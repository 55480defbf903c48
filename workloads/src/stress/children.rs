//! Threads and processes that come and go.

use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::{count, on_threads, tick};
use crate::session::{FAILED, Session};

const ALIVE_AT_ONCE: usize = 8;
const TICKS: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Threads {
    /// How many threads to start, a few at a time
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = count(1_000_000))]
    count: usize,
}

impl Threads {
    pub(crate) fn run(&self, session: &Session) {
        let ran = AtomicUsize::new(0);
        session.phase("run");
        for first in (0..self.count).step_by(ALIVE_AT_ONCE) {
            on_threads(session, ALIVE_AT_ONCE.min(self.count - first), |_| {
                tick(session, false);
                ran.fetch_add(1, Relaxed);
            });
        }
        session.check("threads that ran", &[ran.into_inner()], &[self.count]);
    }
}

#[derive(clap::Args)]
pub(crate) struct Fork {
    /// How many children; the last one outlives the parent
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = count(1000))]
    children: usize,
}

impl Fork {
    pub(crate) fn run(&self, session: &Session) {
        let ticks = |session: &Session| (0..TICKS).for_each(|_| tick(session, false));
        session.phase("run");
        ticks(session);
        for _ in 1..self.children {
            let status = fork(session, ticks).and_then(wait);
            session.check("a child's status", &[or_fail(session, status)], &[0]);
            ticks(session);
        }
        let parent = std::process::id();
        let orphan = fork(session, |session| {
            ticks(session);
            session.phase("wait for the parent to end");
            while std::os::unix::process::parent_id() == parent {
                std::thread::sleep(Duration::from_millis(5));
            }
            session.phase("orphan");
            ticks(session);
        });
        or_fail(session, orphan);
    }
}

fn or_fail<T>(session: &Session, result: io::Result<T>) -> T {
    result.unwrap_or_else(|error| session.fail(FAILED, format_args!("a child failed: {error}")))
}

/// Runs `body` in a child with a ledger of its own. That ledger exists when this returns, so a
/// child that is killed later leaves an incomplete one, and not none.
fn fork(session: &Session, body: impl FnOnce(&Session)) -> io::Result<libc::pid_t> {
    let (mut wait_for_ledger, has_ledger) = io::pipe()?;
    // SAFETY: this scenario starts no thread. Coping with its own threads is the profiler's job.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            let child = session.in_child();
            drop(has_ledger);
            child.phase("run");
            body(&child);
            std::process::exit(child.finish().into())
        }
        pid => {
            drop(has_ledger);
            wait_for_ledger.read_to_end(&mut Vec::new()).map(|_| pid)
        }
    }
}

fn wait(child: libc::pid_t) -> io::Result<i32> {
    let mut status = 0;
    // SAFETY: `status` is a valid place.
    while unsafe { libc::waitpid(child, &mut status, 0) } == -1 {
        // A sampler's signal interrupts the wait.
        match io::Error::last_os_error() {
            error if error.kind() == io::ErrorKind::Interrupted => {}
            error => return Err(error),
        }
    }
    Ok(status)
}
