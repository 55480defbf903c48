//! One attempt at one case: run it, judge it, and keep both in its directory.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::process::Exit;
use super::{Ending, steps};
use crate::cost::Pace;
use crate::error::Error;
use crate::judge::{self, Outcome, Ran, Record, Verdict};
use crate::plan::{Plan, Trial};
use crate::site::Batch;

/// `evidence` leads from the case's directory to that of the run which it judges.
pub(super) fn run(plan: Plan, evidence: PathBuf, batch: Option<&Batch>) -> Result<Verdict, Error> {
    let dir = plan.trial.job.dir.clone();
    empty(&dir).map_err(Error::io(&dir))?;
    for (name, text) in &plan.attachments {
        fs::write(dir.join(name), text).map_err(Error::io(&dir))?;
    }
    let ran = |trial: Trial| Ran { ending: steps::run(&trial.job, batch), trial };
    let burst = plan.is_burst.then(|| plan.trial.clone());
    let mut record = Record::new(evidence, ran(plan.trial), plan.notes);
    let mut verdict = judge::judge(&dir, &mut record, || plan.baseline.map(ran));
    record.write(&dir)?;
    verdict.pace = burst.as_ref().and_then(Pace::of);
    let came_through =
        !verdict.crashed && matches!(verdict.outcome, Outcome::Passed | Outcome::Failed);
    if let Some(contest) = plan.contest.filter(|_| came_through) {
        let run = |trial: &Trial| match empty(&trial.job.dir) {
            Ok(()) => steps::run(&trial.job, batch),
            Err(error) => Ending::new(Exit::Broken(error.to_string())),
        };
        match contest.measure(run) {
            Ok(cost) => verdict.cost = Some(cost),
            Err(mishap) => {
                mishap.spoil(&mut verdict);
                record.cost_mishap = Some(mishap);
                record.write(&dir)?;
            }
        }
    }
    Ok(verdict)
}

/// Nothing of an earlier attempt may be taken for this one's.
fn empty(dir: &Path) -> std::io::Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => fs::create_dir_all(dir),
    }
}
