//! Judging a directory as its receiver will: by `checker verify`, and its runs by `launch check`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use tracewitness_checker::Input;

use super::copy::CleanCopy;
use super::stop_if_interrupted;
use crate::base::absolute;
use crate::base::error::Error;
use crate::present::{html, junit};
use crate::process::{self, Captured, Purpose};
use crate::stored::layout::{JUNIT, PAGE};
use crate::stored::{Exit, Run};

/// Only a check that hangs reaches this.
const LIMIT: Duration = Duration::from_secs(24 * 3600);
const NO_VERDICT: &str = "none";

/// What one command says.
#[derive(Default)]
pub(super) struct Judgement {
    pub(super) verdict: String,
    /// The outcome of each case of a run.
    outcomes: Vec<String>,
    /// The kinds of the findings.
    faults: BTreeSet<String>,
    compared: u64,
    /// The profilers whose traces were read, each with its version if that is known.
    pub(super) profilers: BTreeSet<(String, Option<String>)>,
    /// Why there is no verdict.
    pub(super) complaint: Option<String>,
}

impl Judgement {
    fn of(report: &Value) -> Self {
        let list = |value: &Value, key| value[key].as_array().cloned().unwrap_or_default();
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let cases = list(report, "cases");
        let parts = || cases.iter().chain([report]);
        let findings = parts().flat_map(|part| list(part, "findings"));
        let profiler = |own: &Value| Some((text(&own["profiler"])?, text(&own["version"])));
        Self {
            verdict: text(&report["verdict"]).unwrap_or(NO_VERDICT.into()),
            outcomes: cases
                .iter()
                .map(|own| format!("{}{}", own["outcome"], own["blame"]))
                .collect(),
            faults: findings.filter_map(|finding| text(&finding["kind"])).collect(),
            compared: parts().filter_map(|part| part["compared"].as_u64()).sum(),
            profilers: list(report, "checked").iter().filter_map(profiler).collect(),
            ..Self::default()
        }
    }

    pub(super) fn has_the_verdict_of(&self, other: &Self) -> bool {
        self.verdict == other.verdict && self.outcomes == other.outcomes
    }

    pub(super) fn has_the_faults_of(&self, other: &Self) -> bool {
        self.has_the_verdict_of(other) && self.faults == other.faults
    }

    pub(super) fn has_the_evidence_of(&self, other: &Self) -> bool {
        self.has_the_faults_of(other) && self.compared == other.compared
    }
}

pub(super) struct Judges {
    /// The runs and cases that lie in no other, as paths from the directory that was asked for.
    runs: Vec<PathBuf>,
    /// The options of `checker verify`, unless it has nothing to read.
    options: Option<Vec<String>>,
}

impl Judges {
    pub(super) fn new(all_runs: Vec<PathBuf>, inputs: &[PathBuf], options: &[String]) -> Self {
        let is_inner =
            |run: &PathBuf| all_runs.iter().any(|own| own != run && run.starts_with(own));
        let runs = all_runs.iter().filter(|run| !is_inner(run)).cloned().collect();
        // The checker runs in another directory.
        let anchored = |word: &String| match Path::new(word) {
            file if file.is_file() => absolute(file).to_string_lossy().into_owned(),
            _ => word.clone(),
        };
        let mut options: Vec<String> = options.iter().map(anchored).collect();
        if options.is_empty() && !inputs.iter().any(|file| Input::of(file) == Some(Input::Ledger)) {
            options.push("--no-ledger".into());
        }
        Self { runs, options: (!inputs.is_empty()).then_some(options) }
    }

    pub(super) fn runs(&self) -> &[PathBuf] {
        &self.runs
    }

    /// The command lines, in the order of their judgements. `dir` is the directory to judge.
    /// `place` gives where a path below it lies.
    pub(super) fn commands(
        &self,
        dir: &Path,
        place: impl Fn(&Path) -> PathBuf,
    ) -> Vec<Vec<String>> {
        let words = |program: &str, command: &str, run: &Path| {
            let path: PathBuf = place(&dir.join(run)).components().collect();
            vec![program.into(), command.into(), path.to_string_lossy().into_owned()]
        };
        let checks = self.runs.iter().map(|run| words("launch", "check", run));
        let verify = words("checker", "verify", Path::new(""));
        checks.chain(self.options.iter().map(|own| [&verify[..], own].concat())).collect()
    }

    pub(super) fn judge(&self, dir: &Path) -> Result<Vec<Judgement>, Error> {
        Self::ask(dir, &self.commands(Path::new("."), Path::to_owned))
    }

    fn ask(dir: &Path, commands: &[Vec<String>]) -> Result<Vec<Judgement>, Error> {
        let judge = |words: &Vec<String>| {
            let answer = call(dir, words, &["--json"])?;
            let mut own = Judgement::of(&serde_json::from_str(&answer.stdout).unwrap_or_default());
            if words[0] == "checker" && !matches!(answer.exit, Exit::Code(0 | 1)) {
                own.verdict = NO_VERDICT.into();
            }
            own.complaint = (own.verdict == NO_VERDICT).then(|| answer.complaint());
            Ok(own)
        };
        commands.iter().map(judge).collect()
    }

    /// A copy that leads the checker back to the original would agree with it only here.
    pub(super) fn judge_copy(&self, copy: &CleanCopy) -> Result<Vec<Judgement>, Error> {
        let commands = self.commands(Path::new("."), |place| copy.renamed(place));
        let mut judged = Self::ask(&copy.subject(), &commands)?;
        let inputs = tracewitness_checker::inputs(&copy.subject()).unwrap_or_default();
        if inputs.iter().flat_map(|file| file.canonicalize()).any(|own| !own.starts_with(&copy.top))
        {
            judged.fill_with(|| Judgement { verdict: NO_VERDICT.into(), ..Judgement::default() });
        }
        Ok(judged)
    }

    /// Gives each run its page, or else the top the checker's.
    pub(super) fn write_pages(&self, copy: &CleanCopy) -> Result<(), Error> {
        for dir in copy.runs.iter().map(|run| copy.top.join(run)) {
            // A case that was killed has no verdict to show.
            if let Ok(run) = Run::merge(std::slice::from_ref(&dir)) {
                html::write(&run, Path::new(""), &dir.join(PAGE))?;
                // Its quotations of the logs are masked only in the files that it is made from.
                if copy.masks.arguments.is_some() && dir.join(JUNIT).exists() {
                    fs::remove_file(dir.join(JUNIT)).map_err(Error::io(&dir))?;
                    junit::write(&run, Path::new(""), &dir.join(JUNIT))?;
                }
            }
        }
        if let Some(verify) =
            self.commands(Path::new("."), Path::to_owned).last().filter(|_| self.runs.is_empty())
        {
            let page = super::way(&copy.selection.subject, Path::new(PAGE));
            call(&copy.subject(), verify, &["--html", &page.to_string_lossy()])?;
        }
        Ok(())
    }
}

/// `launch` is the checker too, if that is its first argument.
fn call(dir: &Path, words: &[String], more: &[&str]) -> Result<Captured, Error> {
    let mut command = Command::new("/proc/self/exe");
    command.args(words.iter().skip_while(|word| *word == "launch")).args(more).current_dir(dir);
    let answer = process::capture(&mut command, LIMIT, Purpose::Job);
    stop_if_interrupted()?;
    Ok(answer)
}
