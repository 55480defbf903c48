//! A fault that touches many names is one finding, and no loss passes in silence.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::*;

const NSYS: &str = "rank.0/out.sqlite";

#[test]
fn every_row_twice_or_one_gap_is_one_finding() {
    let twice = |c: &Capture| c.lines(CSV, |lines| lines.extend(lines[1..].to_vec()));
    Capture::open("rocprofv3-ring").damaged("extra-events", 93, twice);
    let gap = |c: &Capture| c.lines(CSV, |lines| drop(lines.drain(2..10)));
    Capture::open("rocprofv3-ring").damaged("gap", 8, gap);
}

#[test]
fn calls_that_all_have_no_duration() {
    let capture = Capture::open("nsys-ring");
    capture.damaged("no-duration", 63, |capture| {
        for table in ["P2P", "COLLECTIVES", "OTHER"] {
            capture.sql(NSYS, &format!("UPDATE MPI_{table}_EVENTS SET end = start"));
        }
    });
}

#[test]
fn an_argument_that_is_lost_is_wrong_and_those_never_recorded_are_named() {
    let first = "WHERE start = (SELECT min(start) FROM MPI_P2P_EVENTS)";
    let blank =
        |c: &Capture| c.sql(NSYS, &format!("UPDATE MPI_P2P_EVENTS SET size = NULL {first}"));
    first_example(
        &Capture::open("nsys-ring").damaged("wrong-value", 1, blank),
        json!({"field": "bytes", "actual": null}),
    );
    assert_eq!(Capture::open("uftrace-ring").verify(".").left_unchecked("not-in-trace"), 8);
    assert_eq!(Capture::open("nsys-ring").verify(".").left_unchecked("not-in-trace"), 0);
}

#[test]
fn a_format_that_only_other_ranks_have() {
    let capture = Capture::open("rocprofv3-ring");
    capture.remove(JSON);
    let report = capture.verify(".");
    assert!(matches!(report.findings(), [only] if only["severity"] == "warning"), "{:#}", report.0);
    has(
        &report.findings()[0],
        json!({"cause": "format-only-elsewhere", "rank": 0, "format": "rocprofv3-json"}),
    );

    let capture = Capture::open("rocprofsys-ring");
    capture.remove(PROTO);
    assert_eq!(capture.verify(".").causes(), ["format-only-elsewhere"]);
}

#[test]
fn a_clock_that_is_seconds_ahead_is_not_taken_for_another_run() {
    let capture = Capture::open("rocprofv3-ring");
    capture.replace(JSON, ":3446", ":3456");
    assert_eq!(capture.verify(".").causes(), ["other-clock"]);
    assert_eq!(capture.verify("--no-ledger .").findings()[0]["cause"], "formats-apart");
}

#[test]
fn damage_counts_with_a_ledger_as_it_does_without() {
    let capture = Capture::open("rocprofsys-ring");
    let merged = [capture.read(PROTO), capture.read("rank.1/perfetto-trace-1.proto")].concat();
    capture.write("merged.proto", &merged[..merged.len() - 3]);
    assert_eq!(capture.verify(".").causes(), ["cut-short"]);

    let row = "\"MARKER_CORE_RANGE_API\",\"other\",20204,20204,999,3446799999999,3446790000000";
    Capture::open("rocprofv3-ring")
        .damaged("ends-before-start", 1, |c| c.lines(CSV, |l| l.push(row.into())));
}

#[test]
fn an_archive_from_just_before_the_run_is_not_judged() {
    let capture = Capture::open("eztrace-ring");
    let start = SystemTime::UNIX_EPOCH + Duration::from_millis(1_700_000_000_500);
    let touch =
        |file: &str, time| File::open(capture.path(file)).unwrap().set_modified(time).unwrap();
    for ledger in [LEDGER, "rank.1/ledger.jsonl"] {
        capture.ledger(ledger, |lines| lines[0]["started_ms"] = 1_700_000_000_500_u64.into());
        touch(ledger, start + Duration::from_secs(1));
    }
    touch("witness_trace/eztrace_log.otf2", start - Duration::from_millis(200));
    assert_eq!(capture.verify(".").causes(), ["no-output"]);
}

#[test]
fn the_checkers_own_report_is_no_trace() {
    let capture = Capture::open("rocprofv3-ring");
    for _ in 0..2 {
        let report = capture.path("rank.0/verify_results.json");
        let mut verify = std::process::Command::new(env!("CARGO_BIN_EXE_checker"));
        verify
            .args(["verify", "--json"])
            .arg(capture.path("."))
            .stdout(File::create(report).unwrap());
        assert!(verify.status().unwrap().success());
        assert_eq!(capture.verify(".").0["verdict"], "pass");
    }
}
