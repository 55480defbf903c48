//! Finding traces, telling runs apart, and profilers as data.

use std::process::Command;

use crate::support::*;

#[test]
fn one_rank_is_judged_alone_wherever_its_trace_lies() {
    Capture::open("rocprofv3-ring").verify("rank.0/").passed(5 * 93 - 2);
    Capture::open("rocprofv3-no-options").verify("rank.0/").passed(7);
    let report = Capture::open("eztrace-ring").verify("rank.1");
    report.passed(61);
    assert_eq!(report.left_unchecked("skew-needs-all-ranks"), 1);
}

#[test]
fn the_header_leads_to_a_trace_that_is_far_away() {
    let capture = Capture::open("rocprofv3-no-options");
    capture.rename("vm", "../a/b/c/d");
    assert_eq!(capture.verify("rank.0").causes(), ["no-output"]);
    capture.replace(LEDGER, "\"../vm\"", "\"../../a/b/c/d\"");
    capture.verify("rank.0").passed(7);
}

#[test]
fn single_files_can_be_named() {
    let capture = Capture::open("rocprofv3-per-rank");
    capture.verify(JSON).passed(7);
    capture.verify(LEDGER).passed(14);
}

#[test]
fn files_are_found_by_content() {
    let capture = Capture::open("rocprofv3-ring");
    for (file, name) in
        [(LEDGER, "a"), (JSON, "b.txt"), (ROCPD, "c/d"), (CSV, "e.dat"), (PFTRACE, "f.bin")]
    {
        capture.rename(file, &format!("rank.0/{name}"));
    }
    capture.write("rank.0/notes.json", r#"{"title": "ledger", "traces": []}"#);
    capture.verify(".").passed(936);
}

#[test]
fn an_earlier_runs_output_is_listed_and_never_stands_in() {
    let report = Capture::open("rocprofv3-twice").verify(".");
    assert_eq!(report.left_unchecked("other-run"), 2);

    let capture = Capture::open("rocprofv3-ring");
    let earlier = Capture::open("rocprofv3-quote");
    capture.write("rank.0/old_results.json", earlier.read(JSON));
    capture.write("rank.0/old_marker_api_trace.csv", earlier.read(CSV));
    capture.verify(".").passed(936);

    let capture = Capture::open("rocprofv3-bare");
    capture.write(JSON, earlier.read(JSON));
    assert_eq!(capture.verify("rank.0").causes(), ["stale-output"]);
}

#[test]
fn a_reused_pid_is_told_apart_by_time() {
    let capture = Capture::open("rocprofv3-ring");
    let other = Capture::open("rocprofv3-small-buffer");
    capture.write("rank.0/old_marker_api_trace.csv", other.text(CSV).replace("20642,", "20204,"));
    capture.write(
        "rank.0/old_results.json",
        Capture::open("rocprofv3-quote").text(JSON).replace("20463", "20204"),
    );
    capture.verify(".").passed(936);
}

#[test]
fn ranks_left_by_a_larger_run_are_no_fault() {
    let capture = Capture::open("uftrace-ring");
    let old = capture
        .text(LEDGER)
        .replace("\"rank\":0,\"size\":2", "\"rank\":2,\"size\":3")
        .replace("20709", "11");
    capture.write("rank.2/ledger.jsonl", old.replace("\"run\":\"1337655297\"", "\"run\":\"old\""));
    let file = std::fs::File::open(capture.path("rank.2/ledger.jsonl")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let report = capture.verify(".");
    report.passed(126);
    assert_eq!(report.left_unchecked("earlier-run"), 1);
}

#[test]
fn ranks_of_two_runs_never_make_one() {
    let capture = Capture::open("uftrace-ring");
    capture
        .damaged("ledger-absent", 0, |c| c.replace("rank.1/ledger.jsonl", "1337655297", "another"));

    // Without ids, ranks that never lived at the same time give it away.
    let capture = Capture::open("uftrace-ring");
    (0..2).for_each(|rank| capture.replace(&format!("rank.{rank}/ledger.jsonl"), "1337655297", ""));
    let finding = capture
        .damaged("ledger-stale", 0, |c| c.retime("rank.1/ledger.jsonl", |t| t + 60_000_000_000));
    assert_eq!(finding["rank"], 0);
}

#[test]
fn several_runs_in_one_tree_are_each_judged() {
    let capture = Capture::open("uftrace-ring");
    for (run, file) in ["a", "b"]
        .into_iter()
        .flat_map(|run| ["ledger.jsonl", "trace.json"].map(|file| (run, file)))
    {
        (0..2).for_each(|rank| {
            capture.write(
                &format!("runs/{run}/rank.{rank}/{file}"),
                capture.read(&format!("rank.{rank}/{file}")),
            )
        });
    }
    capture.verify("runs").passed(252);
    capture.damaged_with("runs", "ledger-absent", 0, |c| c.remove("runs/b/rank.1"));
}

#[test]
fn a_child_needs_a_trace_of_its_own() {
    let capture = Capture::open("uftrace-ring");
    let finding = capture.damaged("no-output", 63, |c| {
        c.write("rank.0/ledger.99.jsonl", c.text(LEDGER).replace("20709", "99"))
    });
    assert_eq!(finding["child"], 99);
    capture.write("rank.0/child.json", capture.text(CHROME).replace("20709", "99"));
    capture.verify(".").passed(126 + 63);
}

#[test]
fn two_archives_with_equal_claims_are_no_guess() {
    let capture = Capture::open("eztrace-ring");
    assert!(
        Command::new("cp")
            .args(["-r", "witness_trace", "other"])
            .current_dir(capture.path("."))
            .status()
            .unwrap()
            .success()
    );
    let output = capture.run("verify .");
    assert!(output.code == 2 && output.err.contains("may be rank 0's"), "{}", output.err);
    assert_eq!(capture.verify("rank.0 rank.1 other/eztrace_log.otf2").causes(), ["ranks-offset"]);
}

#[test]
fn a_merged_trace_is_not_counted_beside_its_parts() {
    const OTHER: &str = "rank.1/perfetto-trace-1.proto";
    let capture = Capture::open("rocprofsys-ring");
    let apart = capture.summary(". --ignore timemory");
    capture.write("merged.proto", [capture.read(PROTO), capture.read(OTHER)].concat());
    for remove in [None, Some(PROTO), Some(OTHER)] {
        remove.into_iter().for_each(|file| capture.remove(file));
        capture.verify(". --ignore timemory").passed(124);
        assert_eq!(capture.summary(". --ignore timemory"), apart);
    }
}

#[test]
fn no_verdict_is_exit_code_2() {
    let capture = Capture::open("uftrace-ring");
    let refused = |args: &str, reason: &str| {
        let output = capture.run(args);
        assert!(output.code == 2 && output.err.contains(reason), "{args}: {}", output.err);
    };
    refused("verify nowhere", "nowhere: No such file");
    refused("verify . --ignore xml", "unknown format");
    refused("verify . --profiler gprof", "unknown profiler");
    capture.write("rank.1/uftrace.data/info", b"Ftrace!\0");
    capture.verify(".").passed(126);
    capture.remove("rank.1/trace.json");
    refused("verify .", "uftrace dump");
    capture.replace(LEDGER, "\"ledger\":1", "\"ledger\":2");
    refused("verify rank.0", "format version 2");
    capture.remove(LEDGER);
    refused("verify rank.0", "--no-ledger");
}

#[test]
fn without_libotf2_the_other_formats_are_still_read() {
    let capture = Capture::open("rocprofv3-ring");
    let run = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_checker"));
        command
            .args(args)
            .arg(capture.path("."))
            .env("TRACEWITNESS_LIBOTF2", "/nonexistent")
            .output()
            .unwrap()
    };
    let refused = run(&["verify"]);
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("--ignore otf2"));
    assert_eq!(run(&["verify", "--ignore", "otf2"]).status.code(), Some(0));
}

#[test]
fn a_new_profiler_takes_only_a_data_file() {
    let capture = Capture::open("uftrace-ring");
    capture.replace(CHROME, "uftrace v0.13", "acme 1");
    capture.replace(CHROME, "\"MPI_", "\"acme:");
    capture.lines(CHROME, |lines| {
        lines.retain(|line| !line.contains("acme:Barrier"));
        let send = nth(lines, 1, "acme:Send");
        lines.splice(send..send, lines[send..send + 2].to_vec());
    });
    let data = r#"
        profiler = 1
        name = "acme"
        clock = "offset"
        formats.chrome = { layers = ["mpi"], signs = ["creator:acme*"] }
        classify = [{ layer = "mpi", names = ["acme:*"] }]
        alias = [{ layer = "mpi", trace = "acme:*", ledger = "MPI_*" }]
        unrecorded = [{ layer = "mpi", names = ["MPI_Barrier"] }]
        self_emitted = [{ layer = "mpi", names = ["MPI_Send"] }]
    "#;
    assert_eq!(capture.verify("rank.0").causes(), ["layer-absent"]);
    capture.write("data/acme.toml", data);
    capture.verify("rank.0 --profiler-data data").passed(62);
    capture.verify("rank.0 --profiler data/acme.toml").passed(62);

    capture.replace("data/acme.toml", "clock =", "clok =");
    let output = capture.run("verify rank.0 --profiler data/acme.toml");
    assert!(
        output.code == 2 && output.err.contains("line 4") && output.err.contains("clok"),
        "{}",
        output.err
    );
}
