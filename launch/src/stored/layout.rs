//! The names of the files in a run directory.

use std::path::{Path, PathBuf};

/// Shows that a directory is `launch`'s to write in, and is locked while a run lasts.
pub(crate) const MARKER: &str = ".tracewitness-run";
pub(crate) const RUN: &str = "run.json";
pub(crate) const JUNIT: &str = "junit.xml";
pub(crate) const PAGE: &str = "report.html";
pub(crate) const CASES: &str = "cases";
/// Holds a numbered run directory for each run that a later one has replaced.
pub(crate) const EARLIER: &str = "earlier";

// In a case's directory.
pub(crate) const RECORD: &str = "case.json";
pub(crate) const VERDICT: &str = "verdict.json";
pub(crate) const COMMANDS: &str = "command.sh";
pub(crate) const LOG: &str = "log";
pub(crate) const OUT: &str = "out";
pub(crate) const WORK: &str = "work";
/// What the checker's shards printed, and the directory of their parts.
pub(crate) const SHARDS_LOG: &str = "shards.log";
pub(crate) const PARTS: &str = "parts";
pub(crate) const BASELINE: &str = "baseline";
pub(crate) const REPEAT: &str = "repeat";
pub(crate) const ALONE: &str = "alone";
pub(crate) const UNWITNESSED: &str = "unwitnessed";
pub(crate) const COST_WITH: &str = "cost/with";
pub(crate) const COST_WITHOUT: &str = "cost/without";

// The batch script, and the files by which it reports.
pub(crate) const JOB_SCRIPT: &str = "job.sh";
pub(crate) const JOB_STARTED: &str = "job.started";
pub(crate) const JOB_EXIT: &str = "job.exit";
pub(crate) const JOB_IS_LARGE: &str = "job.large";
pub(crate) const JOB_CONVERTED: &str = "job.converted";
pub(crate) const JOB_EXAMINED: &str = "job.examined";

pub(crate) fn is_run_directory(path: &Path) -> bool {
    path.join(MARKER).exists()
}

/// The suffix keeps the directory of the case `a` from holding that of `a/b`.
pub(crate) fn case_dir(id: &str, attempt: u32) -> PathBuf {
    let attempt = if attempt > 1 { format!(".{attempt}") } else { String::new() };
    format!("{CASES}/{id}{attempt}.d").into()
}
