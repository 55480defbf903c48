//! Regions and barriers on rayon's threads, and waiting without hogging a core.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crossbeam_utils::Backoff;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// How long a thread offers its core to others before it starts to sleep.
const PATIENCE: Duration = Duration::from_millis(1);
const NAP: Duration = Duration::from_micros(50);

pub(super) struct Pool {
    /// As in OpenMP the caller is the first member, so a team of one has no workers.
    workers: Option<ThreadPool>,
    size: usize,
    /// Arrivals at all barriers so far.
    arrivals: AtomicUsize,
}

impl Pool {
    pub(super) fn new(size: usize) -> Result<Self, ThreadPoolBuildError> {
        let workers = (size > 1).then(|| ThreadPoolBuilder::new().num_threads(size - 1).build());
        Ok(Self { workers: workers.transpose()?, size, arrivals: AtomicUsize::new(0) })
    }

    /// Runs `body` on all threads at once, giving each its number.
    pub(super) fn run(&self, body: &(dyn Fn(usize) + Sync)) {
        let Some(workers) = &self.workers else { return body(0) };
        workers.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, worker| body(worker.index() + 1));
            body(0);
        });
    }

    pub(super) fn barrier(&self) {
        let all_here =
            (self.arrivals.fetch_add(1, Ordering::AcqRel) + 1).next_multiple_of(self.size);
        wait_for(|| (self.arrivals.load(Ordering::Acquire) >= all_here).then_some(()));
    }
}

/// Polls for what another thread is about to provide. That thread may need this very core, so
/// spinning soon gives way to yielding, and yielding to sleep.
pub(crate) fn wait_for<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let (backoff, mut since) = (Backoff::new(), None);
    loop {
        if let Some(value) = poll() {
            return value;
        }
        if backoff.is_completed() && since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            std::thread::sleep(NAP);
        } else {
            backoff.snooze();
        }
    }
}
