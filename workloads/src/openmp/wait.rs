//! Waiting for another thread without hogging a core.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_utils::Backoff;

/// How long a thread offers its core to others before it goes to sleep.
const PATIENCE: Duration = Duration::from_millis(1);
const NAP: Duration = Duration::from_micros(50);

/// The other thread may need this very core, so spinning soon gives way to yielding.
fn briefly<T>(poll: &mut impl FnMut() -> Option<T>) -> Option<T> {
    let (backoff, mut since) = (Backoff::new(), None);
    while !backoff.is_completed() || since.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
        if let Some(value) = poll() {
            return Some(value);
        }
        backoff.snooze();
    }
    None
}

/// Polls for what comes without a [`Bell`], as from another process. Hundreds of threads that wait
/// in this way would keep the cores busy by waking up.
pub(crate) fn wait_for<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let mut found = briefly(&mut poll);
    loop {
        if let Some(value) = found {
            return value;
        }
        std::thread::sleep(NAP);
        found = poll();
    }
}

#[derive(Default)]
pub(crate) struct Bell {
    sleepers: Mutex<usize>,
    rung: Condvar,
}

impl Bell {
    /// Polls for what another thread will provide and then ring for.
    pub(crate) fn wait_for<T>(&self, mut poll: impl FnMut() -> Option<T>) -> T {
        if let Some(value) = briefly(&mut poll) {
            return value;
        }
        // Under the lock, no ring can fall between a poll and the sleep.
        let mut sleepers = self.sleepers.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            if let Some(value) = poll() {
                return value;
            }
            *sleepers += 1;
            sleepers = self.rung.wait(sleepers).unwrap_or_else(PoisonError::into_inner);
            *sleepers -= 1;
        }
    }

    /// Makes no system call unless a thread sleeps.
    pub(crate) fn ring(&self) {
        if *self.sleepers.lock().unwrap_or_else(PoisonError::into_inner) > 0 {
            self.rung.notify_all();
        }
    }
}
