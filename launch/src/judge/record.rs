//! `case.json`: all that is needed to judge a case's directory again.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::cost::Mishap;
use crate::error::Error;
use crate::plan::{OUT, Trial};
use crate::run::Ending;
use crate::stored;
use crate::template::Values;
use crate::text::{quote, quote_all};

const FILE: &str = "case.json";
const AGAIN: &str = "/tmp/tracewitness-again";

#[derive(Serialize, Deserialize)]
pub(crate) struct Ran {
    #[serde(flatten)]
    pub(crate) trial: Trial,
    pub(crate) ending: Ending,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    record: u64,
    /// From this directory to the one with the log and the output.
    pub(super) evidence: PathBuf,
    #[serde(flatten)]
    pub(super) ran: Ran,
    pub(super) baseline: Option<Ran>,
    pub(super) notes: Vec<String>,
    pub(crate) cost_mishap: Option<Mishap>,
}

impl Record {
    pub(crate) fn new(evidence: PathBuf, ran: Ran, notes: Vec<String>) -> Self {
        Self { record: stored::VERSION, evidence, ran, baseline: None, notes, cost_mishap: None }
    }

    /// Shell text that runs the case again and verifies it, in a directory of its own: the case's
    /// holds the evidence, and the fault may not come again.
    pub(crate) fn commands(&self) -> String {
        let Trial { job, expectations } = &self.ran.trial;
        let moved = Some(job).filter(|job| !job.steps.is_empty()).map(|job| job.moved_to(AGAIN));
        let out = match &moved {
            Some(job) => job.dir.join(OUT),
            None => job.dir.join(&self.evidence).join(OUT),
        };
        let verify = expectations.verify.as_ref().map(|verify| {
            let args = Values::default().with("case", job.dir.display()).words(&verify.args);
            format!(
                "(cd {} && checker verify {})\n",
                quote(&out.to_string_lossy()),
                quote_all(&args)
            )
        });
        let script = moved.map(|job| format!("rm -rf {AGAIN}\n{}", job.script()));
        script.into_iter().chain(verify).collect()
    }

    pub(crate) fn is_in(dir: &Path) -> bool {
        dir.join(FILE).exists()
    }

    pub(crate) fn read(dir: &Path) -> Result<Self, Error> {
        stored::read(&dir.join(FILE), "record")
    }

    pub(crate) fn write(&self, dir: &Path) -> Result<(), Error> {
        stored::write(&dir.join(FILE), self)
    }
}
