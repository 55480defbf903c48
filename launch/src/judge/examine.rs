//! Holds one finished job against its expectations. It reads the directory and never writes it.

use std::path::Path;

use super::checker::{Checker, NoVerdict};
use super::{Finding, Ran, ledgers, output};
use crate::plan::{Expectations, LOG, OUT, Role};
use crate::run::process::Exit;

/// A workload's exit code when its runtime or device is absent.
const ABSENT: i32 = 77;
/// The checker's limit, except in a case that only checks: that has its own timeout.
const CHECK_SECONDS: f64 = 1800.0;

/// What keeps a job from being judged as a plain pass or failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Obstacle {
    RuntimeAbsent,
    TimedOut,
    Interrupted,
    /// The fault is not the case's: the job never ran, or the checker could not tell.
    NoVerdict,
}

#[derive(Default)]
pub(super) struct Examination {
    pub(super) obstacle: Option<Obstacle>,
    pub(super) problems: Vec<String>,
    pub(super) findings: Vec<Finding>,
    /// Whether warnings count as errors.
    strict: bool,
    pub(super) compared: u64,
}

impl Examination {
    pub(super) fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| self.strict || finding.severity == "error")
    }

    pub(super) fn is_clean(&self) -> bool {
        self.problems.is_empty() && self.errors().next().is_none()
    }

    fn ask_checker(
        &mut self,
        checker: &Checker<'_>,
        expected: &Expectations,
    ) -> Result<(), NoVerdict> {
        if let Some(verify) = &expected.verify {
            let report = checker.verify(verify)?;
            (self.findings, self.compared, self.strict) =
                (report.findings, report.compared, verify.strict);
            if verify.must_compare && self.compared == 0 && self.errors().next().is_none() {
                self.problems.push(
                    "no event was compared: the ledgers hold none of the expected layers".into(),
                );
            }
        }
        for check in &expected.checks {
            let files = output::matching(checker.out, &check.file);
            self.problems
                .extend(files.is_empty().then(|| format!("there is no file {}", check.file)));
            for file in files {
                self.problems.extend(checker.check(&check.checker, &file)?);
            }
        }
        Ok(())
    }
}

/// `evidence` holds the log and the output; `case_dir` the files that came with the case.
pub(super) fn examine(case_dir: &Path, evidence: &Path, ran: &Ran) -> Examination {
    let (expected, out) = (&ran.trial.expectations, evidence.join(OUT));
    if ran.ending.exit != Exit::Code(0) {
        return cut_short(evidence, ran);
    }
    let mut found =
        Examination { problems: ledgers::problems(&out, expected), ..Default::default() };
    for problem in found.problems.iter_mut().filter(|text| text.ends_with(ledgers::NO_LEDGER)) {
        *problem += " (a program that has none needs `ledger: false`)";
    }
    let ran_properly = found.problems.is_empty();
    found.problems.extend(output::pattern_problems(
        &evidence.join(LOG),
        &expected.pass,
        &expected.fail,
    ));
    found
        .problems
        .extend(expected.files.iter().filter_map(|file| output::file_problem(&out, file)));
    let job = &ran.trial.job;
    let limit = if job.steps.is_empty() { job.timeout } else { CHECK_SECONDS };
    if ran_properly
        && let Err(no_verdict) =
            found.ask_checker(&Checker { case_dir, out: &out, limit }, expected)
    {
        let (obstacle, reason) = match no_verdict {
            NoVerdict::Interrupted => (Obstacle::Interrupted, "the check was interrupted".into()),
            NoVerdict::Because(reason) => (Obstacle::NoVerdict, reason),
        };
        found.obstacle = Some(obstacle);
        found.problems.push(reason);
    }
    found
}

/// Patterns and traces of a job that did not end well would only repeat the one cause.
fn cut_short(evidence: &Path, ran: &Ran) -> Examination {
    let Ran { trial, ending } = ran;
    let step = trial.job.steps.get(ending.step).filter(|step| step.role != Role::Run);
    let obstacle = match ending.exit {
        Exit::Code(ABSENT) if trial.expectations.may_skip && step.is_none() => {
            Some(Obstacle::RuntimeAbsent)
        }
        Exit::TimedOut => Some(Obstacle::TimedOut),
        Exit::Interrupted => Some(Obstacle::Interrupted),
        Exit::Broken(_) => Some(Obstacle::NoVerdict),
        _ => None,
    };
    let how = describe(&ending.exit, trial.job.timeout);
    let mut problems =
        vec![step.map_or(how.clone(), |step| {
            format!("`{}`: {how}", crate::text::quote_all(&step.words))
        })];
    if obstacle == Some(Obstacle::RuntimeAbsent) {
        problems = vec![reason_for_absence(&evidence.join(LOG))];
    } else if step.is_none() && obstacle != Some(Obstacle::NoVerdict) {
        let ledgers = &trial.expectations.ledgers;
        let told = ledgers::problems(&evidence.join(OUT), &trial.expectations);
        problems.extend(
            (told.is_empty() && !ledgers.is_empty())
                .then(|| "every rank had reached its end".into()),
        );
        problems.extend(told);
    }
    Examination { obstacle, problems, ..Default::default() }
}

/// The workloads write `NAME: rank R: error: REASON`.
fn reason_for_absence(log: &Path) -> String {
    let lines = output::tail(log, usize::MAX);
    let own = lines.iter().find_map(|line| Some(line.split_once(": error: ")?.1));
    own.or(lines.last().map(String::as_str)).unwrap_or("the program exited with 77").to_owned()
}

pub(crate) fn describe(exit: &Exit, limit: f64) -> String {
    let name = |signal| signal_hook::low_level::signal_name(signal);
    match exit {
        // Shells and launchers report a signal as 128 more than its number.
        Exit::Code(code) => match name(code - 128) {
            Some(signal) => format!("exit code {code} ({signal})"),
            None => format!("exit code {code}"),
        },
        Exit::Signal(signal) => {
            format!("killed by {}", name(*signal).map_or(format!("signal {signal}"), str::to_owned))
        }
        Exit::TimedOut => format!("no end after {limit} s"),
        Exit::Interrupted => "interrupted".into(),
        Exit::Broken(reason) => reason.clone(),
    }
}
