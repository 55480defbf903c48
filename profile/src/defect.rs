//! What a profiler is known to get wrong.

use serde::Deserialize;
use tracewitness_ledger::Layer;
use tracewitness_report::{Cause, Finding, Kind};
use tracewitness_trace::Format;
use wildmatch::WildMatch;

use crate::patterns::Patterns;
use crate::version::{Version, Versions};

/// One fault of some versions of a profiler, and the findings that it causes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Defect {
    /// Its name within the file. Without one, it is known by its place, from 1.
    #[serde(default)]
    pub id: String,
    /// The versions that have it. In a defect without an id this may be any text, and then it
    /// narrows nothing.
    pub versions: String,
    /// What the profiler does wrong.
    pub text: String,
    /// A run that provokes it may still get by.
    #[serde(default)]
    pub sometimes: bool,
    /// Its findings look like those of other faults, so only a case that provokes it can claim it.
    #[serde(default)]
    pub only_if_provoked: bool,
    /// The causes that its findings have.
    #[serde(default)]
    pub causes: Vec<String>,
    /// For users' own files: any cause of this kind.
    pub kind: Option<Kind>,
    /// For users' own files: a pattern for the finding's message.
    pub says: Option<String>,
    /// Of a crash, a hang or a wrong result: a pattern that the job's log must match.
    pub log: Option<String>,
    layer: Option<Layer>,
    #[serde(default)]
    names: Patterns,
    #[serde(default)]
    formats: Vec<Format>,
    /// Only where several threads make the events.
    #[serde(default)]
    concurrent: bool,
    /// Only in a process that a rank has forked.
    #[serde(default)]
    forked: bool,
}

impl Defect {
    pub(crate) fn finish(&mut self, place: usize) -> Result<(), String> {
        if self.id.is_empty() {
            self.id = place.to_string();
        } else {
            self.versions.parse::<Versions>()?;
        }
        if self.causes.is_empty() && self.kind.is_none() {
            return Err(format!("the defect `{}` needs `causes` or a `kind`", self.id));
        }
        match self.causes.iter().find(|word| Cause::words().all(|known| known != *word)) {
            Some(word) => Err(format!(
                "the defect `{}` has the unknown cause `{word}`; docs/findings.md lists them",
                self.id
            )),
            None => Ok(()),
        }
    }

    /// Whether a version has it.
    pub fn is_in(&self, version: &Version) -> bool {
        self.versions.parse::<Versions>().ok().is_none_or(|range| range.contains(version))
    }

    /// Whether a finding is one of those that it causes. Nothing in a wrong result points to one
    /// defect, so only a case that provokes it can claim that.
    pub fn explains(&self, finding: &Finding) -> bool {
        finding.kind() != Kind::WrongResult
            && !self.only_if_provoked
            && (self.causes.is_empty()
                || self.causes.iter().any(|word| word == finding.cause.word()))
            && self.kind.is_none_or(|kind| kind == finding.kind())
            && (self.layer.is_none() || self.layer == finding.layer)
            && (self.formats.is_empty()
                || finding.format.is_some_and(|f| self.formats.contains(&f)))
            && self.names.allow(finding.name.as_deref().unwrap_or_default())
            && (!self.concurrent || finding.threads > 1)
            && (!self.forked || finding.child.is_some())
            && self
                .says
                .as_ref()
                .is_none_or(|says| WildMatch::new(says).matches(&finding.message()))
    }
}
