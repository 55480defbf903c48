use tracewitness_trace::Format;

use super::*;
use crate::{Answer, Answers, Cause, Checked, Finding};

fn row(name: &str, count: Answer) -> Coverage {
    let mut answers = Answers::default();
    answers.add(Property::Count, count);
    answers.add(Property::Thread, Answer::Verified);
    answers.add(Property::Duration, Answer::Skipped(Reason::NoLowerBound));
    let (profiler, name) = ("p".into(), Some(name.into()));
    Coverage { profiler, format: Format::Csv, layer: Layer::Mpi, name, events: 1, answers }
}

/// The three lists of a profiler with these rows and findings.
fn lists(coverage: Vec<Coverage>, findings: Vec<Finding>) -> [String; 3] {
    let (file, profiler, format) = ("f".into(), "p".into(), Format::Csv);
    let checked = vec![Checked { rank: None, file, format, profiler, version: None, compared: 1 }];
    let evidence = Evidence { findings, coverage, checked, ..Evidence::default() };
    Trust::of_each(&evidence)[0].1.lists().map(|list| words::some_of(&list.items, 0, " | "))
}

fn of(cause: Cause, name: &str) -> Vec<Finding> {
    vec![Finding::new(cause, 1).about(Some(Layer::Mpi), Some(name))]
}

#[test]
fn the_absence_of_findings_earns_nothing() {
    assert_eq!(lists(vec![], vec![])[0], "");
    let [trusted, distrusted, untested] =
        lists(vec![row("A", Answer::Skipped(Reason::SelfEmitted))], vec![]);
    assert_eq!((&*trusted, &*distrusted), ("MPI: threads of A", ""));
    assert!(untested.ends_with("MPI: counts and durations"), "{untested}");
}

#[test]
fn a_call_that_is_never_recorded_spoils_itself_and_a_loss_its_layer() {
    let rows = || vec![row("A", Answer::Verified), row("B", Answer::Faulty)];
    let [trusted, distrusted, _] = lists(rows(), of(Cause::NeverRecorded, "B"));
    assert_eq!(trusted, "MPI: counts and threads of A");
    assert_eq!(distrusted, "B: 1 event missing, as none is ever recorded");
    let [trusted, distrusted, _] = lists(rows(), of(Cause::Lost, "B"));
    assert_eq!(trusted, "MPI: threads of A");
    assert_eq!(distrusted, "Counts of MPI: 1 event missing");
}

#[test]
fn a_fault_in_one_format_outweighs_a_verification_in_another() {
    for order in [[Answer::Faulty, Answer::Verified], [Answer::Verified, Answer::Faulty]] {
        let rows = order.map(|count| row("A", count));
        assert_eq!(lists(rows.into(), vec![])[0], "MPI: threads of A");
    }
}

#[test]
fn a_run_that_lacks_a_trace_earns_nothing_though_that_may_not_be_the_profilers_fault() {
    for (cause, is_blamed) in [(Cause::NoOutput { hint: None }, true), (Cause::NotProfiled, false)]
    {
        let [trusted, distrusted, untested] =
            lists(vec![row("A", Answer::Verified)], vec![Finding::new(cause, 1)]);
        assert_eq!(trusted, "");
        let says_it = [distrusted, untested].map(|list| list.contains("has no trace"));
        assert_eq!(says_it, [is_blamed, !is_blamed]);
    }
}

#[test]
fn an_absent_trace_spoils_its_own_case_and_a_loss_all_cases() {
    let (whole, blind) = (row("A", Answer::Verified), row("B", Answer::Faulty));
    let absent = Cause::LayerAbsent { layer: Layer::Mpi, hint: None };
    for (cause, trusted, distrusted) in [
        (absent, "counts and threads of A", "Always recording MPI: it did not in f08"),
        (Cause::Lost, "threads of A", "Counts of MPI: 1 event missing"),
    ] {
        let findings = of(cause, "B");
        let faults = fault::of_cases([("f08", &findings[0])]);
        let trust = Trust::new([("c", &whole), ("f08", &blind)], &faults, []);
        assert_eq!(trust.trusted[0].why, trusted);
        assert_eq!(trust.distrusted[0].to_string(), distrusted);
    }
}
