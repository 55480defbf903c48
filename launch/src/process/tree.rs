//! All processes that a command has started. A process group is not enough: Open MPI gives each
//! rank a group of its own, and MPICH a session.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::signals;

const POLL: Duration = Duration::from_millis(10);
/// For a launcher to pass SIGTERM on, and for profilers to write what they have.
const GRACE: Duration = Duration::from_secs(3);
/// A process counts as idle once it has used fewer than `BUSY_TICKS` of processor time, and has not
/// waited for a disk, for this long.
const IDLE: Duration = Duration::from_secs(3);
const BUSY_TICKS: u64 = 3;

pub(super) struct ProcessTree {
    /// Leads a session of its own.
    leader: Option<i32>,
    /// `NAME=value`, in the environment of this tree alone.
    tag: Option<String>,
    /// The pid and start time of every member seen so far, for when the parent that ties one to the
    /// tree has gone.
    known: HashSet<(i32, u64)>,
}

struct Process {
    pid: i32,
    parent: i32,
    session: i32,
    /// With the pid, this names one process for ever.
    started: u64,
    /// Clock ticks of processor time, its reaped children's included.
    ticks: u64,
    waits_for_disk: bool,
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
        let ticks = fields.get(11..15)?.iter().filter_map(|ticks| ticks.parse::<u64>().ok()).sum();
        let (parent, session) = (parent.parse().ok()?, session.parse().ok()?);
        Some(Self { pid, parent, session, started, ticks, waits_for_disk: state == "D" })
    }
}

impl ProcessTree {
    pub(super) fn new(leader: Option<u32>, tag: Option<String>) -> Self {
        Self { leader: leader.map(|pid| pid as i32), tag, known: HashSet::new() }
    }

    fn has_tag(&self, pid: i32) -> bool {
        self.tag.as_ref().is_some_and(|tag| {
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            environment.split(|&byte| byte == 0).any(|entry| entry == tag.as_bytes())
        })
    }

    /// The living members among the pids that `is_candidate` allows.
    fn members(&mut self, is_candidate: impl Fn(i32) -> bool) -> Vec<Process> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut others: Vec<Process> =
            pids.filter(|&pid| is_candidate(pid)).filter_map(Process::read).collect();
        let is_own = |process: &mut Process| {
            Some(process.session) == self.leader
                || self.known.contains(&(process.pid, process.started))
                || self.has_tag(process.pid)
        };
        let mut members: Vec<Process> = others.extract_if(.., is_own).collect();
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.pid) {
            members.extend(others.extract_if(.., |process| process.parent == parent));
            next += 1;
        }
        self.known.extend(members.iter().map(|member| (member.pid, member.started)));
        members
    }

    /// A quick look for survivors of a leader that has ended. Pids are handed out in a circle, so
    /// a busy login node's thousands of older processes need not be read.
    pub(super) fn has_survivors(&mut self) -> bool {
        let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let newest = load.split_whitespace().last().and_then(|pid| pid.parse().ok()).unwrap_or(0);
        let leader = self.leader.unwrap_or(0);
        !self.members(|pid| pid > leader || newest < leader).is_empty()
    }

    /// Waits until every member has ended or is idle. A profiler writes a child's trace when that
    /// child exits, which can take long after the parent has. Gives `false` if some were still at
    /// work when `must_stop` held.
    pub(super) fn wait_until_idle(&mut self, must_stop: impl Fn() -> bool) -> bool {
        let (mut since, mut ticks_then) = (Instant::now(), 0);
        loop {
            let members = self.members(|_| true);
            let ticks: u64 = members.iter().map(|member| member.ticks).sum();
            if ticks.abs_diff(ticks_then) >= BUSY_TICKS || members.iter().any(|m| m.waits_for_disk)
            {
                (since, ticks_then) = (Instant::now(), ticks);
            }
            if members.is_empty() || since.elapsed() >= IDLE {
                return true;
            } else if must_stop() {
                return false;
            }
            std::thread::sleep(5 * POLL);
        }
    }

    /// The files that the members have open.
    pub(super) fn open_files(&mut self) -> Vec<PathBuf> {
        let descriptors = |member: Process| fs::read_dir(format!("/proc/{}/fd", member.pid));
        let all = self.members(|_| true).into_iter().flat_map(descriptors).flatten().flatten();
        all.filter_map(|descriptor| fs::read_link(descriptor.path()).ok()).collect()
    }

    /// Sends SIGTERM, then SIGKILL. Gives the number of processes that there were.
    pub(super) fn end(&mut self) -> usize {
        let members = self.members(|_| true);
        send(&members, Signal::TERM);
        let start = Instant::now();
        loop {
            let left = self.members(|_| true);
            if start.elapsed() >= GRACE || signals::impatient() {
                send(&left, Signal::KILL);
            }
            if left.is_empty() || start.elapsed() >= 2 * GRACE {
                return members.len();
            }
            std::thread::sleep(POLL);
        }
    }
}

fn send(processes: &[Process], signal: Signal) {
    for pid in processes.iter().filter_map(|process| Pid::from_raw(process.pid)) {
        // This fails only if the process has just ended or is not ours to end, and then there is
        // nothing more to do.
        let _ = kill_process(pid, signal);
    }
}
