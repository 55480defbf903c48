//! The report for a terminal. The lines are not yet [safe](crate::safe) to print.

use std::collections::BTreeSet;

use strum::VariantArray;
use tracewitness_trace::collections::{IndexMap, IndexSet};

use crate::coverage::{Coverage, Standing, standing};
use crate::finding::Finding;
use crate::kind::{Kind, Severity};
use crate::not_checked::NotChecked;
use crate::property::Property;
use crate::report::{Checked, Report, Verdict};
use crate::words::{self, counted, list, some_of};

/// Unless it is verbose, this many findings of each kind and this many names in a list.
const FINDINGS_SHOWN: usize = 6;
const NAMES_SHOWN: usize = 4;

/// The whole report.
pub fn lines(report: &Report, verbose: bool) -> Vec<String> {
    let evidence = &report.evidence;
    let parts = [
        findings(&evidence.findings, verbose),
        checked(&evidence.checked, verbose),
        not_checked(&evidence.not_checked, verbose),
        coverage(&evidence.coverage),
        vec![verdict(report)],
    ];
    parts.concat()
}

/// The last line.
pub fn verdict(report: &Report) -> String {
    let evidence = &report.evidence;
    let errors = evidence.findings.iter().filter(|finding| finding.is_error()).count();
    let warnings = counted(evidence.findings.len() - errors, "warning");
    let compared = counted(report.compared, "event");
    match (report.verdict, &evidence.no_verdict) {
        (Verdict::Pass, _) if evidence.findings.is_empty() => format!("PASS: {compared} compared"),
        (Verdict::Pass, _) => format!("PASS: {compared} compared, {warnings}"),
        (Verdict::Fail, _) => {
            format!("FAIL: {}, {warnings}, {compared} compared", counted(errors, "error"))
        }
        (Verdict::Unverified, Some(_)) => {
            format!("NO VERDICT: no error, {warnings}, {compared} compared")
        }
        (Verdict::Unverified, None) => {
            format!("UNVERIFIED: no error, {warnings}; no event was held against a ledger")
        }
    }
}

/// Findings of one severity and kind, in order of first appearance.
pub(crate) fn grouped(findings: &[Finding]) -> IndexMap<(Severity, Kind), Vec<&Finding>> {
    let mut groups: IndexMap<_, Vec<&Finding>> = IndexMap::default();
    findings.iter().for_each(|f| groups.entry((f.cause.severity(), f.kind())).or_default().push(f));
    groups
}

/// Each finding with its file, its known defect and its advice.
pub fn findings(findings: &[Finding], verbose: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for group in grouped(findings).into_values() {
        let title = group[0].title();
        let shown = &group[..if verbose { group.len() } else { group.len().min(FINDINGS_SHOWN) }];
        for (index, finding) in shown.iter().enumerate() {
            lines.push(format!("{title}: {}", finding.message()));
            lines.extend(finding.file.iter().map(|file| format!("  in {file}")));
            lines.extend(
                finding.defect.iter().map(|known| format!("  known defect of {}", known.text)),
            );
            let advice = finding.cause.advice();
            if shown.get(index + 1).is_none_or(|next| next.cause.advice() != advice) {
                lines.push(format!("  next: {advice}"));
            }
        }
        if shown.len() < group.len() {
            lines.push(format!(
                "{title}: and {} more; --verbose shows all",
                group.len() - shown.len()
            ));
        }
        lines.push(String::new());
    }
    lines
}

/// The outputs that were judged.
pub fn checked(outputs: &[Checked], verbose: bool) -> Vec<String> {
    let mut groups: IndexMap<_, (usize, u64)> = IndexMap::default();
    for output in outputs {
        let file = (verbose || outputs.len() == 1).then_some((output.rank, &output.file));
        let version = output.version.as_ref().map(|version| format!(" {version}"));
        let writer =
            format!("{}{}, {}", output.profiler, version.unwrap_or_default(), output.format);
        let group = groups.entry((writer, file)).or_default();
        *group = (group.0 + 1, group.1 + output.compared);
    }
    let line = |((writer, file), (outputs, compared))| {
        let what = match file {
            Some((Some(rank), file)) => format!("rank {rank} in {file}"),
            Some((None, file)) => String::clone(file),
            None => counted(outputs, "output"),
        };
        let events =
            if compared > 0 { format!(", {}", counted(compared, "event")) } else { String::new() };
        format!("checked: {what} ({writer}){events}")
    };
    groups.into_iter().map(line).collect()
}

/// One line for each reason.
pub fn not_checked(entries: &[NotChecked], verbose: bool) -> Vec<String> {
    let mut groups: IndexMap<_, (BTreeSet<Property>, IndexSet<String>)> = IndexMap::default();
    for entry in entries {
        let layer = || entry.layer.map(|layer| format!("the {layer} layer"));
        let subject = entry.name.as_deref().map(words::name).or_else(layer).or(entry.file.clone());
        let group = groups.entry((&entry.reason, entry.properties.is_empty())).or_default();
        group.0.extend(&entry.properties);
        group.1.extend(subject);
    }
    let mut lines = Vec::new();
    for ((reason, _), (properties, subjects)) in groups {
        let shown = subjects.iter().take(if verbose { usize::MAX } else { NAMES_SHOWN });
        let subjects = some_of(&shown.collect::<Vec<_>>(), subjects.len() as u64, ", ");
        lines.push(match list(&Vec::from_iter(properties)) {
            _ if subjects.is_empty() => format!("not checked: {reason}"),
            properties if properties.is_empty() => format!("not checked: {subjects}: {reason}"),
            properties => format!("not checked: {properties} in {subjects}: {reason}"),
        });
    }
    lines
}

/// For each layer, in brief: what was verified, what is faulty, and what was not verified.
pub fn coverage(rows: &[Coverage]) -> Vec<String> {
    let layers: BTreeSet<_> = rows.iter().map(|row| row.layer).collect();
    let line = |layer| {
        let standings = Property::VARIANTS.iter().map(|&property| {
            (property, standing(rows.iter().filter(|row| row.layer == layer), property))
        });
        let standings: Vec<_> = standings.collect();
        let part = |(wanted, title): (Standing, &str)| {
            let found = standings.iter().filter(|(_, standing)| *standing == Some(wanted));
            let properties: Vec<Property> = found.map(|(property, _)| *property).collect();
            (!properties.is_empty()).then(|| format!("{title}: {}", list(&properties)))
        };
        let titles = [
            (Standing::Faulty, "faulty"),
            (Standing::Verified, "verified"),
            (Standing::Partly, "verified for some names"),
            (Standing::NotTested, "not verified"),
        ];
        if standings.iter().all(|(_, standing)| standing.is_none_or(|s| s == Standing::NotTested)) {
            return format!("{layer}: nothing verified");
        }
        format!("{layer}: {}", titles.into_iter().filter_map(part).collect::<Vec<_>>().join("; "))
    };
    layers.into_iter().map(line).collect()
}
