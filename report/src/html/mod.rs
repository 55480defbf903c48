//! Reports as HTML that needs no network and no script. maud escapes all text.

mod coverage;
mod faults;
mod picture;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use self::coverage::coverage;
pub use self::faults::faults;
use crate::report::{Checked, Report, Verdict};
use crate::trust::Trust;
use crate::{fault, safe, text, words};

/// The bytes that a page gives to faults, and to tables of names. All else on it is bounded by
/// count, so that it stays under a megabyte however large the run.
pub const ROOM_FOR_FAULTS: usize = 300_000;
/// See [`ROOM_FOR_FAULTS`].
pub const ROOM_FOR_NAMES: usize = 200_000;
/// A line from a trace, a log or a command is cut to this.
const LINE_CHARACTERS: usize = 1000;
const LINES_SHOWN: usize = 40;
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
    let items = scope.concat().into_iter().map(|text| html! { li { (line(&text)) } });
    let (scope, more) = fitting(items, ROOM_FOR_NAMES);
    let writer = |own: &Checked| words::exact_version(&own.profiler, own.version.as_deref());
    let writers: BTreeSet<String> = evidence.checked.iter().map(writer).collect();
    let writers = Some(words::list(&Vec::from_iter(writers))).filter(|text| !text.is_empty());
    let found = fault::of(&evidence.findings);
    html! {
        p.verdict.(class) { (line(&text::verdict(report))) }
        @if let Some(doubt) = &evidence.no_verdict { p { (line(&doubt.reason.to_string())) } }
        @for (profiler, lists) in &Trust::of_each(evidence) { (trust(profiler, lists)) }
        (facts(&[
            ("Date", evidence.origin.started_ms.and_then(words::date)),
            ("Machine", evidence.origin.machine()),
            ("MPI", evidence.origin.mpi()),
            ("Profiler", writers),
            ("Tracewitness", Some(env!("CARGO_PKG_VERSION").into())),
        ]))
        @if !evidence.coverage.is_empty() {
            h2 { "Coverage" }
            (coverage(&Vec::from_iter(&evidence.coverage), ROOM_FOR_NAMES))
        }
        @if !found.is_empty() {
            h2 { "Faults, the worst first" }
            (faults(&found, ROOM_FOR_FAULTS, |_| None))
        }
        h2 { "To reproduce" }
        (block(&commands.join("\n")))
        h2 { "What was checked" }
        ul { (scope) @if more > 0 { li { "and " (more) " more" } } }
    }
}

/// A line that is safe to show, and not endless.
pub fn line(text: &str) -> String {
    safe::line(&words::cut(text, LINE_CHARACTERS))
}

/// Commands or a log. Of many lines, those in the middle are left out.
pub fn block(text: &str) -> Markup {
    let mut lines: Vec<_> = text.lines().map(|line| words::cut(line, LINE_CHARACTERS)).collect();
    if lines.len() > 2 * LINES_SHOWN {
        let middle = LINES_SHOWN..lines.len() - LINES_SHOWN;
        lines.splice(middle.clone(), [format!("… {} more lines", middle.len()).into()]);
    }
    html! { pre { (safe::lines(&lines.join("\n"))) } }
}

/// The first parts, as many as fit into some bytes, and the number of those that do not.
pub fn fitting(mut parts: impl ExactSizeIterator<Item = Markup>, room: usize) -> (Markup, usize) {
    let mut all = String::new();
    while let Some(PreEscaped(part)) = parts.next() {
        if all.len() + part.len() > room {
            return (PreEscaped(all), parts.len() + 1);
        }
        all += &part;
    }
    (PreEscaped(all), 0)
}

/// A profiler's three lists.
pub fn trust(profiler: &str, trust: &Trust) -> Markup {
    html! {
        h2 { (line(profiler)) }
        div.lists {
            @for (list, class) in trust.lists().into_iter().zip(["yes", "no", "open"]) {
                section.(class) {
                    h3 { (list.title) }
                    @if list.items.is_empty() { p.none { (list.if_empty) } }
                    ul {
                        @for item in &list.items {
                            li { b { (line(&item.what)) } @if !item.why.is_empty() { ": " (line(&item.why)) } }
                        }
                    }
                }
            }
        }
    }
}

/// What the report holds for: the date, the machine and the versions.
pub fn facts(facts: &[(&str, Option<String>)]) -> Markup {
    html! {
        h2 { "Conditions" }
        dl {
            @for (title, value) in facts {
                dt { (line(title)) }
                @match value {
                    Some(text) => dd { (line(text)) },
                    None => dd.none { "not recorded" },
                }
            }
        }
    }
}
