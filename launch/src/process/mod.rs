//! Running one command to its end, its time limit or an interrupt.

pub(crate) mod signals;
mod tree;
pub(crate) mod watcher;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Signal, set_parent_process_death_signal, setsid};
use wait4::{ResUse, Wait4};

use self::tree::ProcessTree;
use self::watcher::Watch;
use crate::stored::Exit;

const POLL: Duration = Duration::from_millis(50);
/// A variable whose value tells a job's processes from all others.
pub(crate) const RUN_VARIABLE: &str = "TRACEWITNESS_RUN";
/// `launch` itself. This stays valid if the program is replaced by a new build during the run.
pub(crate) const OWN_PROGRAM: &str = "/proc/self/exe";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// An interrupt ends it, and nothing that it started may outlive it.
    Job,
    /// A short command, such as `squeue`. An interrupt does not end it, or a job could be submitted
    /// whose id is never learnt, and none could be cancelled.
    Query,
}

#[derive(Default)]
pub(crate) struct Finished {
    pub(crate) exit: Exit,
    /// Of the largest process that it waited for, or of itself.
    pub(crate) peak_bytes: Option<u64>,
    pub(crate) survivors: Option<Survivors>,
}

/// Processes that outlived the command, lay idle, and were ended.
pub(crate) struct Survivors {
    pub(crate) count: usize,
    pub(crate) open_files: Vec<PathBuf>,
    pub(crate) ended_at: SystemTime,
}

impl From<Exit> for Finished {
    fn from(exit: Exit) -> Self {
        Self { exit, ..Self::default() }
    }
}

pub(crate) fn run(command: &mut Command, limit: Duration, purpose: Purpose) -> Finished {
    let start = Instant::now();
    let reason_to_stop = || match purpose {
        Purpose::Job if signals::interrupted() => Some(Exit::Interrupted),
        _ => (start.elapsed() >= limit).then_some(Exit::TimedOut),
    };
    if let Some(exit) = reason_to_stop() {
        return exit.into();
    }
    let tag = command.get_envs().find(|(name, _)| *name == RUN_VARIABLE).and_then(|pair| pair.1);
    let tag = tag.map(|value| format!("{RUN_VARIABLE}={}", value.display()));
    // By its tag, the watcher finds a command whose pid it has not been told yet.
    let by_tag = tag.as_ref().and_then(|tag| Watch::ending(None, Some(tag.clone())));
    // A leader that ended at once would cut the ties by which the watcher finds its descendants.
    let detach = if by_tag.is_some() { new_session } else { new_session_that_ends_with_launch };
    // SAFETY: both make only system calls that are safe between fork and exec.
    let spawned = unsafe { command.stdin(Stdio::null()).pre_exec(detach) }.spawn();
    let name = command.get_program().display();
    let mut child = match spawned {
        Ok(child) => child,
        Err(error) => return Exit::Broken(format!("cannot start {name}: {error}")).into(),
    };
    let _watch = (purpose == Purpose::Job).then(|| Watch::ending(Some(child.id()), tag.clone()));
    drop(by_tag);
    let mut tree = ProcessTree::new(Some(child.id()), tag);
    let (sender, ended) = mpsc::channel();
    // It is never joined: a process that is stuck in a driver survives even SIGKILL.
    std::thread::spawn(move || sender.send(child.wait4()));

    let waited = loop {
        match ended.recv_timeout(POLL) {
            Ok(end) => break end.map_err(|e| Exit::Broken(format!("cannot wait for {name}: {e}"))),
            Err(_) => match reason_to_stop() {
                Some(exit) => break Err(exit),
                None => continue,
            },
        }
    };
    let ResUse { status, rusage } = match waited {
        Ok(end) => end,
        Err(exit) => {
            tree.end();
            return exit.into();
        }
    };
    let mut exit = status.code().map_or(Exit::Signal(status.signal().unwrap_or(0)), Exit::Code);
    let mut survivors = None;
    if purpose == Purpose::Job && tree.has_survivors() {
        // After a failure, ranks that spin in a barrier would never become idle.
        let has_failed = !exit.is_success();
        if !has_failed && !tree.wait_until_idle(|| reason_to_stop().is_some()) {
            exit = reason_to_stop().unwrap_or(exit);
        }
        let (open_files, ended_at) = (tree.open_files(), SystemTime::now());
        let count = tree.end();
        survivors = (count > 0).then_some(Survivors { count, open_files, ended_at });
    }
    Finished { exit, peak_bytes: Some(rusage.maxrss), survivors }
}

/// Keeps the terminal's signals from the child.
fn new_session() -> io::Result<()> {
    Ok(setsid().map(drop)?)
}

fn new_session_that_ends_with_launch() -> io::Result<()> {
    new_session()?;
    Ok(set_parent_process_death_signal(Some(Signal::TERM))?)
}

/// How a command ended, and what it printed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Captured {
    pub(crate) exit: Exit,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Captured {
    pub(crate) fn text(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr)
    }

    /// Why it failed, in its own words if it has any.
    pub(crate) fn complaint(&self) -> String {
        let lines = self.stderr.lines().chain(self.stdout.lines()).map(str::trim);
        // perf, for one, puts a bare "Error:" on a line of its own.
        let mut lines = lines.filter(|line| !line.is_empty() && !line.ends_with(':'));
        match (&self.exit, lines.next()) {
            (Exit::TimedOut, _) => "it gave no answer in time".into(),
            (_, Some(line)) => line.into(),
            (exit, None) => exit.describe(0.0),
        }
    }
}

/// The output goes through files, because a pipe stays open for as long as any descendant lives.
pub(crate) fn capture(command: &mut Command, limit: Duration, purpose: Purpose) -> Captured {
    let read = |mut file: File| {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    let mut attempt = || {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let exit = run(command, limit, purpose).exit;
        io::Result::Ok(Captured { exit, stdout: read(stdout)?, stderr: read(stderr)? })
    };
    attempt().unwrap_or_else(|error| Captured {
        exit: Exit::Broken(format!("cannot use a temporary file: {error}")),
        ..Captured::default()
    })
}

/// Asks a program a question, without hanging if it does.
pub(crate) fn ask(program: impl AsRef<std::ffi::OsStr>, args: &[impl AsRef<str>]) -> Captured {
    let mut command = Command::new(program);
    capture(command.args(args.iter().map(AsRef::as_ref)), Duration::from_secs(30), Purpose::Query)
}
