//! Calling the checker. It runs as `launch checker`, in a process of its own, so that a trace
//! which hangs or exhausts it costs one case and not the run.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use super::Finding;
use crate::plan::Verify;
use crate::run::process::{self, Exit};
use crate::template::Values;

pub(super) enum NoVerdict {
    Interrupted,
    Because(String),
}

#[derive(Deserialize)]
pub(super) struct Report {
    pub(super) compared: u64,
    pub(super) findings: Vec<Finding>,
}

struct Answer {
    code: i32,
    stdout: String,
    stderr: String,
}

pub(super) struct Checker<'a> {
    /// Holds the files that came with the case.
    pub(super) case_dir: &'a Path,
    pub(super) out: &'a Path,
    /// For each call, in seconds.
    pub(super) limit: f64,
}

impl Answer {
    fn refusal(&self) -> NoVerdict {
        because(self.stderr.trim())
    }
}

fn because(reason: impl std::fmt::Display) -> NoVerdict {
    NoVerdict::Because(format!("the checker gave no verdict: {reason}"))
}

impl Checker<'_> {
    fn call(&self, args: &[String]) -> Result<Answer, NoVerdict> {
        let run = || {
            let files = [tempfile::tempfile()?, tempfile::tempfile()?];
            // This stays valid if the program is replaced by a new build during the run.
            let mut command = Command::new("/proc/self/exe");
            command
                .arg("checker")
                .args(args)
                .current_dir(self.out)
                .env_remove("TRACEWITNESS_PROFILERS");
            command.stdout(files[0].try_clone()?).stderr(files[1].try_clone()?);
            let (exit, _) = process::run(
                &mut command,
                Duration::try_from_secs_f64(self.limit).unwrap_or_default(),
            );
            let [stdout, stderr] = files.map(|mut file| {
                let mut text = String::new();
                file.rewind().and_then(|()| file.read_to_string(&mut text)).map(|_| text)
            });
            std::io::Result::Ok((exit, stdout?, stderr?))
        };

        match run().map_err(because)? {
            (Exit::Code(code), stdout, stderr) => Ok(Answer { code, stdout, stderr }),
            (Exit::Interrupted, ..) => Err(NoVerdict::Interrupted),
            (other, ..) => Err(because(super::examine::describe(&other, self.limit))),
        }
    }

    pub(super) fn verify(&self, verify: &Verify) -> Result<Report, NoVerdict> {
        let args = Values::default().with("case", self.case_dir.display()).words(&verify.args);
        let answer = self.call(&[vec!["verify".into(), "--json".into()], args].concat())?;
        serde_json::from_str(&answer.stdout).map_err(|_| answer.refusal())
    }

    /// Runs one of a case's own checker commands, and says why it failed if it did.
    pub(super) fn check(
        &self,
        template: &[String],
        file: &Path,
    ) -> Result<Option<String>, NoVerdict> {
        const WRONG_USAGE: i32 = 2;
        let args = Values::default().with("file", file.display()).words(template);
        let answer = self.call(&args)?;
        let lines = answer.stderr.lines().chain(answer.stdout.lines());
        let mut lines =
            lines.filter(|line| !line.starts_with("ok ") && !line.starts_with("skipped "));
        match answer.code {
            0 => Ok(None),
            WRONG_USAGE => Err(answer.refusal()),
            _ => Ok(Some(format!(
                "`checker {}` fails: {}",
                crate::text::quote_all(&args),
                lines.next().unwrap_or_default()
            ))),
        }
    }
}
