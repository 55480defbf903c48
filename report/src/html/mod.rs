//! Reports as HTML that needs no network and no script. maud escapes all text.

mod picture;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use strum::VariantArray;
use tracewitness_trace::collections::IndexMap;

use crate::coverage::{Coverage, Standing, standing};
use crate::finding::Finding;
use crate::property::Property;
use crate::report::{Report, Verdict};
use crate::{safe, text};

/// Further findings of one kind are only counted.
const FINDINGS_SHOWN: usize = 8;
/// Should an escape ever be missed, a browser still runs nothing and fetches nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const TITLE: &str = "Tracewitness report";

/// Writes a whole page around `body`. It replaces no file but a page: in
/// `--html rank.0/trace.json` the page's name was forgotten, and the trace must survive.
pub fn write(path: &Path, body: &Markup) -> io::Result<()> {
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
            body { h1 { (TITLE) } (body) }
        }
    };
    std::fs::write(path, page.into_string())
}

/// The body of one verification's page. `commands` are those that reproduce it.
pub fn report(report: &Report, commands: &[String]) -> Markup {
    let evidence = &report.evidence;
    let class = match report.verdict {
        Verdict::Pass => "pass",
        Verdict::Fail => "fail",
        Verdict::Unverified => "skip",
    };
    let scope =
        [text::checked(&evidence.checked, false), text::not_checked(&evidence.not_checked, false)];
    html! {
        p.verdict.(class) { (text::verdict(report)) }
        @if let Some(doubt) = &evidence.no_verdict { p { (safe::line(&doubt.reason.to_string())) } }
        (coverage(&evidence.coverage))
        @if !evidence.findings.is_empty() {
            h2 { "Findings" }
            (findings(&evidence.findings))
        }
        h2 { "To reproduce" }
        pre { @for command in commands { (safe::line(command)) "\n" } }
        h2 { "What was checked" }
        ul { @for line in scope.concat() { li { (safe::line(&line)) } } }
    }
}

/// A table of each format and layer against each property.
pub fn coverage(rows: &[Coverage]) -> Markup {
    let mut groups: IndexMap<_, Vec<&Coverage>> = IndexMap::default();
    rows.iter().for_each(|r| groups.entry((&r.profiler, r.format, r.layer)).or_default().push(r));
    let is_used = |&&property: &&Property| standing(rows, property).is_some();
    let properties: Vec<Property> = Property::VARIANTS.iter().filter(is_used).copied().collect();
    html! {
        @if !rows.is_empty() {
            table.scorecard {
                caption { "What was verified" }
                tr { th { "Output" } th { "Events" } @for property in &properties { th { (property) } } }
                @for (&(profiler, format, layer), rows) in &groups {
                    tr {
                        th { (safe::line(profiler)) ", " (format) ": " (layer) }
                        td { (rows.iter().map(|row| row.events).sum::<u64>()) }
                        @for &property in &properties { (cell(standing(rows.iter().copied(), property))) }
                    }
                }
            }
        }
    }
}

/// One cell of a scorecard. It is empty where the events have no such property.
pub fn cell(standing: Option<Standing>) -> Markup {
    match standing {
        Some(Standing::Faulty) => html! { td.fail { "faulty" } },
        Some(Standing::Verified) => html! { td.pass title="verified" { "✓" } },
        Some(Standing::Partly) => html! { td.skip title="verified for some names" { "partly" } },
        Some(Standing::NotTested) => html! { td.skip { "not tested" } },
        None => html! { td {} },
    }
}

/// A card for each finding, grouped by kind.
pub fn findings(findings: &[Finding]) -> Markup {
    html! {
        @for ((_, kind), group) in &text::grouped(findings) {
            @for finding in group.iter().take(FINDINGS_SHOWN) { (card(finding)) }
            @if group.len() > FINDINGS_SHOWN {
                p { "And " (group.len() - FINDINGS_SHOWN) " more of the kind " (kind) ", which the JSON report lists." }
            }
        }
    }
}

fn card(finding: &Finding) -> Markup {
    html! {
        section.finding {
            p {
                span.tag.(if finding.is_error() { "fail" } else { "warn" }) { (finding.kind()) }
                " " (safe::line(&finding.message()))
            }
            @if let Some(timeline) = &finding.timeline { (picture::of(timeline)) }
            dl {
                @if let Some(file) = &finding.file { dt { "In" } dd { code { (safe::line(file)) } } }
                @if let Some(defect) = &finding.defect { dt { "Known defect" } dd { (safe::line(&defect.text)) } }
                dt { "Next" } dd { (safe::line(finding.cause.advice())) }
            }
        }
    }
}
