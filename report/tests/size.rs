//! The page and the terminal's text of a whole machine's run.

use tracewitness_ledger::Layer;
use tracewitness_report::timeline::{Bar, Mark, Timeline};
use tracewitness_report::{
    Answer, Answers, Cause, Checked, Coverage, Evidence, Finding, NotChecked, Property, Reason,
    Report, html, text,
};
use tracewitness_trace::Format;

const RANKS: u32 = 100_000;

#[test]
fn neither_grows_with_ranks_names_or_causes() {
    let mut evidence = Evidence::default();
    let mut timeline = Timeline::of_absence(1, 1000);
    timeline.rows[1].bars =
        (0..100).map(|at| Bar::new("call", (at, at + 1), Mark::Wrong)).collect();
    for rank in 0..RANKS {
        let (file, name) = (format!("rank.{rank}/trace.json"), format!("range {}", rank % 5000));
        // Each other name is a fault of its own.
        let cause =
            if rank % 2 == 0 { Cause::Lost } else { Cause::Misnamed { actual: name.clone() } };
        let finding = Finding::new(cause, 1).about(Some(Layer::Marker), Some(&name));
        let timeline = (rank < 500).then(|| timeline.clone().into());
        evidence.findings.push(Finding { timeline, ..finding.at(Some(rank), file.as_ref()) });
        let stopped = Reason::LedgerStopped { after_ns: rank.into(), why: "it is full".into() };
        evidence.not_checked.push(NotChecked::new(stopped).at(Some(rank), file.as_ref()));
        let (profiler, format, layer) = (String::from("p"), Format::Chrome, Layer::Marker);
        if rank < 5000 {
            let mut answers = Answers::default();
            answers.add(Property::Thread, Answer::Verified);
            let (profiler, name) = (profiler.clone(), Some(name));
            evidence.coverage.push(Coverage { profiler, format, layer, name, events: 1, answers });
        }
        let rank = Some(rank);
        evidence.checked.push(Checked { rank, file, format, profiler, version: None, compared: 1 });
    }
    let report = Report::new(evidence, false);
    let page = html::report(&report, &[]).into_string();
    assert!(page.len() < 600_000 && page.contains("<svg"), "{}", page.len());
    assert!(page.contains("ranks 0, 2, 4, 6, and 49996 more"));
    let lines = text::lines(&report, false);
    assert!(lines.len() < 150 && lines.iter().all(|line| line.len() < 300), "{lines:#?}");
}
