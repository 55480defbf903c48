//! Running one command to its end, its time limit or an interrupt.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wait4::{ResUse, Wait4};

use super::family::Family;
use super::signals;

const POLL: Duration = Duration::from_millis(50);
/// How long a process may outlive the command that started it.
const LINGER: Duration = Duration::from_secs(2);
const TAG: &str = "TRACEWITNESS_RUN";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Interrupted,
    /// It could not be started, or the queue lost it. That says nothing about the case.
    Broken(String),
}

impl Exit {
    /// It ended by itself, and not well.
    pub(crate) fn is_crash(&self) -> bool {
        matches!(self, Self::Signal(_) | Self::Code(1..))
    }
}

/// What is known of a command that has ended by itself.
#[derive(Default)]
pub(crate) struct Aftermath {
    /// The processes that it left behind, which have been ended.
    pub(crate) left_behind: usize,
    /// Of the largest process that it waited for, or of itself.
    pub(crate) peak_bytes: Option<u64>,
}

pub(crate) fn run(command: &mut Command, limit: Duration) -> (Exit, Aftermath) {
    if signals::interrupted() {
        return (Exit::Interrupted, Aftermath::default());
    }
    // SAFETY: `detach` makes only system calls that are safe between fork and exec.
    let spawned = unsafe { command.stdin(Stdio::null()).pre_exec(detach) }.spawn();
    let name = command.get_program().display();
    let mut child = match spawned {
        Ok(child) => child,
        Err(error) => {
            return (Exit::Broken(format!("cannot start {name}: {error}")), Aftermath::default());
        }
    };
    let tag = command.get_envs().find(|(name, _)| *name == TAG).and_then(|(_, value)| value);
    let family = Family::new(child.id(), tag.map(|value| format!("{TAG}={}", value.display())));
    let (sender, ended) = mpsc::channel();
    // It is never joined: a process that is stuck in a driver survives even SIGKILL.
    std::thread::spawn(move || sender.send(child.wait4()));

    let start = Instant::now();
    let cut_short = loop {
        match ended.recv_timeout(POLL.min(limit.saturating_sub(start.elapsed()))) {
            Ok(Ok(ResUse { status, rusage })) => {
                let exit =
                    status.code().map_or(Exit::Signal(status.signal().unwrap_or(0)), Exit::Code);
                let left_behind = if family.has_survivors() { family.end(LINGER) } else { 0 };
                return (exit, Aftermath { left_behind, peak_bytes: Some(rusage.maxrss) });
            }
            Ok(Err(error)) => break Exit::Broken(format!("cannot wait for {name}: {error}")),
            Err(_) if signals::interrupted() => break Exit::Interrupted,
            Err(_) if start.elapsed() >= limit => break Exit::TimedOut,
            Err(_) => {}
        }
    };
    family.end(Duration::ZERO);
    (cut_short, Aftermath::default())
}

/// Keeps the terminal's signals from the child, and has it told if `launch` itself is killed.
fn detach() -> io::Result<()> {
    // SAFETY: neither call takes a pointer.
    let failed =
        unsafe { libc::setsid() < 0 || libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM) < 0 };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
