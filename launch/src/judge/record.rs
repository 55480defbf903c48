//! `case.json`: all that is needed to judge a case's directory again.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::plan::Trial;
use crate::run::Ending;
use crate::stored;

const FILE: &str = "case.json";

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
}

impl Record {
    pub(crate) fn new(evidence: PathBuf, ran: Ran, notes: Vec<String>) -> Self {
        Self { record: stored::VERSION, evidence, ran, baseline: None, notes }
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
