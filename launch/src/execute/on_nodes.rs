//! After the workload of a large case: converting and examining its traces on the job's nodes.

use std::io;
use std::sync::Arc;

use crate::stored::layout::{JOB_CONVERTED, JOB_EXAMINED, JOB_IS_LARGE, LOG, PARTS, SHARDS_LOG};
use crate::stored::{Ending, Exit, Job, OnNodes, Role, ScratchDir, Shards, Step};

/// Does nothing, and gives `false`, unless the case is large. `run` takes a step, its log, and the
/// file by which a batch script reports its end.
pub(super) fn follow(
    job: &Job,
    nodes: &OnNodes,
    workload: &Exit,
    ending: &mut Ending,
    mut run: impl FnMut(&Step, &str, &str, &mut Ending) -> io::Result<Exit>,
) -> io::Result<bool> {
    if !matches!(workload, Exit::Code(_) | Exit::Signal(_)) {
        return Ok(false);
    }
    let mut exit = run(&nodes.is_large, LOG, JOB_IS_LARGE, ending)?;
    if matches!(exit, Exit::Code(1..)) {
        return Ok(false);
    }
    let may_be_whole = workload.is_success() || job.ends_by.is_some();
    if let Some(convert) = nodes.convert.as_ref().filter(|_| may_be_whole) {
        if exit.is_success() {
            exit = run(convert, LOG, JOB_CONVERTED, ending)?;
        }
        if !exit.is_success() && ending.exit.is_success() {
            let step = job.steps.iter().position(|step| step.role == Role::Convert);
            (ending.exit, ending.step) = (exit.clone(), step.unwrap_or(ending.step));
        }
    }
    if exit.is_success() {
        exit = run(&nodes.examine, SHARDS_LOG, JOB_EXAMINED, ending)?;
    }
    let dir = Arc::new(ScratchDir(job.dir.join(PARTS)));
    ending.shards = Some(Shards { count: nodes.shards, exit, dir });
    Ok(true)
}
