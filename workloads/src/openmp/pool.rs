//! Regions and barriers on rayon's threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use super::Bell;

pub(super) struct Pool {
    /// As in OpenMP the caller is the first member, so a team of one has no workers.
    workers: Option<ThreadPool>,
    size: usize,
    /// Arrivals at all barriers so far.
    arrivals: AtomicUsize,
    bell: Bell,
}

impl Pool {
    pub(super) fn new(size: usize) -> Result<Self, ThreadPoolBuildError> {
        let workers = (size > 1).then(|| ThreadPoolBuilder::new().num_threads(size - 1).build());
        let (arrivals, bell) = Default::default();
        Ok(Self { workers: workers.transpose()?, size, arrivals, bell })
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
        let arrived = self.arrivals.fetch_add(1, Ordering::AcqRel) + 1;
        let all_here = arrived.next_multiple_of(self.size);
        if arrived == all_here {
            self.bell.ring();
        }
        self.bell.wait_for(|| (self.arrivals.load(Ordering::Acquire) >= all_here).then_some(()));
    }
}
