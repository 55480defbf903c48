//! Pausing and resuming a profiler's collection. While it is paused no event goes to the ledger, so
//! one that the trace has is surplus.

use std::ffi::{CStr, c_int};
use std::sync::atomic::Ordering::SeqCst;

use super::{ABSENT, FAILED, Session};
use crate::dynamic;

/// The range that Nsight Systems is told to capture.
const CAPTURED: &CStr = c"window";

/// How a program tells its profiler to pause and to resume.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Switch {
    /// roctxProfilerPause and roctxProfilerResume
    Roctx,
    /// A range named `window`, outside which nothing is collected
    Range,
    /// MPI_Pcontrol, with 0 and 1
    Pcontrol,
    /// SIGUSR2 to pause and SIGUSR1 to resume, if they have handlers
    Signals,
}

impl Session {
    /// For a profiler that does not collect until it is first told to.
    pub(crate) fn starts_paused(&self) {
        self.is_paused.store(true, SeqCst);
    }

    /// No witnessed work may be under way, on any thread or device.
    pub(crate) fn pause(&self, switch: Switch) {
        self.is_paused.store(true, SeqCst);
        self.turn(switch, false);
    }

    pub(crate) fn resume(&self, switch: Switch) {
        self.turn(switch, true);
        self.is_paused.store(false, SeqCst);
    }

    fn turn(&self, switch: Switch, on: bool) {
        match (switch, &self.markers) {
            (Switch::Roctx | Switch::Range, None) => {}
            (Switch::Roctx, Some(_)) => self.tell_roctx(on),
            (Switch::Range, Some(markers)) if on => markers.push(CAPTURED),
            (Switch::Range, Some(markers)) => markers.pop(CAPTURED),
            (Switch::Pcontrol, _) => self.tell_mpi(on),
            (Switch::Signals, _) => self.raise(if on { libc::SIGUSR1 } else { libc::SIGUSR2 }),
        }
    }

    fn tell_roctx(&self, on: bool) {
        const ALL_THREADS: u64 = 0;
        let name = if on { c"roctxProfilerResume" } else { c"roctxProfilerPause" };
        // SAFETY: ROCTx declares both functions so.
        let found = unsafe { dynamic::function::<extern "C" fn(u64) -> c_int>(name) };
        let function = found.unwrap_or_else(|why| self.fail(ABSENT, format_args!("ROCTx: {why}")));
        self.obeyed(name, function(ALL_THREADS));
    }

    /// It is looked up, so that a program without MPI can pause too.
    fn tell_mpi(&self, on: bool) {
        let name = c"MPI_Pcontrol";
        // SAFETY: MPI declares it so, and it needs no argument but the level.
        let code = unsafe {
            let found = dynamic::function::<unsafe extern "C" fn(c_int, ...) -> c_int>(name);
            found.unwrap_or_else(|why| self.fail(ABSENT, format_args!("MPI: {why}")))(on.into())
        };
        self.obeyed(name, code);
    }

    fn raise(&self, signal: c_int) {
        // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only reads.
        let code = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            match libc::sigaction(signal, std::ptr::null(), &mut action) {
                0 if action.sa_sigaction != libc::SIG_DFL => libc::raise(signal),
                code => code,
            }
        };
        self.obeyed(c"raise", code);
    }

    fn obeyed(&self, call: &CStr, code: c_int) {
        if code != 0 {
            self.fail(FAILED, format_args!("{} returned {code}", call.to_string_lossy()));
        }
    }
}
