//! Runs the planned cases in parallel, and tells an observer what becomes of each.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use super::Required;
use super::attempt::{self, ProgramFile};
use super::pool::{Demand, Lease, Pool};
use crate::base::error::Error;
use crate::machine::{self, Machine};
use crate::plan::Plan;
use crate::process::signals;
use crate::stored::{Entry, Outcome, Verdict};

/// A relative time limit is so many seconds, and so many times what the job took before.
const RELATIVE_TIMEOUT: (f64, f64) = (300.0, 20.0);

/// One attempt at a case, before it runs.
pub(super) struct Task {
    /// Holds the verdict already if there is no plan.
    pub(super) entry: Entry,
    pub(super) plan: Option<Plan>,
    /// The workload, as it was when the run began.
    pub(super) program: Option<ProgramFile>,
    /// The indices of earlier tasks.
    pub(super) depends_on: Vec<usize>,
    /// Whether it judges its dependency's run.
    pub(super) is_check: bool,
    pub(super) alone: bool,
}

pub(crate) trait Observer {
    fn started(&mut self, entry: &Entry);
    fn finished(&mut self, entry: &Entry);
}

struct Scheduler<'a> {
    machine: &'a Machine,
    required: &'a Required,
    tasks: Vec<Task>,
    finished: Vec<bool>,
    waiting: VecDeque<usize>,
    pool: Pool,
    observer: &'a mut dyn Observer,
}

/// Returns every task's entry, in order. Those that an interrupt kept from running say so.
pub(super) fn run(
    tasks: Vec<Task>,
    required: &Required,
    machine: &Machine,
    cores: u32,
    observer: &mut dyn Observer,
) -> Result<Vec<Entry>, Error> {
    signals::catch().map_err(|error| Error::Usage(format!("cannot catch signals: {error}")))?;
    let needs_gpus = tasks.iter().flat_map(|task| &task.plan).any(|plan| plan.gpus.0 > 0);
    let pool =
        Pool::new(cores, if needs_gpus { machine.gpus().devices.clone() } else { Vec::new() });
    let (finished, waiting) = (vec![false; tasks.len()], (0..tasks.len()).collect());
    let mut scheduler = Scheduler { machine, required, tasks, finished, waiting, pool, observer };
    let batch = machine.site.batch.as_ref();

    std::thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let mut running = 0;
        loop {
            while let Some((index, plan, lease)) = scheduler.next() {
                let (evidence, sender) = (scheduler.evidence(index), sender.clone());
                let program = scheduler.tasks[index].program.take();
                running += 1;
                scope.spawn(move || {
                    // The other cases must still be waited for, and reported.
                    let verdict =
                        std::panic::catch_unwind(|| attempt::run(plan, program, evidence, batch));
                    let verdict =
                        verdict.unwrap_or(Err(Error::Usage("launch itself failed".into())));
                    let verdict = verdict.unwrap_or_else(|e| Verdict::setup_failure(e.to_string()));
                    sender.send((index, verdict, lease)).expect("every result is waited for");
                });
            }
            if running == 0 {
                break;
            }
            let (index, verdict, lease) = results.recv().expect("a sender is held here");
            running -= 1;
            scheduler.pool.give_back(lease);
            scheduler.finish(index, Some(verdict));
        }
    });
    Ok(scheduler.tasks.into_iter().map(|task| task.entry).collect())
}

impl Scheduler<'_> {
    /// The first waiting task that can start now. Those that never will are finished on the way.
    fn next(&mut self) -> Option<(usize, Plan, Lease)> {
        let mut position = 0;
        while !self.pool.is_full() && !signals::interrupted() {
            let index = *self.waiting.get(position)?;
            let task = &self.tasks[index];
            if !task.depends_on.iter().all(|&parent| self.finished[parent]) {
                position += 1;
                continue;
            }
            let blocked_verdict = task.plan.as_ref().and_then(|_| self.blocked_verdict(task));
            let Some(plan) = task.plan.as_ref().filter(|_| blocked_verdict.is_none()) else {
                self.waiting.remove(position);
                self.finish(index, blocked_verdict);
                continue;
            };
            // A queue hands out its own GPUs.
            let gpus = if self.machine.site.batch.is_some() { (0, None) } else { plan.gpus };
            let Some(lease) =
                self.pool.take(&Demand { cores: plan.cores, gpus, alone: task.alone })
            else {
                position += 1;
                continue;
            };
            self.waiting.remove(position);
            self.observer.started(&task.entry);
            let mut plan = self.tasks[index].plan.take()?;
            if let Some(&parent) = self.tasks[index].depends_on.first()
                && plan.has_relative_timeout
            {
                let (margin, times) = RELATIVE_TIMEOUT;
                let limit = margin + times * self.tasks[parent].entry.verdict.seconds;
                plan.jobs_mut().for_each(|job| job.timeout = limit.ceil());
            }
            if self.machine.site.assign_gpus {
                plan.jobs_mut().for_each(|job| machine::show_only(&lease.gpus, job));
            }
            return Some((index, plan, lease));
        }
        None
    }

    /// The verdict for a task whose dependency left nothing to build on.
    fn blocked_verdict(&self, task: &Task) -> Option<Verdict> {
        let parents = || task.depends_on.iter().map(|&parent| &self.tasks[parent].entry);
        let verdict = |outcome, parent: &Entry| {
            Verdict::new(
                outcome,
                format!("it depends on {}, which {}", parent.id, parent.verdict.outcome.as_told()),
            )
        };
        let failed = parents().find(|parent| parent.verdict.outcome.fails_the_run());
        let unusable = || parents().find(|parent| !parent.verdict.left_a_whole_run());
        failed
            .map(|parent| verdict(Outcome::Blocked, parent))
            .or_else(|| Some(verdict(Outcome::Skipped, unusable()?)))
    }

    /// A relative path, so that the run directory can be moved.
    fn evidence(&self, index: usize) -> PathBuf {
        let task = &self.tasks[index];
        let Some(&parent) = task.depends_on.first().filter(|_| task.is_check) else {
            return ".".into();
        };
        let up: PathBuf = task.entry.own_dir().components().map(|_| Path::new("..")).collect();
        up.join(self.tasks[parent].entry.own_dir())
    }

    fn finish(&mut self, index: usize, verdict: Option<Verdict>) {
        let task = &mut self.tasks[index];
        if let Some(verdict) = verdict {
            task.entry.dir = task.plan.is_none().then(|| task.entry.own_dir());
            task.entry.verdict = verdict;
            self.required.apply_to(&mut task.entry);
        }
        self.finished[index] = true;
        self.observer.finished(&task.entry);
    }
}
