//! All processes that a command has started. A process group is not enough: Open MPI gives each
//! rank a group of its own, and MPICH a session.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use super::signals;

const POLL: Duration = Duration::from_millis(10);
/// For a launcher to pass SIGTERM on, and for profilers to write what they have.
const GRACE: Duration = Duration::from_secs(3);

pub(super) struct Family {
    /// Leads a session of its own.
    leader: i32,
    /// `NAME=value`, in the environment of this family alone.
    tag: Option<String>,
}

struct Process {
    pid: i32,
    parent: i32,
    session: i32,
    /// With the pid, this names one process for ever.
    started: u64,
}

impl Process {
    /// Nothing for one that has ended, even if it has not been reaped.
    fn read(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let [state, parent, _, session, ..] = fields[..] else { return None };
        // A process whose first thread has ended shows as a zombie while the others run on.
        if matches!(state, "Z" | "X")
            && fields.get(17).is_none_or(|&threads| matches!(threads, "0" | "1"))
        {
            return None;
        }
        let started = fields.get(19)?.parse().ok()?;
        Some(Self { pid, parent: parent.parse().ok()?, session: session.parse().ok()?, started })
    }
}

impl Family {
    pub(super) fn new(leader: u32, tag: Option<String>) -> Self {
        Self { leader: leader as i32, tag }
    }

    fn has_tag(&self, pid: i32) -> bool {
        self.tag.as_ref().is_some_and(|tag| {
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            environment.split(|&byte| byte == 0).any(|entry| entry == tag.as_bytes())
        })
    }

    /// The living members among the pids that `is_candidate` allows. `known` remembers them, for
    /// when the parent that ties one to the family has gone.
    fn members(
        &self,
        known: &mut HashSet<(i32, u64)>,
        is_candidate: impl Fn(i32) -> bool,
    ) -> Vec<i32> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut others: Vec<Process> =
            pids.filter(|&pid| is_candidate(pid)).filter_map(Process::read).collect();
        let is_own = |process: &mut Process| {
            process.session == self.leader
                || known.contains(&(process.pid, process.started))
                || self.has_tag(process.pid)
        };
        let mut members: Vec<Process> = others.extract_if(.., is_own).collect();
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.pid) {
            members.extend(others.extract_if(.., |process| process.parent == parent));
            next += 1;
        }
        known.extend(members.iter().map(|member| (member.pid, member.started)));
        members.iter().map(|member| member.pid).collect()
    }

    /// A quick look for survivors of a leader that has ended. Pids are handed out in a circle, so
    /// a busy login node's thousands of older processes need not be read.
    pub(super) fn has_survivors(&self) -> bool {
        let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let newest = load.split_whitespace().last().and_then(|pid| pid.parse().ok()).unwrap_or(0);
        let is_newer = |pid| pid > self.leader || newest < self.leader;
        !self.members(&mut HashSet::new(), is_newer).is_empty()
    }

    /// Gives the members `patience` to end by themselves, then sends SIGTERM, then SIGKILL.
    /// Returns how many had to be told.
    pub(super) fn end(&self, patience: Duration) -> usize {
        let mut known = HashSet::new();
        let mut wait = |limit: Duration, signal: Option<i32>| {
            let start = Instant::now();
            loop {
                let members = self.members(&mut known, |_| true);
                signal.into_iter().for_each(|signal| send(&members, signal));
                if members.is_empty()
                    || start.elapsed() >= limit
                    || signal.is_none() && signals::impatient()
                {
                    return members;
                }
                std::thread::sleep(POLL);
            }
        };
        let told = wait(patience, None);
        if !told.is_empty() {
            send(&told, libc::SIGTERM);
            wait(GRACE, None);
            wait(GRACE, Some(libc::SIGKILL));
        }
        told.len()
    }
}

fn send(pids: &[i32], signal: i32) {
    for &pid in pids {
        // SAFETY: a plain system call. It fails only if the process has just ended or is not ours
        // to end, and then there is nothing more to do.
        unsafe { libc::kill(pid, signal) };
    }
}
