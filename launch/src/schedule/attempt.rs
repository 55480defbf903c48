//! One attempt at one case: run it, judge it, and keep both in its directory.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::base::error::Error;
use crate::cost;
use crate::execute;
use crate::judge::{self, FollowUp};
use crate::plan::Plan;
use crate::site::Batch;
use crate::stored::{Ending, Exit, FinishedJob, JobSpec, Outcome, Record, Verdict};

/// Tells whether a program has been rebuilt or removed.
pub(super) struct ProgramFile {
    path: PathBuf,
    /// Its inode, size and time of modification.
    identity: Option<(u64, u64, i64, i64)>,
}

impl ProgramFile {
    pub(super) fn new(path: &Path) -> Self {
        let data = path.metadata().ok();
        let identity = data.map(|data| (data.ino(), data.len(), data.mtime(), data.mtime_nsec()));
        Self { path: path.to_owned(), identity }
    }

    fn has_changed(&self) -> bool {
        Self::new(&self.path).identity != self.identity
    }
}

/// `evidence` leads from the case's directory to that of the run which it judges.
pub(super) fn run(
    mut plan: Plan,
    program: Option<ProgramFile>,
    evidence: PathBuf,
    batch: Option<&Batch>,
) -> Result<Verdict, Error> {
    let dir = plan.first.job.dir.clone();
    fs::create_dir_all(&dir).map_err(Error::io(&dir))?;
    for (name, text) in &plan.attachments {
        fs::write(dir.join(name), text).map_err(Error::io(&dir))?;
    }
    let finish = |spec: JobSpec| FinishedJob { ending: execute::run(&spec.job, batch), spec };
    let mut record = Record::new(evidence, finish(plan.first), plan.notes);
    record.replaced = program.filter(ProgramFile::has_changed).map(|program| program.path);
    let mut verdict = judge::judge(&dir, &mut record, |further| match further {
        FollowUp::Baseline => plan.baseline.take().map(finish),
        FollowUp::Repeat => plan.repeat.take().map(finish),
    });
    record.write(&dir)?;
    verdict.pace = plan.is_burst.then(|| cost::pace(&record.first.spec)).flatten();

    let came_through =
        !verdict.crashed && matches!(verdict.outcome, Outcome::Passed | Outcome::Failed);
    if let Some(measurement) = plan.overhead.filter(|_| came_through) {
        let round = |spec: &JobSpec| match fs::remove_dir_all(&spec.job.dir) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Ending { exit: Exit::Broken(error.to_string()), ..Ending::default() }
            }
            _ => execute::run(&spec.job, batch),
        };
        match measurement.measure(round) {
            Ok(cost) => verdict.cost = Some(cost),
            Err(failure) => {
                judge::apply(&failure, &mut verdict);
                record.measurement_failure = Some(failure);
                record.write(&dir)?;
            }
        }
    }
    Ok(verdict)
}
