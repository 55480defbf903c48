//! The `[launch]` table: how to run a profiler.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Layer;

use crate::version::{Version, Versions};

/// Where a rank's ledger goes, unless the profiler's file says otherwise.
pub const RANK_DIR: &str = "rank.{rank}";

/// A profiler's command lines and environment.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    /// A command that prints its version. A library has none, and gives its version in its output.
    #[serde(default)]
    pub version: Vec<String>,
    /// The versions in which that command fails, oldest first.
    #[serde(default)]
    pub silent_versions: Vec<SilentVersion>,
    /// A command that succeeds only where it can work.
    pub probe: Option<Vec<String>>,
    /// How to get it.
    pub install: String,
    /// The mode of a case that names none.
    pub default_mode: String,
    /// Where a rank's ledger goes, below the output directory.
    #[serde(default = "rank_dir")]
    pub rank_dir: String,
    /// Variables that every case gets.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Variables that `--env` cannot change.
    #[serde(default)]
    pub protected: Vec<String>,
    /// Variables that it does not get from the caller's shell, with `*` and `?`.
    #[serde(default)]
    pub unset: Vec<String>,
    /// Variables that it does get from there, though `unset` has a pattern for them.
    #[serde(default)]
    pub inherited: Vec<String>,
    /// Patterns for messages in the log that fail a case.
    #[serde(default)]
    pub abort_patterns: Vec<String>,
    /// Messages that put the blame for a failure on the set-up.
    #[serde(default)]
    pub setup_errors: Vec<SetupError>,
    /// Options of other versions. A case that has one among its own is skipped.
    #[serde(default)]
    pub lacks_options: Vec<String>,
    /// The layers that it can trace, and the words that ask for each.
    #[serde(default)]
    pub layers: BTreeMap<Layer, Vec<String>>,
    /// Joins those words into one.
    pub layer_separator: Option<String>,
    /// What it needs besides on a program that the witness records.
    #[serde(default)]
    pub application: Application,
    /// The ways to run it.
    pub modes: BTreeMap<String, Mode>,
}

/// How a profiler is told to record the MPI calls of any program.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Application {
    /// Words that come before the case's own `options`.
    pub options: Vec<String>,
    /// Variables that the case does not set itself.
    pub env: BTreeMap<String, String>,
}

fn rank_dir() -> String {
    RANK_DIR.to_owned()
}

/// A version that cannot print its number, and is told from the ROCm that it came with.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SilentVersion {
    /// The versions of ROCm.
    pub rocm: Versions,
    /// The profiler's.
    pub version: Version,
}

/// A message by which a profiler says that it cannot work on this machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetupError {
    /// A pattern for the log.
    pub pattern: String,
    /// What to do about it.
    pub advice: String,
}

/// One way to run a profiler.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    /// Runs first, once, without the launcher.
    pub prepare: Option<Vec<String>>,
    /// Further variables for that command alone.
    #[serde(default)]
    pub prepare_env: BTreeMap<String, String>,
    /// Further variables for all of its commands.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Runs on each rank.
    pub run: Vec<String>,
    /// Runs afterwards, and once for each rank if it has `{rank}`.
    pub convert: Option<Convert>,
}

/// A command that turns a profiler's own file into one that the checker reads.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Convert {
    /// The command.
    pub run: Vec<String>,
    /// The file that takes its output, which may not stay empty.
    pub stdout: Option<String>,
}

impl Mode {
    /// All of its commands, in order.
    pub fn commands(&self) -> impl Iterator<Item = &Vec<String>> {
        self.prepare.iter().chain([&self.run]).chain(self.convert.iter().map(|step| &step.run))
    }
}

impl Launch {
    /// Every command of every mode, and those that ask about the profiler.
    pub fn commands(&self) -> impl Iterator<Item = &Vec<String>> {
        let version = Some(&self.version).filter(|words| !words.is_empty());
        self.modes.values().flat_map(Mode::commands).chain(version).chain(&self.probe)
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        if !self.modes.contains_key(&self.default_mode) {
            return Err(format!(
                "the `default_mode` {:?} is not one of the modes",
                self.default_mode
            ));
        }
        if self.commands().any(Vec::is_empty) {
            return Err("a command is empty".into());
        }
        Ok(())
    }
}
