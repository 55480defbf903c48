//! A case's commands, as values.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Expectations, Workspace};

/// A job, and what must hold after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JobSpec {
    pub(crate) job: Job,
    pub(crate) expectations: Expectations,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    /// Holds the log and the output directory.
    pub(crate) dir: PathBuf,
    pub(crate) cwd: PathBuf,
    /// Where the program runs, in place of `cwd`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) workspace: Option<Workspace>,
    /// The site's. `launch` has them loaded, and its scripts load them again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) modules: Vec<String>,
    /// Made beforehand, below the output directory.
    pub(crate) rank_dirs: Vec<String>,
    /// What is set, on top of the caller's variables.
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) unset: Vec<String>,
    /// Variables whose value in the caller's shell was used in place of the site's.
    pub(crate) from_shell: Vec<String>,
    /// Variables whose value in the caller's shell was not used.
    #[serde(default)]
    pub(crate) not_from_shell: Vec<String>,
    /// Variables that `--env` has set.
    #[serde(default)]
    pub(crate) overridden: Vec<String>,
    pub(crate) steps: Vec<Step>,
    /// Submits the step that runs the workload to a queue.
    pub(crate) submit: Option<Vec<String>>,
    /// Seconds for all steps together.
    pub(crate) timeout: f64,
    /// The signal by which the workload means to end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ends_by: Option<i32>,
    /// Not stored: a run is judged again where `launch check` runs.
    #[serde(skip)]
    pub(crate) on_nodes: Option<OnNodes>,
}

/// What follows the workload if the case turns out large, in place of the steps that convert.
#[derive(Clone, Debug)]
pub(crate) struct OnNodes {
    /// Succeeds if it is.
    pub(crate) is_large: Step,
    /// Converts all ranks' traces at once: under the launcher, unless it is one command for all.
    pub(crate) convert: Option<Step>,
    /// The checker's shards, which write their parts.
    pub(crate) examine: Step,
    pub(crate) shards: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) role: Role,
    pub(crate) words: Vec<String>,
    /// On top of the job's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) env: BTreeMap<String, String>,
    /// Takes its standard output, in place of the log.
    pub(crate) stdout: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Prepare,
    Run,
    Convert,
}
