//! The report for a terminal. The lines are not yet [safe](crate::safe) to print.

use std::collections::BTreeSet;
use std::mem;

use strum::VariantArray;
use tracewitness_trace::collections::{HashMap, IndexMap, IndexSet};

use crate::coverage::{Coverage, Standing, standing};
use crate::fault::{self, Fault};
use crate::finding::Finding;
use crate::not_checked::NotChecked;
use crate::property::Property;
use crate::report::{Checked, Report, Verdict};
use crate::trust::Trust;
use crate::words::{self, counted, list, some_of};

/// Unless it is verbose, this many faults, names in a list, and lines that differ only in a value.
const FAULTS_SHOWN: usize = 20;
const NAMES_SHOWN: usize = 4;
const LIKE_LINES_SHOWN: usize = 4;

/// The whole report.
pub fn lines(report: &Report, verbose: bool) -> Vec<String> {
    let evidence = &report.evidence;
    let parts = [
        findings(&evidence.findings, verbose),
        checked(&evidence.checked, verbose),
        not_checked(&evidence.not_checked, verbose),
        coverage(&Vec::from_iter(&evidence.coverage)),
        advice(report),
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
            // Without an error it is strict, and the warnings are what fails it.
            let failing = evidence.findings.iter().filter(|own| own.is_error() || errors == 0);
            let digest = fault::digest(&fault::of(failing));
            format!("FAIL: {}, {warnings}, {compared} compared: {digest}", counted(errors, "error"))
        }
        (Verdict::Unverified, Some(_)) => {
            format!("NO VERDICT: no error, {warnings}, {compared} compared")
        }
        (Verdict::Unverified, None) => {
            format!("UNVERIFIED: no error, {warnings}; no event was held against a ledger")
        }
    }
}

/// The first two of each profiler's three lists. The lines `not checked` are the third.
fn advice(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for (profiler, trust) in Trust::of_each(&report.evidence) {
        let [trusted, distrusted, _] = trust.lists();
        lines.extend(trusted.items.iter().map(|item| format!("trust {profiler} for {item}")));
        let subjects: Vec<&str> = distrusted.items.iter().map(|item| &*item.what).collect();
        if !subjects.is_empty() {
            lines.push(format!("do not trust {profiler} for: {}", subjects.join("; ")));
        }
    }
    lines
}

/// Each fault with an example, its extent, its known defects and its advice; or with all of its
/// findings, if it is `verbose`.
pub fn findings(findings: &[Finding], verbose: bool) -> Vec<String> {
    let faults = fault::of(findings);
    let shown = if verbose { faults.len() } else { faults.len().min(FAULTS_SHOWN) };
    let mut lines: Vec<String> = faults[..shown].iter().flat_map(|own| one(own, verbose)).collect();
    if shown < faults.len() {
        let more = counted(faults.len() - shown, "more fault");
        lines.extend([format!("and {more}; --verbose shows all"), String::new()]);
    }
    lines
}

fn one(fault: &Fault<'_>, verbose: bool) -> Vec<String> {
    let shown = if verbose { fault.findings().collect() } else { vec![fault.example.1] };
    let mut lines = Vec::new();
    for finding in shown {
        lines.push(format!("{}: {}", finding.title(), finding.message()));
        lines.extend(finding.file.iter().map(|file| format!("  in {file}")));
    }
    let hint = if verbose { "" } else { "; --verbose shows each" };
    lines.extend(fault.extent().map(|extent| format!("  in all: {extent}{hint}")));
    lines.extend(fault.defects().iter().map(|line| format!("  {line}")));
    lines.extend([format!("  next: {}", fault.cause().advice()), String::new()]);
    lines
}

/// The outputs that were judged.
pub fn checked(outputs: &[Checked], verbose: bool) -> Vec<String> {
    let mut groups: IndexMap<_, (usize, u64)> = IndexMap::default();
    for output in outputs {
        let file = (verbose || outputs.len() == 1).then_some((output.rank, &output.file));
        let writer = format!("{}, {}", output.writer(), output.format);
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
pub fn not_checked<'a>(
    entries: impl IntoIterator<Item = &'a NotChecked>,
    verbose: bool,
) -> Vec<String> {
    let mut groups: IndexMap<_, (BTreeSet<Property>, IndexSet<String>)> = IndexMap::default();
    for entry in entries {
        let layer = || entry.layer.map(|layer| format!("the {layer} layer"));
        let subject = entry.name.as_deref().map(words::name).or_else(layer).or(entry.file.clone());
        let group = groups.entry((&entry.reason, entry.properties.is_empty())).or_default();
        group.0.extend(&entry.properties);
        group.1.extend(subject);
    }
    let (mut lines, mut alike, mut more) = (Vec::new(), HashMap::<_, usize>::default(), 0);
    for ((reason, _), (properties, subjects)) in groups {
        // A reason that holds a rank or a time can come once for each rank.
        let count = alike.entry(mem::discriminant(reason)).or_default();
        *count += 1;
        if *count > LIKE_LINES_SHOWN && !verbose && !reason.is_exclusion() {
            more += 1;
            continue;
        }
        let shown = subjects.iter().take(if verbose { usize::MAX } else { NAMES_SHOWN });
        let subjects = some_of(&shown.collect::<Vec<_>>(), subjects.len() as u64, ", ");
        lines.push(match list(&Vec::from_iter(properties)) {
            _ if subjects.is_empty() => format!("not checked: {reason}"),
            properties if properties.is_empty() => format!("not checked: {subjects}: {reason}"),
            properties => format!("not checked: {properties} in {subjects}: {reason}"),
        });
    }
    lines.extend((more > 0).then(|| format!("not checked: {more} more like these")));
    lines
}

/// For each layer, in brief: what was verified, what is faulty, and what was not verified.
pub fn coverage(rows: &[&Coverage]) -> Vec<String> {
    let layers: BTreeSet<_> = rows.iter().map(|row| row.layer).collect();
    let line = |layer| {
        let standings = Property::VARIANTS.iter().map(|&property| {
            (property, standing(rows.iter().copied().filter(|row| row.layer == layer), property))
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
