//! What changes for a program that is not one of the workloads: the witness, and its own files.

use std::path::PathBuf;

use tracewitness_profile::launch::Application;

use super::{Capability, Planner, Resolved, Unmet};
use crate::base::absolute;
use crate::base::template::Values;
use crate::case::Kind;
use crate::machine::NO_WITNESS;
use crate::stored::Workspace;

impl Resolved<'_> {
    /// The same job with the program as it is, which then leaves no ledger.
    pub(super) fn without_witness(&self) -> Option<Self> {
        self.witness.as_ref().map(|_| Self { witness: None, ..self.clone() })
    }

    pub(super) fn lacks_its_witness(&self) -> bool {
        self.settings.witness_options().is_some() && self.witness.is_none()
    }

    /// What the profiler needs for such a program, with the witness and without.
    pub(super) fn application(&self) -> Option<&Application> {
        self.settings.witness_options().and(self.launch()).map(|launch| &launch.application)
    }

    pub(super) fn workspace(&self) -> Option<Workspace> {
        if let Some(program) = &self.case.program {
            return Some(program.workspace.clone());
        }
        let is_apart = self.settings.witness_options().is_some() || self.settings.inputs.is_some();
        (is_apart && self.case.kind == Kind::Run).then(|| Workspace::Inputs(self.inputs()))
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let inputs = self.settings.inputs.iter().flatten();
        inputs.map(|path| absolute(&self.case.file.with_file_name("").join(path))).collect()
    }

    /// The program that the profiler starts, and its arguments.
    pub(super) fn command(&self, values: &Values) -> (String, Vec<String>) {
        let program = self.program.clone().unwrap_or_default().display().to_string();
        let Some(witness) = &self.witness else { return (program, self.args()) };
        let out = format!("--out={}{}", values.word("{out}/"), self.rank_dir("%rank%"));
        let options = self.settings.witness_options().unwrap_or_default().iter().cloned();
        let words = options.chain([out, "--".into(), program]).chain(self.args());
        (witness.display().to_string(), words.collect())
    }

    /// Each run reads the user's standard input from its start.
    pub(super) fn with_stdin(&self, words: Vec<String>) -> Vec<String> {
        let Some(file) = self.case.program.as_ref().and_then(|own| own.stdin.as_deref()) else {
            return words;
        };
        ["sh", "-c", r#"exec "$@" < "$0""#, file]
            .map(String::from)
            .into_iter()
            .chain(words)
            .collect()
    }
}

impl Planner<'_> {
    pub(super) fn unmet_by_application(&self, resolved: &Resolved<'_>) -> Vec<Unmet> {
        let absent = resolved.inputs().into_iter().filter(|path| !path.exists());
        let mut unmet: Vec<Unmet> = absent
            .map(|path| format!("there is no input {}", path.display()))
            .map(|reason| Unmet::mistake(Capability::Workloads, reason))
            .collect();
        if resolved.witness.is_some() && self.machine.witness().is_none() {
            unmet.push(Unmet::of(Capability::Witness, format!("witness was {NO_WITNESS}")));
        }
        if resolved.witness.is_some() && resolved.mode().is_some_and(|own| own.prepare.is_some()) {
            unmet.push(Unmet::other("this mode would rewrite the witness, not the program"));
        }
        unmet
    }
}
