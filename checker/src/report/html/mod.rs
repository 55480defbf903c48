//! Reports as HTML that needs no network and no script. maud escapes all text.

mod picture;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::text::{self, word};
use super::words::printable;
use super::{Finding, Report, Verdict};
use crate::collections::IndexMap;

/// Further findings of one kind are only counted.
const FINDINGS_SHOWN: usize = 8;
/// Should an escape ever be missed, a browser still runs nothing and fetches nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const TITLE: &str = "Tracewitness report";

/// Writes a whole page in the checker's style around `body`, which is HTML. It replaces no file but
/// a page: in `--html rank.0/trace.json` the page's name was forgotten, and the trace must survive.
pub fn write(path: &Path, body: &str) -> io::Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(9).read_to_end(&mut start)?;
    }
    if !start.is_empty() && !start.eq_ignore_ascii_case(b"<!doctype") {
        return Err(io::Error::other("it is not an HTML page, so it will not be replaced"));
    }
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (TITLE) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { h1 { (TITLE) } (PreEscaped(body)) }
        }
    };
    std::fs::write(path, page.into_string())
}

/// The findings of a report from `verify --json --timelines`, as a part of a body for [`write()`].
pub fn findings(report: &str) -> io::Result<String> {
    #[derive(serde::Deserialize)]
    struct Stored {
        findings: Vec<Finding>,
    }

    Ok(list(&serde_json::from_str::<Stored>(report)?.findings).into_string())
}

/// The body of its page. `commands` are those that reproduce the report.
pub(crate) fn of_report(report: &Report, commands: &[String]) -> String {
    let class = match report.verdict {
        Verdict::Pass => "pass",
        Verdict::Fail => "fail",
        Verdict::Unverified => "skip",
    };
    let body = html! {
        p.verdict.(class) { (text::verdict(report)) }
        (scorecard(report))
        @if !report.evidence.findings.is_empty() {
            h2 { "Findings" }
            (list(&report.evidence.findings))
        }
        h2 { "To reproduce" }
        pre { @for command in commands { (printable(command)) "\n" } }
        h2 { "What was checked" }
        ul { @for line in text::scope(&report.evidence, false) { li { (printable(&line)) } } }
    };
    body.into_string()
}

/// Each kind of output against each kind of fault.
fn scorecard(report: &Report) -> Markup {
    let evidence = &report.evidence;
    let mut outputs: IndexMap<_, u64> = IndexMap::default();
    for output in &evidence.checked {
        *outputs.entry((&output.profiler, output.format)).or_default() += output.compared;
    }
    let cell = |format, kind| {
        let here = evidence.findings.iter().filter(|f| (f.format, f.kind) == (Some(format), kind));
        match here.partition::<Vec<_>, _>(|finding| finding.is_error()) {
            (errors, _) if !errors.is_empty() => html! { td.fail { (errors.len()) } },
            (_, warnings) if !warnings.is_empty() => html! { td.warn { (warnings.len()) } },
            _ => html! { td.none { "·" } },
        }
    };
    html! {
        @if !outputs.is_empty() {
            table.scorecard {
                caption { "Findings of each kind" }
                tr { th { "Output" } th { "Compared" } @for kind in super::Kind::OF_OUTPUTS { th { (word(&kind)) } } }
                @for (&(profiler, format), compared) in &outputs {
                    tr {
                        th { (printable(profiler)) ", " (format.name()) }
                        td { (compared) }
                        @for kind in super::Kind::OF_OUTPUTS { (cell(format, kind)) }
                    }
                }
            }
        }
    }
}

fn list(findings: &[Finding]) -> Markup {
    let mut groups: IndexMap<_, Vec<&Finding>> = IndexMap::default();
    findings.iter().for_each(|f| groups.entry((f.severity, f.kind)).or_default().push(f));
    html! {
        @for ((_, kind), group) in &groups {
            @for finding in group.iter().take(FINDINGS_SHOWN) { (one(finding)) }
            @if group.len() > FINDINGS_SHOWN {
                p { "And " (group.len() - FINDINGS_SHOWN) " more of the kind " (word(kind)) ", which the JSON report lists." }
            }
        }
    }
}

fn one(finding: &Finding) -> Markup {
    html! {
        section.finding {
            p {
                span.tag.(if finding.is_error() { "fail" } else { "warn" }) { (word(&finding.kind)) }
                " " (printable(&finding.message))
            }
            @if let Some(timeline) = &finding.timeline { (picture::of(timeline)) }
            dl {
                @if let Some(file) = &finding.file { dt { "In" } dd { code { (printable(file)) } } }
                @if let Some(defect) = &finding.known_defect { dt { "Known defect" } dd { (printable(defect)) } }
                dt { "Next" } dd { (printable(&finding.advice)) }
            }
        }
    }
}
