//! A property counts as verified only if a wrong value would have failed.

use serde_json::json;

use crate::support::*;

const NSYS: &str = "rank.0/out.sqlite";
const SEND: (&str, &str) = ("mpi", "MPI_Send");

#[test]
fn each_property_is_verified_or_skipped_with_its_reason() {
    let report = Capture::open("nsys-ring").verify(".");
    for property in ["count", "thread", "time", "nesting", "peer", "tag", "comm", "bytes"] {
        assert_eq!(report.answer("nsys", SEND, property), Some("verified"), "{property}");
    }
    assert_eq!(report.answer("nsys", SEND, "duration"), Some("no-lower-bound"));
    assert_eq!(report.answer("nsys", SEND, "root"), None);
    assert_eq!(report.answer("nsys", ("marker", "sleep"), "duration"), Some("verified"));

    let report = Capture::open("rocprofsys-ring").verify(".");
    assert_eq!(report.answer("perfetto", SEND, "bytes"), Some("not-in-trace"));
    assert_eq!(report.answer("timemory-text", SEND, "count"), Some("verified"));
    assert_eq!(report.answer("timemory-text", SEND, "time"), Some("counts-only"));
    assert_eq!(report.answer("perfetto", ("mpi", "MPI_Finalize"), "count"), Some("unrecorded"));
}

#[test]
fn sends_that_all_last_a_nanosecond_pass_with_their_durations_not_verified() {
    let capture = Capture::open("nsys-ring");
    capture.sql(NSYS, "UPDATE MPI_P2P_EVENTS SET end = start + 1 WHERE textId IN (SELECT id FROM StringIds WHERE value = 'MPI_Send')");
    assert_eq!(capture.verify(".").answer("nsys", SEND, "duration"), Some("no-lower-bound"));
    let out = capture.run("verify .").out;
    assert!(
        out.lines()
            .any(|line| line.starts_with("mpi: ") && line.ends_with("not verified: duration")),
        "{out}"
    );
}

#[test]
fn a_fault_or_a_gap_on_one_rank_shows_in_the_sum() {
    let capture = Capture::open("nsys-bcast");
    capture.sql("rank.1/out.sqlite", "UPDATE MPI_COLLECTIVES_EVENTS SET rootRank = NULL");
    capture.sql(
        "rank.2/out.sqlite",
        "UPDATE MPI_COLLECTIVES_EVENTS SET recvSize = 7 WHERE recvSize > 0",
    );
    let (report, bcast) = (capture.verify("."), ("mpi", "MPI_Bcast"));
    let answers = ["root", "bytes", "count"].map(|property| report.answer("nsys", bcast, property));
    assert_eq!(answers, ["not-in-trace", "faulty", "verified"].map(Some));
    let rows = report.0["coverage"].as_array().unwrap();
    has(
        rows.iter().find(|row| row["layer"] == "mpi" && row["name"] == "MPI_Bcast").unwrap(),
        json!({"profiler": "nsys", "events": 6}),
    );
}

#[test]
fn every_size_that_the_trace_has_is_compared() {
    for (name, change) in
        [("nsys-bcast", "size = 7 WHERE size > 0"), ("nsys-allreduce", "recvSize = 7")]
    {
        let capture = Capture::open(name);
        capture.sql(NSYS, &format!("UPDATE MPI_COLLECTIVES_EVENTS SET {change}"));
        assert_eq!(capture.verify(".").causes(), ["wrong-value"], "{name}");
    }
}

#[test]
fn a_version_without_arguments_passes_with_the_gap() {
    let report = Capture::open("nsys2023-no-arguments").verify(".");
    assert!(report.0["verdict"] == "pass" && report.left_unchecked("not-in-trace") > 0);
}

#[test]
fn ledger_lines_of_a_later_release_are_listed() {
    let capture = Capture::open("uftrace-ring");
    capture.ledger(LEDGER, |lines| {
        lines.insert(3, json!({"layer": "io", "name": "read", "t0": 1, "t1": 2}))
    });
    let report = capture.verify(".");
    report.passed(126);
    assert_eq!(report.left_unchecked("unknown-ledger-lines"), 1);
}

#[test]
fn very_many_names_share_a_row() {
    let capture = Capture::open("uftrace-ring");
    let range =
        |i| json!({"layer": "marker", "name": format!("step {i}"), "tid": 1, "t0": 1, "t1": 2});
    capture.ledger(LEDGER, |lines| drop(lines.splice(1..1, (0..600).map(range))));
    let report = capture.verify("rank.0");
    let markers: Vec<_> = report.0["coverage"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["layer"] == "marker")
        .collect();
    assert_eq!(markers.len(), 501);
    has(markers[0], json!({"name": null, "events": 100}));
}
