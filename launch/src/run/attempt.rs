//! One attempt at one case: run it, judge it, and keep both in its directory.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::steps;
use crate::error::Error;
use crate::judge::{self, Ran, Record, Verdict};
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
    let mut record = Record::new(evidence, ran(plan.trial), plan.notes);
    let verdict = judge::judge(&dir, &mut record, || plan.baseline.map(ran));
    record.write(&dir)?;
    Ok(verdict)
}

/// Nothing of an earlier attempt may be taken for this one's.
fn empty(dir: &Path) -> std::io::Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => fs::create_dir_all(dir),
    }
}
