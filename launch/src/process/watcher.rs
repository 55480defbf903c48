//! No program can tidy up after its own SIGKILL, so `launch watcher` does. It hears of all that
//! `launch` starts through a pipe, and ends what is still under way when that pipe closes.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufRead, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::tree::ProcessTree;
use super::{OWN_PROGRAM, Purpose};

/// The first argument that makes `launch` the watcher.
pub(crate) const WORD: &str = "watcher";
/// Its name in `ps`. Without `launch` in it, `pkill -f launch` spares it.
const TITLE: &str = "tracewitness";
const LONGEST_COMMAND: Duration = Duration::from_secs(600);

/// What the watcher does if `launch` dies.
#[derive(Serialize, Deserialize)]
enum Duty {
    End { leader: Option<u32>, tag: Option<String> },
    Run { words: Vec<OsString>, dir: Option<PathBuf>, env: Vec<(OsString, Option<OsString>)> },
}

/// Holds the watcher to a duty, until it is dropped.
pub(crate) struct Watch(u64);

impl Watch {
    /// Of a tree of processes, which may not have a leader yet. `None` if there is no watcher.
    pub(super) fn ending(leader: Option<u32>, tag: Option<String>) -> Option<Self> {
        Self::new(&Duty::End { leader, tag })
    }

    /// Of something that `command` ends, such as a job in a queue.
    pub(crate) fn running(command: &Command) -> Option<Self> {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let env = command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into)));
        Self::new(&Duty::Run {
            words: words.map(Into::into).collect(),
            dir: command.get_current_dir().map(Into::into),
            env: env.collect(),
        })
    }

    fn new(duty: &Duty) -> Option<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        tell(id, Some(duty)).map(|()| Self(id))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        tell(self.0, None);
    }
}

fn tell(id: u64, duty: Option<&Duty>) -> Option<()> {
    static PIPE: LazyLock<Option<Mutex<ChildStdin>>> = LazyLock::new(|| start().map(Mutex::new));
    let line = serde_json::to_string(&(id, duty)).ok()? + "\n";
    PIPE.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes()).ok()
}

fn start() -> Option<ChildStdin> {
    let mut command = Command::new(OWN_PROGRAM);
    // It keeps no terminal, pipe or directory of the caller's.
    command.arg0(TITLE).arg(WORD).current_dir("/");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: `new_session` makes one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(super::new_session) }.spawn().ok()?.stdin
}

/// The watcher's whole life.
pub(crate) fn main() {
    let mut duties = HashMap::new();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        match serde_json::from_str::<(u64, Option<Duty>)>(&line) {
            Ok((id, Some(duty))) => _ = duties.insert(id, duty),
            Ok((id, None)) => _ = duties.remove(&id),
            // The last line may be torn.
            Err(_) => {}
        }
    }
    std::thread::scope(|scope| {
        duties.into_values().for_each(|duty| _ = scope.spawn(|| duty.fulfil()))
    });
}

impl Duty {
    fn fulfil(self) {
        match self {
            Self::End { leader, tag } => _ = ProcessTree::new(leader, tag).end(),
            Self::Run { words, dir, env } => {
                let Some((program, args)) = words.split_first() else { return };
                let mut command = Command::new(program);
                command
                    .args(args)
                    .current_dir(dir.filter(|dir| dir.is_dir()).unwrap_or("/".into()));
                for (name, value) in env {
                    match value {
                        Some(value) => command.env(name, value),
                        None => command.env_remove(name),
                    };
                }
                super::run(&mut command, LONGEST_COMMAND, Purpose::Query);
            }
        }
    }
}
