//! Cases: what to run and what must hold. `docs/cases.md` describes the files.

mod budget;
mod environments;
mod expand;
mod marks;
mod program;
mod requires;
mod settings;
mod suite;
mod tensile;
mod tree;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub(crate) use self::environments::Environments;
pub(crate) use self::marks::Mark;
pub(crate) use self::program::Program;
pub(crate) use self::requires::{Need, Requires};
pub(crate) use self::settings::{MOST_RANKS, Settings};
pub(crate) use self::suite::Suite;

/// One point of a file's matrix.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    /// Unique, and a relative path.
    pub(crate) id: String,
    pub(crate) file: PathBuf,
    /// The file's path in its tree, without the extension.
    pub(crate) name: String,
    pub(crate) marks: BTreeSet<String>,
    pub(crate) kind: Kind,
    pub(crate) point: Point,
    pub(crate) settings: Settings,
    /// The settings without a profiler, to tell whose fault a failure is.
    pub(crate) baseline: Option<Box<Settings>>,
    /// The ids of the cases that must pass first.
    pub(crate) depends_on: Vec<String>,
    /// What the command line gave, if the case has no file.
    pub(crate) program: Option<Box<Program>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// Runs a workload.
    Run,
    /// Judges the run of its one dependency.
    Check,
    /// A Tensile configuration, for `--command`.
    Tensile,
}

/// A value on each axis that the case has.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Point {
    pub(crate) workload: Option<String>,
    pub(crate) backend: Option<String>,
    pub(crate) profiler: Option<String>,
    pub(crate) mode: Option<String>,
    pub(crate) ranks: Option<u32>,
    pub(crate) threads: Option<u32>,
}

impl Case {
    pub(crate) fn has(&self, mark: &str) -> bool {
        self.marks.contains(mark)
    }

    pub(crate) fn is(&self, mark: Mark) -> bool {
        self.has(mark.into())
    }

    /// What the scorecard calls it.
    pub(crate) fn scenario(&self) -> &str {
        self.settings.scenario.as_deref().unwrap_or(&self.name)
    }
}
