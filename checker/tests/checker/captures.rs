//! Each fixture, untouched, gets its verdict.

use serde_json::json;

use crate::support::{Capture, Report, has};

/// The errors' causes and ranks.
fn errors(report: &Report) -> Vec<(&str, Option<u64>)> {
    report.errors().iter().map(|f| (f["cause"].as_str().unwrap(), f["rank"].as_u64())).collect()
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
    assert_eq!(errors(&report), [("ranks-offset", None)]);
    assert_eq!(report.errors()[0]["values"]["gap_ns"].as_i64().unwrap() / 100_000, 439);
    assert_eq!(report.errors()[0]["defect"], "eztrace/clock-skew");
    assert_eq!(report.0["compared"], 122);
}

#[test]
fn eztrace_lacks_matched_probes() {
    let report = Capture::open("eztrace-probe").verify(".");
    assert_eq!(
        errors(&report),
        [("ranks-offset", None), ("never-recorded", Some(1)), ("never-recorded", Some(1))]
    );
    let lost: Vec<_> =
        report.errors()[1..].iter().map(|f| json!([f["name"], f["count"]])).collect();
    assert_eq!(lost, [json!(["MPI_Mprobe", 5]), json!(["MPI_Mrecv", 5])]);
}

#[test]
fn concurrent_threads_lost_ranges_on_one_rank() {
    let report = Capture::open("rocprofv3-thread-burst").verify(".");
    assert_eq!(errors(&report), [("lost", Some(0))]);
    has(
        report.errors()[0],
        json!({"count": 1445, "threads": 4, "defect": "rocprofv3/concurrent-ranges"}),
    );
}

#[test]
fn a_small_buffer_cut_the_perfetto_traces_only() {
    let capture = Capture::open("rocprofv3-small-buffer");
    let report = capture.verify(".");
    assert_eq!(errors(&report), [("buffer-full", Some(0)), ("buffer-full", Some(1))]);
    assert_eq!(report.errors()[0]["defect"], "rocprofv3/perfetto-buffer");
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
        assert_eq!(errors(&report), [("overwritten", Some(0))]);
        assert_eq!(report.errors()[0]["values"]["survivor"], 1);
    }
    capture.verify("rank.1").passed(95);
}

#[test]
fn odd_characters_broke_one_writer_each() {
    for (name, format, cause, defect) in [
        ("rocprofv3-quote", "csv", "unescaped-name", "rocprofv3/csv-quote"),
        ("rocprofv3-semicolon", "rocpd", "hot-journal", "rocprofv3/rocpd-abort"),
    ] {
        let capture = Capture::open(name);
        let report = capture.verify(".");
        assert_eq!(errors(&report), [(cause, Some(0)), (cause, Some(1))]);
        assert!(
            report
                .errors()
                .iter()
                .all(|finding| finding["format"] == format && finding["defect"] == defect)
        );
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
        [("unfinished", Some(0)), ("unfinished", Some(1)), ("no-output-unfinished", Some(1))]
    );
}

#[test]
fn a_profiler_that_wrote_nothing_does_not_pass() {
    let report = Capture::open("rocprofv3-bare").verify(".");
    assert_eq!(errors(&report), [("no-output", Some(0)), ("no-output", Some(1))]);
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
