//! A whole run, as `run.json` keeps it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tracewitness_report::Reason;

use super::{Outcome, Record, Verdict, file, layout, migrate};
use crate::base::error::Error;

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
    pub(crate) fn own_dir(&self) -> PathBuf {
        layout::case_dir(&self.id, self.attempt)
    }

    pub(crate) fn has_run(&self) -> bool {
        self.dir.is_some() && self.verdict.outcome != Outcome::Skipped
    }

    pub(crate) fn title(&self) -> String {
        if self.attempt > 1 { format!("{} #{}", self.id, self.attempt) } else { self.id.clone() }
    }

    fn read(case_dir: &Path) -> Result<Self, Error> {
        file::read(&case_dir.join(layout::VERDICT), "verdict", migrate::entry)
            .map(|file: VerdictFile<Self>| file.entry)
    }

    pub(crate) fn write(&self, case_dir: &Path) -> Result<(), Error> {
        let contents = VerdictFile { verdict: file::VERSION, entry: self };
        file::write(&case_dir.join(layout::VERDICT), &contents)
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
    /// Nothing failed in the shards that are there, but some are not.
    Incomplete,
}

/// What the cases ran on, and how.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Conditions {
    /// The release that made the run. The first did not say.
    pub(crate) tracewitness: Option<String>,
    /// The user's own program and its arguments, if the run was of that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) program: Vec<String>,
    /// Its pages, JUnit reports and bundles do not show the programs' arguments.
    pub(crate) hide_args: bool,
    pub(crate) site: String,
    pub(crate) mpi: Option<String>,
    /// Where `launch` itself ran.
    pub(crate) host: Option<String>,
    pub(crate) cores: Option<u32>,
    /// The version of each profiler that ran.
    pub(crate) profilers: BTreeMap<String, Option<String>>,
    /// For the profilers whose version is unknown or has not been tried.
    pub(crate) version_notes: BTreeMap<String, Reason>,
    /// The variables of `--env`.
    pub(crate) overrides: BTreeMap<String, String>,
    /// It is a run of `launch qualify`, in which no known defect is excused.
    pub(crate) qualifying: bool,
    /// For each qualified profiler, the scenarios that have no case for it.
    pub(crate) untried: BTreeMap<String, Vec<String>>,
    /// The part of the selection that ran, and the number of parts.
    pub(crate) shard: Option<(u64, u64)>,
    /// The number of shards that a merged report lacks.
    pub(crate) absent_shards: u64,
    pub(crate) started_ms: u64,
    pub(crate) seconds: f64,
}

impl Conditions {
    /// Those of the run that a directory lies in, as far as they hold for each of its cases.
    pub(crate) fn around(dir: &Path) -> Self {
        let dir = dir.canonicalize().unwrap_or_default();
        let run = dir.ancestors().find(|dir| layout::is_run_directory(dir)).map(Run::read);
        let Self { tracewitness, hide_args, site, mpi, host, cores, started_ms, .. } =
            run.and_then(Result::ok).map(|run| run.conditions).unwrap_or_default();
        Self { tracewitness, hide_args, site, mpi, host, cores, started_ms, ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    run: u64,
    pub(crate) verdict: Conclusion,
    pub(crate) counts: BTreeMap<Outcome, usize>,
    #[serde(flatten)]
    pub(crate) conditions: Conditions,
    pub(crate) cases: Vec<Entry>,
}

impl Run {
    pub(crate) fn new(conditions: Conditions, cases: Vec<Entry>) -> Self {
        let mut counts = BTreeMap::new();
        cases.iter().for_each(|entry| *counts.entry(entry.verdict.outcome).or_default() += 1);
        let verdict = if counts.contains_key(&Outcome::Interrupted) {
            Conclusion::Interrupted
        } else if counts.keys().any(|outcome| outcome.fails_the_run()) {
            Conclusion::Fail
        } else if conditions.absent_shards > 0 {
            Conclusion::Incomplete
        } else if counts.keys().all(|&outcome| outcome == Outcome::Skipped) {
            Conclusion::Skipped
        } else {
            Conclusion::Pass
        };
        Self { run: file::VERSION, verdict, counts, conditions, cases }
    }

    /// Cases of a run that was killed have their verdicts only in their own directories.
    pub(crate) fn read(run_dir: &Path) -> Result<Self, Error> {
        let Self { conditions, mut cases, .. } =
            file::read(&run_dir.join(layout::RUN), "run", migrate::run)?;
        for entry in cases.iter_mut().filter(|entry| entry.verdict.outcome == Outcome::Interrupted)
        {
            if let Ok(own) = Entry::read(&run_dir.join(entry.own_dir())) {
                *entry = own;
            }
        }
        Ok(Self::new(conditions, cases))
    }

    /// Reads a run's directory or one case's. The entries' directories become paths from where the
    /// user stands.
    fn read_part(dir: &Path) -> Result<Self, Error> {
        if Record::is_in(dir) {
            let entry = Entry { dir: Some(dir.to_owned()), ..Entry::read(dir)? };
            let conditions =
                Conditions { seconds: entry.verdict.seconds, ..Conditions::around(dir) };
            return Ok(Self::new(conditions, vec![entry]));
        }
        let mut run = Self::read(dir)?;
        run.cases.iter_mut().flat_map(|entry| &mut entry.dir).for_each(|own| *own = dir.join(&own));
        Ok(run)
    }

    /// Several shards or single cases as one run, with each case once. Of two results, a failure is
    /// kept, else the later one.
    pub(crate) fn merge(dirs: &[PathBuf]) -> Result<Self, Error> {
        let (mut all, mut cases) = (Conditions::default(), Vec::<Entry>::new());
        let (mut positions, mut shards) = (HashMap::new(), BTreeSet::<(u64, u64)>::new());
        for dir in dirs {
            let Self { conditions: mut part, cases: entries, .. } = Self::read_part(dir)?;
            for (name, version) in all.profilers {
                if *part.profilers.entry(name.clone()).or_insert(version.clone()) != version {
                    let reason = format!("it ran another version of {name}; use `launch compare`");
                    return Err(Error::file(dir, reason));
                }
            }
            if let Some((own, other)) = part.shard.zip(shards.first()).filter(|(a, b)| a.1 != b.1) {
                let reason = format!("it is one of {} shards, and another of {}", own.1, other.1);
                return Err(Error::file(dir, reason));
            }
            shards.extend(part.shard);
            part.hide_args |= all.hide_args;
            part.overrides.extend(all.overrides);
            part.version_notes.extend(all.version_notes);
            all = Conditions { seconds: all.seconds + part.seconds, ..part };
            for entry in entries {
                let position =
                    *positions.entry((entry.id.clone(), entry.attempt)).or_insert(cases.len());
                match cases.get_mut(position) {
                    Some(earlier) if earlier.verdict.outcome.fails_the_run() => {}
                    Some(earlier) => *earlier = entry,
                    None => cases.push(entry),
                }
            }
        }
        all.absent_shards =
            shards.first().map_or(0, |one| one.1.saturating_sub(shards.len() as u64));
        all.shard = shards.last().copied().filter(|_| all.absent_shards > 0);
        Ok(Self::new(all, cases))
    }

    pub(crate) fn write(&self, run_dir: &Path) -> Result<(), Error> {
        file::write(&run_dir.join(layout::RUN), self)
    }

    pub(crate) fn exit_code(&self) -> u8 {
        match self.verdict {
            Conclusion::Pass => 0,
            Conclusion::Fail => 1,
            Conclusion::Incomplete => 2,
            Conclusion::Skipped => 77,
            Conclusion::Interrupted => 130,
        }
    }
}
