//! JUnit XML, in pytest's dialect: an expected failure is a `<skipped>` with a type.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use chrono::DateTime;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use tracewitness_report::safe;

use super::discreet::Discreet;
use super::{conditions, terminal};
use crate::base::error::Error;
use crate::stored::{Conditions, Entry, Outcome, Run};

const MOST_REASONS: usize = 50;

/// Refuses to replace a file that is no JUnit report, such as one that was meant as the next word.
pub(crate) fn check_path(path: &Path) -> Result<(), Error> {
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start));
        read.map_err(Error::io(path))?;
    }
    let start = String::from_utf8_lossy(&start);
    if start.is_empty() || start.starts_with('<') && start.contains("<testsuite") {
        return Ok(());
    }
    Err(Error::file(path, "it is not a JUnit report, so it will not be replaced"))
}

/// The entries' directories are taken from `run_dir`.
pub(crate) fn write(run: &Run, run_dir: &Path, path: &Path) -> Result<(), Error> {
    check_path(path)?;
    let shown = Discreet::new(run, run_dir)?;
    let run = &*shown.run;
    let mut suite = suite(run);
    suite.add_test_cases(run.cases.iter().map(test_case));
    if run.conditions.absent_shards > 0 {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(terminal::totals(run));
        suite.add_test_case(TestCase::new("shards", status));
    }
    let mut report = Report::new("launch");
    report.add_test_suite(suite);
    let xml = report.to_string().map_err(|error| Error::file(path, error))?;
    fs::write(path, shown.document(xml)).map_err(Error::io(path))
}

/// With the conditions and the versions, and no case yet.
fn suite(run: &Run) -> TestSuite {
    let Conditions { site, mpi, host, started_ms, seconds, .. } = &run.conditions;
    let mut suite = TestSuite::new("launch");
    suite.set_time(duration(*seconds));
    let start = i64::try_from(*started_ms).ok().filter(|&ms| ms > 0);
    suite.timestamp = start.and_then(DateTime::from_timestamp_millis).map(Into::into);
    suite.extra.extend(host.iter().map(|name| ("hostname".into(), safe::line(name).into())));
    let mut add = |name: &str, value: &str| {
        suite.add_property((safe::line(name), safe::line(value)));
    };
    add("tracewitness", &conditions::tracewitness(&run.conditions));
    for (name, version) in conditions::profilers(run) {
        add(&format!("profiler.{name}"), version.unwrap_or("unknown"));
    }
    mpi.iter().for_each(|title| add("mpi", title));
    Some(site).iter().filter(|name| !name.is_empty()).for_each(|name| add("site", name));
    suite
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

fn test_case(entry: &Entry) -> TestCase {
    let (verdict, title) = (&entry.verdict, safe::lines(&entry.title()));
    let failure = || TestCaseStatus::non_success(NonSuccessKind::Failure);
    let error = || TestCaseStatus::non_success(NonSuccessKind::Error);
    let (mut status, kind) = match verdict.outcome {
        Outcome::Passed => (TestCaseStatus::success(), ""),
        Outcome::Xfailed => (TestCaseStatus::skipped(), "pytest.xfail"),
        Outcome::Skipped => (TestCaseStatus::skipped(), "pytest.skip"),
        Outcome::Failed => (failure(), "failed"),
        Outcome::Timeout => (failure(), "timeout"),
        Outcome::Xpassed => (failure(), "xpassed"),
        Outcome::Blocked => (error(), "blocked"),
        Outcome::Interrupted => (error(), "interrupted"),
    };
    // The library would drop an escape sequence, where a reader should see that it was there.
    status.set_type(kind);
    status.set_message(safe::lines(verdict.reasons.first().map_or("", String::as_str)));
    let reasons = terminal::reasons(verdict, MOST_REASONS);
    status.set_description(safe::lines(&[&reasons[..], &verdict.notes].concat().join("\n")));

    let (class, name) = title.rsplit_once('/').unwrap_or(("launch", &title));
    let mut case = TestCase::new(name, status);
    case.set_classname(class.replace('/', ".")).set_time(duration(verdict.seconds));
    case.extra.insert("file".into(), safe::lines(&entry.file).into());
    if !verdict.log_tail.is_empty() {
        case.set_system_out(safe::lines(&verdict.log_tail.join("\n")));
    }
    case
}
