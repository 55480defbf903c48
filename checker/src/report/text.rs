//! The report for people.

use super::words::{self, counted, some_of};
use super::{Evidence, Finding, Report, Verdict};
use crate::collections::{IndexMap, IndexSet};

/// Without `--verbose`, this many findings of each kind and this many names in a list.
const FINDINGS_SHOWN: usize = 6;
const NAMES_SHOWN: usize = 4;

/// A value's word in the JSON.
pub(super) fn word(value: &impl serde::Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|value| Some(value.as_str()?.to_owned()))
        .unwrap_or_default()
}

/// The lines are not yet safe to print.
pub(crate) fn lines(report: &Report, verbose: bool) -> Vec<String> {
    let evidence = &report.evidence;
    let mut lines = findings(&evidence.findings, verbose);
    lines.extend(scope(evidence, verbose));
    lines.push(verdict(report));
    lines
}

/// What was checked, and what was not.
pub(super) fn scope(evidence: &Evidence, verbose: bool) -> Vec<String> {
    [checked(evidence, verbose), not_checked(evidence, verbose)].concat()
}

pub(super) fn verdict(report: &Report) -> String {
    let evidence = &report.evidence;
    let errors = evidence.findings.iter().filter(|finding| finding.is_error()).count();
    let warnings = counted(evidence.findings.len() - errors, "warning");
    let compared = counted(report.compared, "event");
    match report.verdict {
        Verdict::Pass if evidence.findings.is_empty() => format!("PASS: {compared} compared"),
        Verdict::Pass => format!("PASS: {compared} compared, {warnings}"),
        Verdict::Fail => {
            format!("FAIL: {}, {warnings}, {compared} compared", counted(errors, "error"))
        }
        Verdict::Unverified => format!(
            "UNVERIFIED: no error, {warnings}; without a ledger, completeness was not checked"
        ),
    }
}

pub(crate) fn findings(findings: &[Finding], verbose: bool) -> Vec<String> {
    let mut groups: IndexMap<_, Vec<&Finding>> = IndexMap::default();
    findings.iter().for_each(|f| groups.entry((f.severity, f.kind)).or_default().push(f));
    let mut lines = Vec::new();
    for ((severity, kind), group) in groups {
        let title = format!("{}[{}]", word(&severity), word(&kind));
        let shown = if verbose { group.len() } else { group.len().min(FINDINGS_SHOWN) };
        for (index, finding) in group[..shown].iter().enumerate() {
            lines.push(format!("{title}: {}", finding.message));
            lines.extend(finding.file.iter().map(|file| format!("  in {file}")));
            lines.extend(
                finding.known_defect.iter().map(|text| format!("  known defect of {text}")),
            );
            if group[..shown].get(index + 1).is_none_or(|next| next.advice != finding.advice) {
                lines.push(format!("  next: {}", finding.advice));
            }
        }
        if shown < group.len() {
            lines.push(format!("{title}: and {} more; --verbose shows all", group.len() - shown));
        }
        lines.push(String::new());
    }
    lines
}

fn checked(evidence: &Evidence, verbose: bool) -> Vec<String> {
    let mut groups: IndexMap<_, (usize, u64)> = IndexMap::default();
    for output in &evidence.checked {
        let file = (verbose || evidence.checked.len() == 1).then_some((output.rank, &output.file));
        let group = groups.entry((&output.profiler, output.format, file)).or_default();
        *group = (group.0 + 1, group.1 + output.compared);
    }
    let line = |((profiler, format, file), (outputs, compared))| {
        let what = match file {
            Some((Some(rank), file)) => format!("rank {rank} in {file}"),
            Some((None, file)) => String::clone(file),
            None => counted(outputs, "output"),
        };
        let events =
            if compared > 0 { format!(", {}", counted(compared, "event")) } else { String::new() };
        format!("checked: {what} ({profiler}, {format}){events}")
    };
    groups.into_iter().map(line).collect()
}

fn not_checked(evidence: &Evidence, verbose: bool) -> Vec<String> {
    let mut groups: IndexMap<&str, IndexSet<String>> = IndexMap::default();
    for entry in &evidence.not_checked {
        let layer = || entry.layer.map(|layer| format!("the {layer} layer"));
        let subject = entry.name.as_deref().map(words::name).or_else(layer).or(entry.file.clone());
        groups.entry(&entry.reason).or_default().extend(subject);
    }
    let line = |(reason, subjects): (&str, IndexSet<String>)| {
        let shown: Vec<String> =
            subjects.iter().take(if verbose { usize::MAX } else { NAMES_SHOWN }).cloned().collect();
        match some_of(&shown, subjects.len() as u64, ", ") {
            list if list.is_empty() => format!("not checked: {reason}"),
            list => format!("not checked: {list}: {reason}"),
        }
    };
    groups.into_iter().map(line).collect()
}
