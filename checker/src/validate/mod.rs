//! Replacements for ROCm's validators, with their flags and exit codes.

pub(crate) mod perfetto;
pub(crate) mod rocshmem;
mod rows;
pub(crate) mod rules;
pub(crate) mod timemory;

use std::path::Path;

use tracewitness_trace::Trace;

use crate::checks::damage;

/// What a validator has to say.
#[derive(Default)]
pub(crate) struct Validation {
    /// Printed before the failures.
    pub(crate) lines: Vec<String>,
    pub(crate) failures: Vec<String>,
}

impl Validation {
    fn note_damage(&mut self, trace: &Trace) {
        let errors =
            damage::findings(trace, 0, false).into_iter().filter(|finding| finding.is_error());
        self.failures.extend(errors.map(|finding| format!("malformed: {}", finding.message())));
    }

    /// All lines, ending as the reference's do.
    pub(crate) fn conclusion(&self, file: &Path) -> Vec<String> {
        let last = match self.failures.is_empty() {
            true => format!("{} validated", file.display()),
            false => format!("Failure validating {}", file.display()),
        };
        let failures = self.failures.iter().map(|failure| format!("Fail: {failure}"));
        self.lines.iter().cloned().chain(failures).chain([last]).collect()
    }
}
