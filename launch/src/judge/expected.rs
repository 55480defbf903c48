//! What was found, against the failures that the case expects.

use tracewitness_report::fault::{self, Fault};
use tracewitness_report::{Finding, Kind, Reason};
use wildmatch::WildMatch;

use super::examine::{Examination, Obstacle};
use crate::stored::{Defect, Expectations, Outcome, Provoked, Xfail};

/// The cause of a skew that was measured on one host.
const SKEW: &str = "ranks-offset";

/// The outcome and its reasons. The mark `xfail` excuses an ordinary failure, and nothing else.
pub(super) fn outcome(found: &Examination, expected: &Expectations) -> (Outcome, Vec<String>) {
    let outcome = match (found.obstacle, &expected.xfail) {
        (Some(Obstacle::RuntimeAbsent), _) => Outcome::Skipped,
        (Some(Obstacle::TimedOut), _) => Outcome::Timeout,
        (Some(Obstacle::Interrupted), _) => Outcome::Interrupted,
        (Some(Obstacle::Setup), _) => Outcome::Failed,
        (None, Some(Xfail::AnyFailure)) if found.is_clean() => {
            return (Outcome::Xpassed, vec!["it is marked `xfail`, but passed".into()]);
        }
        (None, Some(Xfail::AnyFailure)) => Outcome::Xfailed,
        (None, _) if found.problems.is_empty() => return Excuses::of(expected).outcome(found),
        (None, _) => Outcome::Failed,
    };
    (outcome, reasons(found))
}

pub(super) fn reasons(found: &Examination) -> Vec<String> {
    let problems = found.problems.iter().map(|problem| problem.message.clone());
    problems.chain(fault::of(found.errors()).iter().map(Fault::line)).collect()
}

/// Whether the job ended in a way that a provoked defect explains, and nothing else is wrong. The
/// baseline must still show that the profiler is the cause.
pub(super) fn ending_is_excused(found: &Examination, expected: &Expectations) -> bool {
    let excuses = Excuses::of(expected);
    expected.excuses_provoked
        && found.problems.first().is_some_and(|problem| problem.defect.is_some())
        && found.errors().all(|finding| excuses.cover(finding))
}

/// The defects that may show.
struct Excuses<'a> {
    described: &'a [Defect],
    provoked: &'a [Provoked],
}

impl<'a> Excuses<'a> {
    fn of(expected: &'a Expectations) -> Self {
        let described = match &expected.xfail {
            Some(Xfail::Defects(defects)) => &defects[..],
            _ => &[],
        };
        Self {
            described,
            provoked: if expected.excuses_provoked { &expected.provoked } else { &[] },
        }
    }

    fn cover(&self, finding: &Finding) -> bool {
        self.described.iter().any(|defect| is_described(finding, defect))
            || self.provoked.iter().any(|defect| is_provoked(finding, defect))
    }

    /// Every error must be a listed defect, and every listed defect that is not optional must show.
    fn outcome(&self, found: &Examination) -> (Outcome, Vec<String>) {
        let others: Vec<String> =
            fault::of(found.errors().filter(|f| !self.cover(f))).iter().map(Fault::line).collect();
        // Whether a skew shows between hosts is a matter of chance.
        let may_hide_skew =
            found.evidence.not_checked.iter().any(|gap| gap.reason == Reason::SkewAcrossHosts);
        let described = self.described.iter().filter(|defect| {
            !(defect.optional || may_hide_skew && defect.finding == Kind::ClockSkew)
        });
        let described = described.filter(|defect| !found.errors().any(|f| is_described(f, defect)));
        let findings = &found.evidence.findings;
        let provoked = self.provoked.iter().filter(|defect| {
            !(defect.optional || may_hide_skew && defect.causes.iter().any(|own| own == SKEW))
        });
        let provoked = provoked.filter(|defect| !findings.iter().any(|f| is_provoked(f, defect)));
        let absent =
            described.map(|own| own.finding.to_string()).chain(provoked.map(|own| own.id.clone()));
        let absent: Vec<String> = absent
            .map(|id| {
                format!(
                    "the known defect `{id}` did not show; if it is mended, narrow its `versions`"
                )
            })
            .collect();
        match (others.is_empty(), absent.is_empty()) {
            (false, _) => (Outcome::Failed, others),
            (true, false) => (Outcome::Xpassed, absent),
            (true, true) if found.is_clean() => (Outcome::Passed, Vec::new()),
            (true, true) => (Outcome::Xfailed, reasons(found)),
        }
    }
}

fn is_provoked(finding: &Finding, defect: &Provoked) -> bool {
    finding.defect.as_ref().is_some_and(|known| known.id.as_ref() == Some(&defect.id))
}

fn is_described(finding: &Finding, defect: &Defect) -> bool {
    let fits = |pattern: &Option<String>, text: &str| {
        pattern.as_ref().is_none_or(|pattern| WildMatch::new(pattern).matches(text))
    };
    finding.kind() == defect.finding
        && fits(&defect.name, finding.name.as_deref().unwrap_or_default())
        && fits(&defect.says, &finding.message())
}
