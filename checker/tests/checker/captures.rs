//! Each fixture, untouched, gets its verdict.

use serde_json::json;

use crate::support::{Capture, Report, says};

/// The errors' kinds and ranks.
fn errors(report: &Report) -> Vec<(&str, Option<u64>)> {
    report.errors().iter().map(|f| (f["kind"].as_str().unwrap(), f["rank"].as_u64())).collect()
}

#[test]
fn truthful_traces_pass_with_every_event_compared() {
    for (name, compared, warnings) in [
        // Five formats of 93 and 95 markers; OTF2 omits the two marks by design.
        ("rocprofv3-ring", 5 * 188 - 4, 0),
        // Three formats of 62 calls a rank. One unpaired end for each rank is a warning.
        ("rocprofsys-ring", 3 * 124, 2),
        ("uftrace-ring", 126, 0),
        ("nsys-ring", 314, 0),
        ("nsys-bcast", 207, 0),
        ("nsys-second-thread", 1948, 0),
        ("nsys-streams", 42, 0),
        ("rocprofv3-no-options", 14, 0),
        ("rocprofv3-twice", 14, 0),
        ("rocprofv3-per-rank", 28, 0),
    ] {
        let report = Capture::open(name).verify(".");
        report.passed(compared);
        assert_eq!(report.findings().len(), warnings, "{name}");
    }
}

#[test]
fn warnings_fail_only_when_strict() {
    assert_eq!(Capture::open("rocprofsys-ring").verify(". --strict").0["verdict"], "fail");
}

#[test]
fn eztrace_has_exact_counts_on_skewed_clocks() {
    let report = Capture::open("eztrace-ring").verify(".");
    assert_eq!(errors(&report), [("clock-skew", None)]);
    says(report.errors()[0], "44.0 ms");
    assert!(report.errors()[0]["known_defect"].as_str().unwrap().starts_with("eztrace 2.0"));
    assert_eq!(report.0["compared"], 122);
}

#[test]
fn eztrace_lacks_matched_probes() {
    let report = Capture::open("eztrace-probe").verify(".");
    assert_eq!(errors(&report), [("clock-skew", None), ("missing", Some(1)), ("missing", Some(1))]);
    let lost: Vec<_> =
        report.errors()[1..].iter().map(|f| json!([f["name"], f["count"]])).collect();
    assert_eq!(lost, [json!(["MPI_Mprobe", 5]), json!(["MPI_Mrecv", 5])]);
}

#[test]
fn concurrent_threads_lost_ranges_on_one_rank() {
    let report = Capture::open("rocprofv3-thread-burst").verify(".");
    assert_eq!(errors(&report), [("missing", Some(0))]);
    assert_eq!(report.errors()[0]["count"], 1445);
}

#[test]
fn a_small_buffer_cut_the_perfetto_traces_only() {
    let capture = Capture::open("rocprofv3-small-buffer");
    let report = capture.verify(".");
    assert_eq!(errors(&report), [("missing", Some(0)), ("missing", Some(1))]);
    assert_eq!(
        report.errors().iter().map(|f| &f["count"]).collect::<Vec<_>>(),
        [2013 - 876, 2015 - 876]
    );
    capture.verify(". --ignore perfetto").passed(2013 + 2015);
}

#[test]
fn ranks_that_shared_a_file_name_are_told_so() {
    let capture = Capture::open("rocprofv3-shared-name");
    for path in [".", "rank.0"] {
        let report = capture.verify(path);
        assert_eq!(errors(&report), [("no-trace", Some(0))]);
        says(
            report.errors()[0],
            "both ranks wrote one file, and rank 1's survived; put %rank% in the output path",
        );
    }
    capture.verify("rank.1").passed(95);
}

#[test]
fn odd_characters_broke_one_writer_each() {
    for (name, format) in [("rocprofv3-quote", "csv"), ("rocprofv3-semicolon", "rocpd")] {
        let capture = Capture::open(name);
        let report = capture.verify(".");
        assert_eq!(errors(&report), [("malformed", Some(0)), ("malformed", Some(1))]);
        assert!(report.errors().iter().all(|finding| finding["format"] == format));
        capture.verify(&format!(". --ignore {format}")).passed(10);
    }
}

#[test]
fn a_hot_journal_is_left_as_it_is() {
    let capture = Capture::open("rocprofv3-semicolon");
    let state = || {
        let files =
            walkdir::WalkDir::new(capture.path(".")).sort_by_file_name().into_iter().flatten();
        files.map(|file| (std::fs::read(file.path()).ok(), file.into_path())).collect::<Vec<_>>()
    };
    let before = state();
    capture.verify(".");
    capture.run("summary .");
    assert!(state() == before);
}

#[test]
fn a_killed_run_is_incomplete_and_has_no_surplus() {
    let report = Capture::open("rocprofv3-killed").verify(".");
    assert_eq!(
        errors(&report),
        [("incomplete", Some(0)), ("incomplete", Some(1)), ("no-trace", Some(1))]
    );
}

#[test]
fn a_profiler_that_wrote_nothing_does_not_pass() {
    let report = Capture::open("rocprofv3-bare").verify(".");
    assert_eq!(errors(&report), [("no-trace", Some(0)), ("no-trace", Some(1))]);
}

#[test]
fn summaries_need_no_ledger() {
    let of = |capture: &str, layer: &str| -> Vec<(String, u64)> {
        let rows = Capture::open(capture).summary(".").into_iter();
        rows.filter(|row| row.0 == layer).map(|row| (row.1, row.2)).collect()
    };
    let vmul = |element: &str| (format!("void vmul<{element}>(T1 *, T1 *, T1 *, int)"), 4);
    assert_eq!(of("nsys-kernels", "kernel"), [vmul("double"), vmul("float"), vmul("int")]);
    assert_eq!(of("nsys-kernels", "copy"), [("CUDA_MEMCPY_KIND_DTOH".into(), 3)]);
    let calls = of("nsys-kernels", "mpi");
    assert!(
        calls.contains(&("MPI_Allreduce".into(), 30)) && calls.contains(&("MPI_Send".into(), 5))
    );
    let regions = of("nsys-openmp", "openmp");
    assert!(
        regions.contains(&("Parallel Region".into(), 3))
            && regions.contains(&("Implicit Task".into(), 6))
    );
}
