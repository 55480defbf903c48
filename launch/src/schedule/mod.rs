//! Running the selected cases side by side, and judging each.

mod attempt;
mod pool;
mod required;
mod scheduler;
mod workspace;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use self::attempt::ProgramFile;
pub(crate) use self::required::Required;
pub(crate) use self::scheduler::Observer;
use self::scheduler::Task;
pub(crate) use self::workspace::too_large_to_copy;
use crate::base::error::Error;
use crate::case::{Kind, Mark};
use crate::machine::Machine;
use crate::plan::Planner;
use crate::select::Selected;
use crate::stored::{Entry, Outcome, Verdict};

/// Every attempt at every case, planned.
pub(crate) struct Schedule<'a> {
    tasks: Vec<Task>,
    required: &'a Required,
}

/// Where a run writes, and what tells its processes from all others.
pub(crate) struct Destination {
    /// An absolute path.
    pub(crate) dir: PathBuf,
    pub(crate) id: String,
}

impl Destination {
    pub(crate) fn new(dir: &Path) -> Result<Self, Error> {
        let dir = crate::base::absolute(dir);
        if dir.to_str().is_none_or(|text| text.contains('%')) {
            let reason =
                "profilers would misread this path; give --out one in UTF-8 and without `%`";
            return Err(Error::file(&dir, reason));
        }
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(Self { dir, id: format!("{:x}-{:x}", now.as_micros(), std::process::id()) })
    }
}

impl<'a> Schedule<'a> {
    pub(crate) fn new<'p>(
        selected: &[Selected<'p>],
        attempts: u32,
        planner: &Planner<'p>,
        required: &'a Required,
        destination: &Destination,
    ) -> Result<Self, Error> {
        let positions: HashMap<&str, usize> =
            selected.iter().map(|own| own.case.id.as_str()).zip(0..).collect();
        let mut tasks = Vec::new();
        for attempt in 1..=attempts {
            let first = tasks.len();
            for Selected { case, resolved, unmet } in selected {
                let verdict = match unmet.is_empty() {
                    true => {
                        Verdict::new(Outcome::Interrupted, "the run ended before this case did")
                    }
                    false => required.verdict_without(unmet),
                };
                let entry = Entry {
                    id: case.id.clone(),
                    attempt,
                    file: case.file.display().to_string(),
                    marks: case.marks.clone(),
                    profiler: case.point.profiler.clone(),
                    dir: None,
                    verdict,
                };
                let dir = destination.dir.join(entry.own_dir());
                let run = format!("{}-{}", destination.id, tasks.len());
                let plan = unmet.is_empty().then(|| planner.plan(resolved, &dir, &run));
                tasks.push(Task {
                    entry,
                    program: plan
                        .as_ref()
                        .and_then(|own| own.program.as_deref())
                        .map(ProgramFile::new),
                    plan,
                    depends_on: case.depends_on.iter().map(|id| first + positions[&**id]).collect(),
                    is_check: case.kind == Kind::Check,
                    alone: case.is(Mark::Serialize),
                });
            }
        }
        let schedule = Self { tasks, required };
        schedule.check_directories().map(|()| schedule)
    }

    /// The second attempt at `a` would lie in the directory of `a.2`, and `a.d/b` in that of `a`.
    fn check_directories(&self) -> Result<(), Error> {
        let mut dirs: Vec<_> = self.entries().map(|entry| (entry.own_dir(), entry)).collect();
        dirs.sort_by(|a, b| a.0.cmp(&b.0));
        match dirs.windows(2).find(|pair| pair[1].0.starts_with(&pair[0].0)) {
            Some([(dir, first), (_, second)]) => Err(Error::Usage(format!(
                "{} and {} would share the directory {}; rename one of their files",
                first.title(),
                second.title(),
                dir.display()
            ))),
            _ => Ok(()),
        }
    }

    /// As they stand before anything has run.
    pub(crate) fn entries(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.tasks.iter().map(|task| &task.entry)
    }

    /// Gives every task's entry, in order. Those that an interrupt kept from running say so.
    pub(crate) fn run(
        self,
        machine: &Machine,
        cores: u32,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Entry>, Error> {
        scheduler::run(self.tasks, self.required, machine, cores, observer)
    }
}
