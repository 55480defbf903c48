//! One attempt at one case: run it, judge it, and keep both in its directory.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::workspace::{Filled, Identity, identity};
use crate::base::error::Error;
use crate::cost;
use crate::execute;
use crate::judge::{self, FollowUp};
use crate::plan::Plan;
use crate::site::Batch;
use crate::stored::{Blame, Ending, Exit, FinishedJob, Job, JobSpec, Outcome, Record, Verdict};

/// Tells whether a program has been rebuilt or removed.
pub(super) struct ProgramFile {
    path: PathBuf,
    identity: Option<Identity>,
}

impl ProgramFile {
    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), identity: path.metadata().ok().as_ref().map(identity) }
    }

    fn has_changed(&self) -> bool {
        Self::new(&self.path).identity != self.identity
    }
}

fn run_job(job: &Job, batch: Option<&Batch>) -> Ending {
    match Filled::new(job) {
        Ok(_workspace) => execute::run(job, batch),
        Err(error) => {
            let exit = Exit::Broken(format!("cannot copy the program's files: {error}"));
            Ending { exit, ..Ending::default() }
        }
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
    let finish = |spec: JobSpec| FinishedJob { ending: run_job(&spec.job, batch), spec };
    let mut record = Record::new(evidence, finish(plan.first), plan.notes);
    record.replaced = program.filter(ProgramFile::has_changed).map(|program| program.path);
    let mut verdict = judge::judge(&dir, &mut record, |further| match further {
        FollowUp::Baseline => plan.baseline.take().map(finish),
        FollowUp::Repeat => plan.repeat.take().map(finish),
        FollowUp::Alone => plan.alone.take().map(finish),
        FollowUp::Unwitnessed => plan.unwitnessed.take().map(finish),
    });
    record.write(&dir)?;
    verdict.pace = plan.is_burst.then(|| cost::pace(&record.first.spec)).flatten();

    let came_through =
        !verdict.crashed && matches!(verdict.outcome, Outcome::Passed | Outcome::Failed);
    // The user's program may be long, and the cost of a trace that cannot be judged says little.
    let is_in_vain = record.first.spec.expectations.witnessed
        && matches!(verdict.blame, Some(Blame::Setup | Blame::Workload));
    if let Some(measurement) = plan.overhead.filter(|_| came_through && !is_in_vain) {
        let round = |spec: &JobSpec| match fs::remove_dir_all(&spec.job.dir) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Ending { exit: Exit::Broken(error.to_string()), ..Ending::default() }
            }
            _ => run_job(&spec.job, batch),
        };
        match measurement.measure(&record.first.spec, round) {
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
