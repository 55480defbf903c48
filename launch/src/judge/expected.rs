//! What was found, against the failures that the case expects.

use wildmatch::WildMatch;

use super::examine::{Examination, Obstacle};
use crate::stored::{Defect, Finding, Outcome, Xfail};

/// The outcome and its reasons. An expected failure excuses an ordinary failure, and nothing else.
pub(super) fn outcome(found: &Examination, xfail: Option<&Xfail>) -> (Outcome, Vec<String>) {
    let problems = found.problems.iter().map(|problem| problem.message.clone());
    let reasons = problems.chain(found.errors().map(Finding::line)).collect();
    let outcome = match (found.obstacle, xfail) {
        (Some(Obstacle::RuntimeAbsent), _) => Outcome::Skipped,
        (Some(Obstacle::TimedOut), _) => Outcome::Timeout,
        (Some(Obstacle::Interrupted), _) => Outcome::Interrupted,
        (Some(Obstacle::Setup), _) => Outcome::Failed,
        (None, Some(Xfail::Defects(defects))) if found.problems.is_empty() => {
            return against_defects(found, defects);
        }
        (None, Some(Xfail::AnyFailure)) if found.is_clean() => {
            return (Outcome::Xpassed, vec!["it is marked `xfail`, but passed".into()]);
        }
        (None, Some(Xfail::AnyFailure)) => Outcome::Xfailed,
        (None, _) if found.is_clean() => Outcome::Passed,
        (None, _) => Outcome::Failed,
    };
    (outcome, reasons)
}

/// Every error must be a listed defect, and every listed defect that is not optional must show.
fn against_defects(found: &Examination, defects: &[Defect]) -> (Outcome, Vec<String>) {
    let is = |finding: &Finding, defect: &Defect| {
        let fits = |pattern: &Option<String>, text| {
            pattern.as_ref().is_none_or(|p| WildMatch::new(p).matches(text))
        };
        finding.kind == defect.finding
            && fits(&defect.name, finding.name.as_deref().unwrap_or_default())
            && fits(&defect.says, &finding.message)
    };
    let others = found.errors().filter(|finding| !defects.iter().any(|defect| is(finding, defect)));
    let others: Vec<String> = others.map(Finding::line).collect();
    let absent = defects
        .iter()
        .filter(|defect| !defect.optional && !found.errors().any(|finding| is(finding, defect)));
    let absent: Vec<String> = absent
        .map(|d| {
            format!(
                "the known defect `{}` did not show; if it is mended, narrow its `versions`",
                d.finding
            )
        })
        .collect();
    match (others.is_empty(), absent.is_empty()) {
        (false, _) => (Outcome::Failed, others),
        (true, false) => (Outcome::Xpassed, absent),
        (true, true) if found.is_clean() => (Outcome::Passed, Vec::new()),
        (true, true) => (Outcome::Xfailed, found.errors().map(Finding::line).collect()),
    }
}
