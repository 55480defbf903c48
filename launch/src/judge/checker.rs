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

const LIMIT: Duration = Duration::from_secs(1800);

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

fn call(out: &Path, args: &[String]) -> Result<Answer, NoVerdict> {
    let run = || {
        let files = [tempfile::tempfile()?, tempfile::tempfile()?];
        // This stays valid if the program is replaced by a new build during the run.
        let mut command = Command::new("/proc/self/exe");
        command.arg("checker").args(args).current_dir(out).env_remove("TRACEWITNESS_PROFILERS");
        command.stdout(files[0].try_clone()?).stderr(files[1].try_clone()?);
        let (exit, _) = process::run(&mut command, LIMIT);
        let [stdout, stderr] = files.map(|mut file| {
            let mut text = String::new();
            file.rewind().and_then(|()| file.read_to_string(&mut text)).map(|_| text)
        });
        std::io::Result::Ok((exit, stdout?, stderr?))
    };
    let because = |reason| NoVerdict::Because(format!("the checker gave no verdict: {reason}"));
    match run().map_err(|error| because(error.to_string()))? {
        (Exit::Code(code), stdout, stderr) => Ok(Answer { code, stdout, stderr }),
        (Exit::Interrupted, ..) => Err(NoVerdict::Interrupted),
        (other, ..) => Err(because(super::examine::describe(&other, LIMIT.as_secs_f64()))),
    }
}

fn refusal(answer: &Answer) -> NoVerdict {
    NoVerdict::Because(format!("the checker gave no verdict: {}", answer.stderr.trim()))
}

pub(super) fn verify(case_dir: &Path, out: &Path, verify: &Verify) -> Result<Report, NoVerdict> {
    let args = Values::default().with("case", case_dir.display()).words(&verify.args);
    let answer = call(out, &[vec!["verify".into(), "--json".into()], args].concat())?;
    serde_json::from_str(&answer.stdout).map_err(|_| refusal(&answer))
}

/// Runs one of a case's own checker commands, and says why it failed if it did.
pub(super) fn check(
    out: &Path,
    template: &[String],
    file: &Path,
) -> Result<Option<String>, NoVerdict> {
    const WRONG_USAGE: i32 = 2;
    let args = Values::default().with("file", file.display()).words(template);
    let answer = call(out, &args)?;
    let lines = answer.stderr.lines().chain(answer.stdout.lines());
    let mut lines = lines.filter(|line| !line.starts_with("ok ") && !line.starts_with("skipped "));
    match answer.code {
        0 => Ok(None),
        WRONG_USAGE => Err(refusal(&answer)),
        _ => Ok(Some(format!(
            "`checker {}` fails: {}",
            crate::text::quote_all(&args),
            lines.next().unwrap_or_default()
        ))),
    }
}
