//! A run's report, as `run.json` keeps it. The keys are a promise: add to them, never change them.

pub(crate) mod changes;
pub(crate) mod html;
pub(crate) mod junit;
mod plot;
pub(crate) mod scorecard;
pub(crate) mod terminal;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::error::Error;
use crate::judge::{Outcome, Verdict};
use crate::stored;

const FILE: &str = "run.json";
const JUNIT_FILE: &str = "junit.xml";
const VERDICT_FILE: &str = "verdict.json";

/// One attempt at one case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) id: String,
    /// From 1.
    pub(crate) attempt: u32,
    pub(crate) file: String,
    pub(crate) marks: BTreeSet<String>,
    pub(crate) profiler: Option<String>,
    /// Below the run directory, if the case ran.
    pub(crate) dir: Option<PathBuf>,
    #[serde(flatten)]
    pub(crate) verdict: Verdict,
}

#[derive(Serialize, Deserialize)]
struct VerdictFile<E> {
    verdict: u64,
    #[serde(flatten)]
    entry: E,
}

impl Entry {
    pub(crate) fn new(case: &Case, attempt: u32, verdict: Verdict) -> Self {
        Self {
            id: case.id.clone(),
            attempt,
            file: case.file.display().to_string(),
            marks: case.marks.clone(),
            profiler: case.point.profiler.clone(),
            dir: None,
            verdict,
        }
    }

    pub(crate) fn own_dir(&self) -> PathBuf {
        crate::run::case_dir(&self.id, self.attempt)
    }

    pub(crate) fn title(&self) -> String {
        if self.attempt > 1 { format!("{} #{}", self.id, self.attempt) } else { self.id.clone() }
    }

    pub(crate) fn read(case_dir: &Path) -> Result<Self, Error> {
        stored::read(&case_dir.join(VERDICT_FILE), "verdict")
            .map(|file: VerdictFile<Self>| file.entry)
    }

    /// Keeps an earlier run's verdict from being taken for this one's.
    pub(crate) fn forget(case_dir: &Path) -> Result<(), Error> {
        match fs::remove_file(case_dir.join(VERDICT_FILE)) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(Error::io(case_dir)(error))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn write(&self, case_dir: &Path) -> Result<(), Error> {
        stored::write(
            &case_dir.join(VERDICT_FILE),
            &VerdictFile { verdict: stored::VERSION, entry: self },
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Conclusion {
    Pass,
    Fail,
    /// No case ran.
    Skipped,
    Interrupted,
}

/// What the cases ran on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Setting {
    pub(crate) site: String,
    pub(crate) mpi: Option<String>,
    /// The version of each profiler that ran.
    pub(crate) profilers: BTreeMap<String, Option<String>>,
    /// It is a run of `launch qualify`, in which no known defect is excused.
    pub(crate) qualifying: bool,
    /// For each qualified profiler, the case files that have no case for it.
    pub(crate) untried: BTreeMap<String, Vec<String>>,
    /// The part of the selection that ran, and the number of parts.
    pub(crate) shard: Option<(u64, u64)>,
    pub(crate) started_ms: u64,
    pub(crate) seconds: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    run: u64,
    pub(crate) verdict: Conclusion,
    pub(crate) counts: BTreeMap<Outcome, usize>,
    #[serde(flatten)]
    pub(crate) setting: Setting,
    pub(crate) cases: Vec<Entry>,
}

impl Report {
    pub(crate) fn new(setting: Setting, cases: Vec<Entry>) -> Self {
        let mut counts = BTreeMap::new();
        cases.iter().for_each(|entry| *counts.entry(entry.verdict.outcome).or_default() += 1);
        let verdict = if counts.contains_key(&Outcome::Interrupted) {
            Conclusion::Interrupted
        } else if counts.keys().any(|outcome| outcome.fails_the_run()) {
            Conclusion::Fail
        } else if counts.keys().all(|&outcome| outcome == Outcome::Skipped) {
            Conclusion::Skipped
        } else {
            Conclusion::Pass
        };
        Self { run: stored::VERSION, verdict, counts, setting, cases }
    }

    /// Cases of a run that was killed have their verdicts only in their own directories.
    pub(crate) fn read(run_dir: &Path) -> Result<Self, Error> {
        let Self { setting, mut cases, .. } = stored::read(&run_dir.join(FILE), "run")?;
        for entry in cases.iter_mut().filter(|entry| entry.verdict.outcome == Outcome::Interrupted)
        {
            if let Ok(own) = Entry::read(&run_dir.join(entry.own_dir())) {
                *entry = own;
            }
        }
        Ok(Self::new(setting, cases))
    }

    pub(crate) fn write(&self, run_dir: &Path) -> Result<(), Error> {
        stored::write(&run_dir.join(FILE), self)?;
        self.write_junit(&run_dir.join(JUNIT_FILE))
    }

    pub(crate) fn write_junit(&self, path: &Path) -> Result<(), Error> {
        fs::write(path, junit::document(self)).map_err(Error::io(path))
    }

    pub(crate) fn exit_code(&self) -> u8 {
        match self.verdict {
            Conclusion::Pass => 0,
            Conclusion::Fail => 1,
            Conclusion::Skipped => 77,
            Conclusion::Interrupted => 130,
        }
    }
}
