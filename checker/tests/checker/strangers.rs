//! Files that are no traces, ranks that left nothing, and outputs that are not what they claim.

use serde_json::json;

use crate::support::*;

#[test]
fn rocprofv3s_settings_file_is_no_trace() {
    let capture = Capture::open("rocprofv3-per-rank");
    let settings = r#"{"rocprofiler-sdk-tool":[{"metadata":{"pid":1}}]}"#;
    capture.write("rank.0/out_config.json", settings);
    capture.verify(". --strict").passed(28);
}

#[test]
fn a_file_that_is_no_trace_fails_no_run_whatever_its_name() {
    let report = Capture::open("rocprofv3-per-rank").run("verify --json .").out;
    for (file, content) in [
        ("rank.0/._out_results.json", "\0\x05\x16\x07\0\x02\0\0Mac OS X"),
        ("rank.0/bench_results.json", r#"{"gflops":1}"#),
        ("rank.0/power_trace.csv", "t,watts\n1,2\n"),
        ("rank.0/stacktrace.json", "[1]"),
        ("rank.0/notes.pftrace", ""),
        ("rank.0/verify_results.json", &report.replace('{', "{\n ")),
        ("rank.0/build.json", r#"{"traceEvents":[{"ph":"X","name":"cc","ts":1,"dur":2}]}"#),
    ] {
        let capture = Capture::open("rocprofv3-per-rank");
        capture.write(file, content);
        std::os::unix::fs::symlink("self", capture.path("self")).unwrap();
        let report = capture.verify(". --strict");
        report.passed(28);
        assert_eq!(
            report.left_unchecked("not-a-trace") + report.left_unchecked("owner-unknown"),
            1,
            "{file}"
        );
        assert_eq!(capture.verify("--no-ledger .").errors().len(), 0, "{file}");
    }
}

#[test]
fn a_garbled_file_of_the_profilers_own_still_fails() {
    for (name, file) in
        [("rocprofv3-ring", JSON), ("rocprofsys-ring", PROTO), ("uftrace-ring", CHROME)]
    {
        let capture = Capture::open(name);
        capture.remove("rank.1");
        capture.write(file, r#"{"gflops":1}"#);
        for args in ["rank.0", "--no-ledger rank.0"] {
            assert_eq!(capture.verify(args).causes(), ["wrong-format"], "{name} {args}");
        }
    }
}

#[test]
fn several_ranks_given_one_by_one_stand_for_the_run() {
    let capture = Capture::open("nsys-bcast");
    let some = capture.verify("rank.0 rank.1");
    assert!(some.0["verdict"] == "pass" && some.left_unchecked("other-ranks") == 1);
    capture.remove("rank.2/ledger.jsonl");
    assert_eq!(capture.verify("rank.0 rank.1 rank.2").causes(), ["ledger-absent"]);
    capture.remove("rank.2");
    assert_eq!(capture.verify("rank.0 rank.1").causes(), ["ledger-absent"]);
    assert_eq!(capture.verify("rank.0").0["verdict"], "pass");
    capture.remove("rank.1/ledger.jsonl");
    assert_eq!(capture.verify("rank.0 rank.1").causes(), ["ledger-absent"]);
}

#[test]
fn an_earlier_runs_profile_does_not_pass_beside_its_stale_trace() {
    let capture = Capture::open("rocprofsys-ring");
    for ledger in [LEDGER, "rank.1/ledger.jsonl"] {
        capture.ledger(ledger, |lines| add(&mut lines[0]["pid"], 500));
        capture.retime(ledger, |time| time + 600_000_000_000);
    }
    assert_eq!(capture.verify(".").causes(), ["stale-output"]);
    assert_eq!(Capture::open("eztrace-ring").verify(".").left_unchecked("owner-presumed"), 2);
}

#[test]
fn a_file_that_gives_its_process_another_rank_or_has_it_twice() {
    let finding = Capture::open("nsys-bcast")
        .damaged("wrong-rank", 0, |c| c.sql("rank.1/out.sqlite", "UPDATE MPI_RANKS SET rank = 0"));
    has(&finding, json!({"rank": 1, "values": {"actual": 0}}));
    Capture::open("rocprofv3-ring").damaged("process-twice", 93, |c| {
        c.json(JSON, |root| {
            let processes = root["rocprofiler-sdk-tool"].as_array_mut().unwrap();
            processes.push(processes[0].clone());
        });
    });
}

#[test]
fn a_profiler_that_can_have_written_none_of_the_traces_is_refused() {
    assert_eq!(Capture::open("uftrace-ring").run("verify . --profiler nsys").code, 2);
}
