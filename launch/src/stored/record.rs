//! `case.json`: all that is needed to judge a case's directory again.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::layout::RECORD;
use super::{Ending, JobSpec, MeasurementFailure, file, migrate};
use crate::base::error::Error;

#[derive(Serialize, Deserialize)]
pub(crate) struct FinishedJob {
    #[serde(flatten)]
    pub(crate) spec: JobSpec,
    pub(crate) ending: Ending,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    record: u64,
    /// From this directory to the one with the log and the output.
    pub(crate) evidence: PathBuf,
    #[serde(flatten)]
    pub(crate) first: FinishedJob,
    /// The run without the profiler, after a failure.
    pub(crate) baseline: Option<FinishedJob>,
    /// The second run with the profiler, before it is blamed.
    pub(crate) repeat: Option<FinishedJob>,
    /// The run with neither profiler nor witness, after a failure with the witness alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) alone: Option<FinishedJob>,
    /// The run with the profiler and without the witness, after a job with both has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) unwitnessed: Option<FinishedJob>,
    pub(crate) notes: Vec<String>,
    /// The workload's file, if it changed between the start of the run and the end of this job.
    pub(crate) replaced: Option<PathBuf>,
    #[serde(rename = "cost_mishap")]
    pub(crate) measurement_failure: Option<MeasurementFailure>,
}

impl Record {
    pub(crate) fn new(evidence: PathBuf, first: FinishedJob, notes: Vec<String>) -> Self {
        Self {
            record: file::VERSION,
            evidence,
            first,
            baseline: None,
            repeat: None,
            alone: None,
            unwitnessed: None,
            notes,
            replaced: None,
            measurement_failure: None,
        }
    }

    pub(crate) fn is_in(dir: &Path) -> bool {
        dir.join(RECORD).exists()
    }

    pub(crate) fn read(dir: &Path) -> Result<Self, Error> {
        file::read(&dir.join(RECORD), "record", migrate::record)
    }

    pub(crate) fn write(&self, dir: &Path) -> Result<(), Error> {
        file::write(&dir.join(RECORD), self)
    }
}
