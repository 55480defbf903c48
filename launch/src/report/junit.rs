//! JUnit XML, in pytest's dialect: an expected failure is a `<skipped>` with a type.

use super::{Entry, Report};
use crate::judge::Outcome;
use crate::text;

/// For text and attributes alike. XML has no way at all to write most control characters.
fn escape(raw: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\n', "&#10;")];
    entities.iter().fold(text::printable(raw), |text, (c, entity)| text.replace(*c, entity))
}

/// The element and its type.
fn element(outcome: Outcome) -> Option<(&'static str, &'static str)> {
    match outcome {
        Outcome::Passed => None,
        Outcome::Xfailed => Some(("skipped", "pytest.xfail")),
        Outcome::Skipped => Some(("skipped", "pytest.skip")),
        Outcome::Failed => Some(("failure", "failed")),
        Outcome::Timeout => Some(("failure", "timeout")),
        Outcome::Xpassed => Some(("failure", "xpassed")),
        Outcome::Blocked => Some(("error", "blocked")),
        Outcome::Interrupted => Some(("error", "interrupted")),
    }
}

fn test_case(entry: &Entry) -> String {
    let (verdict, title) = (&entry.verdict, entry.title());
    let (class, name) = title.rsplit_once('/').unwrap_or(("launch", &title));
    let mut body = String::new();
    if let Some((element, kind)) = element(verdict.outcome) {
        let message = escape(verdict.reasons.first().map_or("", String::as_str));
        let details = escape(&[&verdict.reasons[..], &verdict.notes].concat().join("\n"));
        body += &format!("<{element} type=\"{kind}\" message=\"{message}\">{details}</{element}>");
    }
    if !verdict.log_tail.is_empty() {
        body += &format!("<system-out>{}</system-out>", escape(&verdict.log_tail.join("\n")));
    }
    format!(
        "    <testcase classname=\"{}\" name=\"{}\" file=\"{}\" time=\"{:.3}\">{body}</testcase>\n",
        escape(&class.replace('/', ".")),
        escape(name),
        escape(&entry.file),
        verdict.seconds
    )
}

pub(super) fn document(report: &Report) -> String {
    let count = |wanted| {
        let elements = report.cases.iter().filter_map(|entry| element(entry.verdict.outcome));
        elements.filter(|(element, _)| *element == wanted).count()
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"launch\" tests=\"{}\" \
         failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3}\">\n{}  </testsuite>\n</testsuites>\n",
        report.cases.len(),
        count("failure"),
        count("error"),
        count("skipped"),
        report.setting.seconds,
        report.cases.iter().map(test_case).collect::<String>()
    )
}
