//! A barrier whose least length is proved.
//!
//! A thread that waits at a barrier runs the team's tasks. While it runs one it is inside the
//! barrier, also for a tool that hears of barriers from within the runtime.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use tracewitness_ledger::{Layer, now};

use super::{BARRIER, Team, gomp};
use crate::hold::Hold;
use crate::session::WRONG_USAGE;

/// A runtime need not hand a task to every thread, so the others do not wait for ever.
const PATIENCE: Duration = Duration::from_secs(2);

thread_local! {
    /// The nanoseconds that this thread has spent in tasks at the barrier; `None` before it is there.
    static IN_TASKS: Cell<Option<u64>> = const { Cell::new(None) };
}

impl Team<'_> {
    /// A region with one barrier. Gives whether the proof was tight on every thread.
    pub(crate) fn held_barrier(&self, length: Duration) -> bool {
        if self.pool.is_some() {
            self.session.fail(WRONG_USAGE, "rayon's barriers are not in the ledger");
        }
        let (started, is_tight) = (AtomicUsize::new(0), AtomicBool::new(true));
        let members = self.parallel(|member| {
            let count = member.count;
            // No task ends before all have started, which leaves one for each thread.
            let task = |_| {
                let (start, patience) = (now(), Instant::now() + PATIENCE);
                started.fetch_add(1, SeqCst);
                let Some(earlier) = IN_TASKS.get() else { return };
                while started.load(SeqCst) < count && Instant::now() < patience {
                    std::thread::sleep(Duration::from_micros(100));
                }
                std::thread::sleep(length);
                IN_TASKS.set(Some(earlier + now() - start));
            };
            let hold = Hold::new(length);
            // SAFETY: the barrier waits for the task.
            unsafe { gomp::start_tasks(0..1, &task) };
            IN_TASKS.set(Some(0));
            let proved = |event: &mut _| hold.give(event, IN_TASKS.get().unwrap_or(0));
            self.session.witness(Layer::Openmp, BARRIER, proved, gomp::barrier);
            IN_TASKS.set(None);
            is_tight.fetch_and(hold.is_tight(), SeqCst);
            count
        });
        self.session.check("the tasks that ran", &[started.into_inner()], &[members]);
        is_tight.into_inner()
    }
}
