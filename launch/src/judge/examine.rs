//! Holds one finished job against its expectations.

use std::path::Path;

use tracewitness_report::{
    Cause, Evidence, Finding, Kind, KnownDefect, NotChecked, Reason, Report, safe,
};

use super::checker::{Checker, NoVerdict};
use super::{files, ledgers, log};
use crate::stored::layout::{LOG, OUT};
use crate::stored::{
    Ending, Exit, Expectations, FinishedJob, Problem, ProblemKind, Provoked, Role,
};

/// A workload's exit code when its runtime or device is absent.
const ABSENT: i32 = 77;
/// A shell's and the loader's exit codes for a program that cannot be started.
const CANNOT_START: [i32; 2] = [126, 127];
/// The checker's limit, except in a case that only checks: that has its own timeout.
const CHECK_SECONDS: f64 = 1800.0;

/// What keeps a job from being judged as a plain pass or failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Obstacle {
    RuntimeAbsent,
    TimedOut,
    Interrupted,
    /// The fault is not the case's: the job could not run as planned, or could not be checked.
    Setup,
}

#[derive(Default)]
pub(super) struct Examination {
    pub(super) obstacle: Option<Obstacle>,
    pub(super) problems: Vec<Problem>,
    /// What the checker has found.
    pub(super) evidence: Evidence,
    /// Whether warnings count as errors.
    strict: bool,
    pub(super) compared: u64,
    /// The files that `launch` has damaged by ending their writer.
    pub(super) cut_short: Vec<String>,
    /// The job gave up, without a signal, before any rank had opened its ledger.
    pub(super) never_started: bool,
    /// The job ended well, and the checker found no file that it could read.
    pub(super) read_no_trace: bool,
}

/// `dir` holds the log and the output; `case_dir` the files that came with the case.
pub(super) fn examine(case_dir: &Path, dir: &Path, job: &FinishedJob) -> Examination {
    let FinishedJob { spec, ending } = job;
    let (expected, out) = (&spec.expectations, dir.join(OUT));
    let limit = if spec.job.steps.is_empty() { spec.job.timeout } else { CHECK_SECONDS };
    let checker = Checker { case_dir, out: &out, limit, shards: ending.shards.as_ref() };
    if !ending.exit.is_success() {
        let mut found = after_failure(dir, job, &checker);
        found.label_provoked(expected, &dir.join(LOG));
        return found;
    }

    let mut found = Examination { problems: ledgers::problems(&out, job), ..Default::default() };
    for problem in found.problems.iter_mut().filter(|own| own.kind == ProblemKind::NoLedger) {
        problem.message += match expected.witnessed {
            true => " (the witness did not run, or could not write)",
            false => " (a program that has none needs `witness: true` or `ledger: false`)",
        };
    }
    // The program has ended well, so what the witness's ledgers lack is the witness's failing.
    let is_unwitnessed = expected.witnessed && !found.problems.is_empty();
    found.obstacle =
        (is_unwitnessed || found.has(ProblemKind::WrongPlacement)).then_some(Obstacle::Setup);
    let ran_properly = found.problems.is_empty();
    found.problems.extend(log::problems(&dir.join(LOG), &expected.pass, &expected.fail));
    found.problems.extend(expected.files.iter().filter_map(|file| files::problem(&out, file)));
    found
        .problems
        .extend(expected.contains.iter().filter_map(|own| files::contents_problem(&out, own)));
    if ran_properly && let Err(no_verdict) = found.ask_checker(&checker, expected, ending) {
        let (obstacle, reason) = match no_verdict {
            NoVerdict::Interrupted => (Obstacle::Interrupted, "the check was interrupted".into()),
            NoVerdict::Because(reason) => (Obstacle::Setup, reason),
        };
        found.obstacle = Some(obstacle);
        found.problems.push(ProblemKind::Setup.because(reason));
    }
    found.label_provoked(expected, &dir.join(LOG));
    found
}

/// The patterns and files of a job that did not end well would only repeat the one cause.
fn after_failure(dir: &Path, job: &FinishedJob, checker: &Checker<'_>) -> Examination {
    let FinishedJob { spec, ending } = job;
    let expected = &spec.expectations;
    let other_step = spec.job.steps.get(ending.step).filter(|step| step.role != Role::Run);
    let how = ending.exit.describe(spec.job.timeout);
    let how =
        other_step.map_or(how.clone(), |step| format!("`{}`: {how}", safe::command(&step.words)));
    let alone = |obstacle, reason| Examination {
        obstacle: Some(obstacle),
        problems: vec![ProblemKind::Setup.because(reason)],
        ..Default::default()
    };
    let (obstacle, kind) = match ending.exit {
        Exit::Code(ABSENT) if expected.may_skip && other_step.is_none() => {
            let excerpt = log::Excerpt::of(&dir.join(LOG), ending.log_offset);
            let reason = excerpt.errors.first().or(excerpt.end.last()).cloned();
            return alone(Obstacle::RuntimeAbsent, reason.unwrap_or(how));
        }
        Exit::Broken(_) => return alone(Obstacle::Setup, how),
        Exit::Interrupted => (Some(Obstacle::Interrupted), ProblemKind::Setup),
        _ if other_step.is_some_and(|step| step.role == Role::Convert) => {
            return alone(Obstacle::Setup, format!("the trace could not be converted: {how}"));
        }
        Exit::TimedOut => (Some(Obstacle::TimedOut), ProblemKind::Hang),
        _ => (None, ProblemKind::Crash),
    };
    let mut found =
        Examination { obstacle, problems: vec![kind.because(&how)], ..Default::default() };
    let has_ledgers = !expected.ledgers.is_empty();
    let has_started = expected.ledgers.iter().any(|ledger| checker.out.join(ledger).exists());
    if let Exit::Code(code @ (..128 | 193..)) = ending.exit
        && has_ledgers
        && !has_started
    {
        if CANNOT_START.contains(&code) {
            return alone(Obstacle::Setup, format!("the program could not be started: {how}"));
        }
        // An instrumenter that fails on a program has had the program in its hands.
        found.never_started = other_step.is_none();
    }
    if other_step.is_some() {
        return found;
    }

    let of_ledgers = ledgers::problems(checker.out, job);
    let are_whole = of_ledgers.is_empty();
    if are_whole && has_ledgers {
        found.problems[0].message += ", after every rank had reached its end";
    }
    // Of a program that fails before it starts MPI, the witness has nothing to record.
    found.problems.extend(of_ledgers.into_iter().filter(|own| own.kind != ProblemKind::Setup));
    // A profiler that aborts on a non-zero exit code turns a wrong result into a signal.
    found.problems.sort_by_key(|problem| problem.kind != ProblemKind::WrongResult);
    if found.has(ProblemKind::WrongPlacement) {
        found.obstacle = found.obstacle.or(Some(Obstacle::Setup));
    }

    // What the traces show can name the defect behind a crash. Where the program itself was cut
    // off, events and files are absent for that reason alone.
    let may_verify = found.obstacle.is_none() && (has_started || !has_ledgers);
    let verify = expected.verify.as_ref().filter(|_| may_verify);
    if let Some(report) = verify.and_then(|verify| checker.verify(verify).ok()) {
        (found.evidence, found.compared) = (report.evidence, report.compared);
        let is_complete = are_whole && has_ledgers;
        found.evidence.findings.retain(|finding| match finding.kind() {
            Kind::Malformed => is_complete || finding.defect.is_some(),
            Kind::NoTrace | Kind::Incomplete | Kind::WrongResult => false,
            _ => is_complete,
        });
        found.set_aside_cut_files(ending);
    }
    found
}

impl Examination {
    pub(super) fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.evidence.findings.iter().filter(|finding| self.strict || finding.is_error())
    }

    pub(super) fn is_clean(&self) -> bool {
        self.problems.is_empty() && self.errors().next().is_none()
    }

    fn has(&self, kind: ProblemKind) -> bool {
        self.problems.iter().any(|problem| problem.kind == kind)
    }

    pub(super) fn shares_a_fault_with(&self, other: &Self) -> bool {
        other.problems.iter().any(|problem| self.has(problem.kind))
            || other.errors().any(|theirs| self.errors().any(|own| own.kind() == theirs.kind()))
    }

    /// Nothing in a crash, a hang or a wrong result names its defect, but a case that provokes one
    /// does. The further problems follow from the first. The same goes for some findings.
    fn label_provoked(&mut self, expected: &Expectations, log: &Path) {
        let explains = |defect: &Provoked, cause: &Cause| {
            defect.causes.iter().any(|word| word == cause.word())
                && (defect.log.is_none() || log::first_match(log, defect.log.iter()).is_some())
        };
        for finding in self.evidence.findings.iter_mut().filter(|own| own.defect.is_none()) {
            let mut claiming = expected.provoked.iter().filter(|defect| defect.claims_findings);
            finding.defect = claiming
                .find(|defect| explains(defect, &finding.cause))
                .map(|own| KnownDefect { id: Some(own.id.clone()), text: own.text.clone() }.into());
        }
        let Some(problem) = self.problems.first_mut() else { return };
        let Some(cause) = problem.kind.cause() else { return };
        let defect = expected.provoked.iter().find(|defect| explains(defect, &cause));
        (problem.defect, problem.known_defect) =
            defect.map(|own| (own.id.clone(), own.text.clone())).unzip();
    }

    fn ask_checker(
        &mut self,
        checker: &Checker<'_>,
        expected: &Expectations,
        ending: &Ending,
    ) -> Result<(), NoVerdict> {
        if let Some(verify) = &expected.verify {
            let Report { compared, mut evidence, .. } = checker.verify(verify)?;
            let doubt =
                evidence.no_verdict.take().filter(|own| own.reason != Reason::NothingCompared);
            // An output that is taken for an earlier run's was read: the directory is this run's alone.
            let is_unread =
                |own: &Finding| own.kind() == Kind::NoTrace && own.cause != Cause::StaleOutput;
            self.read_no_trace =
                evidence.checked.is_empty() && evidence.findings.iter().all(is_unread);
            (self.evidence, self.compared, self.strict) = (evidence, compared, verify.strict);
            if let Some(NotChecked { reason, file, .. }) = doubt {
                let file = file.map(|file| file + ": ").unwrap_or_default();
                return Err(NoVerdict::Because(format!(
                    "the checker gave no verdict: {file}{reason}"
                )));
            }
            self.set_aside_cut_files(ending);
            if self.is_clean() && !self.cut_short.is_empty() {
                let files = self.cut_short.join(", ");
                return Err(NoVerdict::Because(format!(
                    "launch ended a program that was writing {files}"
                )));
            }
            if verify.must_compare && self.compared == 0 && self.errors().next().is_none() {
                if expected.witnessed {
                    let reason = "the program makes no MPI call that this profiler records";
                    return Err(NoVerdict::Because(reason.into()));
                }
                self.problems.push(ProblemKind::NothingCompared.because(
                    "no event was compared: the ledgers hold none of the expected layers",
                ));
            }
        }
        for check in &expected.checks {
            let files = files::matching(checker.out, &check.file);
            self.problems.extend(files.is_empty().then(|| files::absent(&check.file)));
            for file in files {
                self.problems.extend(checker.check(&check.checker, &file)?);
            }
        }
        Ok(())
    }

    /// Drops the findings about files that are damaged because `launch` ended their writer.
    fn set_aside_cut_files(&mut self, ending: &Ending) {
        let was_being_written = |file: &&str| match &ending.being_written {
            Some(files) => files.iter().any(|own| Path::new(file).ends_with(own)),
            None => ending.left_behind > 0,
        };
        let damaged = self.errors().filter(|finding| finding.kind() == Kind::Malformed);
        let files = damaged.filter_map(|finding| finding.file.as_deref()).filter(was_being_written);
        let mut files: Vec<String> = files.map(str::to_owned).collect();
        files.dedup();
        self.evidence
            .findings
            .retain(|finding| finding.file.as_ref().is_none_or(|file| !files.contains(file)));
        self.cut_short = files;
    }
}
