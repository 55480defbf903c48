//! Calling the checker. It runs as `launch checker`, in a process of its own, so that a trace
//! which hangs or exhausts it costs one case and not the run.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tracewitness_report::Report;
use tracewitness_report::safe;

use super::log::Excerpt;
use crate::base::template::Values;
use crate::process::{self, Captured, Purpose};
use crate::stored::layout::SHARDS_LOG;
use crate::stored::{Exit, Problem, ProblemKind, Shards, Verify};

pub(super) enum NoVerdict {
    Interrupted,
    Because(String),
}

pub(super) struct Checker<'a> {
    /// Holds the files that came with the case.
    pub(super) case_dir: &'a Path,
    pub(super) out: &'a Path,
    /// For each call, in seconds.
    pub(super) limit: f64,
    /// They have examined the output already.
    pub(super) shards: Option<&'a Shards>,
}

fn because(reason: impl std::fmt::Display) -> NoVerdict {
    NoVerdict::Because(format!("the checker gave no verdict: {reason}"))
}

impl Checker<'_> {
    fn call(&self, args: &[String]) -> Result<Captured, NoVerdict> {
        let mut command = Command::new(process::OWN_PROGRAM);
        command
            .arg("checker")
            .args(args)
            .current_dir(self.out)
            .env_remove("TRACEWITNESS_PROFILERS");
        let limit = Duration::try_from_secs_f64(self.limit).unwrap_or_default();
        let answer = process::capture(&mut command, limit, Purpose::Job);
        match &answer.exit {
            Exit::Code(_) => Ok(answer),
            Exit::Interrupted => Err(NoVerdict::Interrupted),
            other => Err(because(other.describe(self.limit))),
        }
    }

    pub(super) fn verify(&self, verify: &Verify) -> Result<Report, NoVerdict> {
        let args = Values::default().with("case", self.case_dir.display()).words(&verify.args);
        let verify = ["verify", "--json", "--timelines"].map(String::from);
        let answer = match self.shards {
            Some(shards) => self.merge(shards)?,
            None => self.call(&[&verify, &args[..]].concat())?,
        };
        let mut report: Report =
            serde_json::from_str(&answer.stdout).map_err(|_| because(answer.stderr.trim()))?;
        // With a thousand ranks that all show one fault, the rest would only swell the reports.
        tracewitness_report::fault::thin_timelines(&mut report.evidence.findings);
        Ok(report)
    }

    fn merge(&self, shards: &Shards) -> Result<Captured, NoVerdict> {
        let dir = &shards.dir.0;
        let how = match &shards.exit {
            Exit::Code(0) => {
                let merge = ["merge", "--json", "--timelines", &dir.to_string_lossy()];
                return self.call(&merge.map(String::from));
            }
            Exit::Interrupted => return Err(NoVerdict::Interrupted),
            Exit::TimedOut => "the case's timeout passed".into(),
            exit => exit.describe(0.0),
        };
        let Excerpt { errors, end, .. } = Excerpt::of(&dir.with_file_name(SHARDS_LOG), 0);
        let said = errors.first().or(end.first()).map(|line| format!(": {line}"));
        Err(because(format!("its shards on the nodes failed ({how}){}", said.unwrap_or_default())))
    }

    /// Runs one of a case's own checker commands, and says why it failed if it did.
    pub(super) fn check(
        &self,
        template: &[String],
        file: &Path,
    ) -> Result<Option<Problem>, NoVerdict> {
        const WRONG_USAGE: i32 = 2;
        let args = Values::default().with("file", file.display()).words(template);
        let answer = self.call(&args)?;
        match answer.exit {
            Exit::Code(0) => Ok(None),
            Exit::Code(WRONG_USAGE) => Err(because(answer.stderr.trim())),
            _ => {
                let said = Excerpt::read(answer.text().as_bytes()).errors.into_iter().next();
                let said = said.unwrap_or_else(|| answer.complaint());
                let command = safe::command(&args);
                Ok(Some(ProblemKind::Check.because(format!("`checker {command}` fails: {said}"))))
            }
        }
    }
}
