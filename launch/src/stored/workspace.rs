//! Where a program runs that brings files of its own.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The working directory of the step that runs the program. It is apart from the output directory,
/// so that none of the program's files is taken for a trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Workspace {
    /// A new directory with copies of these files and directories.
    Inputs(Vec<PathBuf>),
    /// A copy of the user's directory, below so many directories that stand for those above it.
    CopyOf { dir: PathBuf, levels: usize },
    /// The user's directory itself.
    InPlace(PathBuf),
}

impl super::Job {
    /// Where the program runs, if not in `cwd`.
    pub(crate) fn work_dir(&self) -> Option<PathBuf> {
        let work = self.dir.join(super::layout::WORK);
        Some(match self.workspace.as_ref()? {
            Workspace::Inputs(_) => work,
            Workspace::CopyOf { dir, levels } => {
                let skipped = dir.iter().count().saturating_sub(*levels).max(1);
                work.iter().chain(dir.iter().skip(skipped)).collect()
            }
            Workspace::InPlace(dir) => dir.clone(),
        })
    }

    pub(crate) fn cwd_of(&self, step: &super::Step) -> PathBuf {
        self.work_dir().filter(|_| step.role == super::Role::Run).unwrap_or(self.cwd.clone())
    }
}
