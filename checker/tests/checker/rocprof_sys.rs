//! Real runs of the project's cases under rocprof-sys 1.2.0, with and without the version given.

use serde_json::json;

use crate::support::*;

const VERSION: &str = ". --profiler-version 1.2.0";
const MERGED: &str = "merged.proto";

fn open(name: &str) -> Capture {
    Capture::open(&format!("rocprofsys-{name}"))
}

#[test]
fn truthful_runs_pass_and_every_warning_is_a_listed_defect() {
    for (name, compared) in [
        ("mpi-send-recv", 78),
        ("mpi-collectives", 36),
        ("mpi-example-flat", 500),
        ("merged-perfetto", 300),
        ("rewrite-flat", 500),
        ("planted-good", 15),
        // Sampled frames in trip_count are no calls.
        ("trip-count-samples-only", 300),
        ("trip-count-mixed", 300),
        ("dash-row", 300),
        // The database of this version has no calls of the host.
        ("rocpd-no-host-calls", 78),
        // Perfetto and three profiles in two forms, each with every region, task and barrier.
        ("ompt-cg", 7 * 3065),
        ("fortran-host", 7 * 3),
        ("runtime-fortran-host", 7 * 3),
        ("hybrid", 43_176),
        // The profiler aborted after it had written, and the workload's calls are all there.
        ("rewrite-open-regions", 78),
    ] {
        let capture = open(name);
        for args in [".", VERSION] {
            let report = capture.verify(args);
            report.passed(compared);
            assert!(
                report.findings().iter().all(|finding| finding["defect"].is_string()),
                "{name}"
            );
            assert_eq!(report.left_unchecked("version-unknown"), usize::from(args == "."));
        }
    }
}

#[test]
fn real_faults_get_their_cause_and_their_defect() {
    for (name, causes, defect) in [
        ("buffer-full", &["buffer-full"][..], json!("rocprof-sys/perfetto-buffer")),
        ("fortran-mpi-unseen", &["never-recorded"], json!("rocprof-sys/fortran-mpi")),
        ("planted-leaf-lost", &["samples-elsewhere"], json!("rocprof-sys/innermost-frame")),
        ("wrong-rank-name", &["wrong-rank"], json!("rocprof-sys/rank-from-last-communicator")),
        // One of rank 1's files is rank 0's, which sends nothing.
        (
            "wrong-rank-overwrite",
            // The profile that has rank 1's number holds rank 0's times.
            &["never-recorded", "no-output-by-its-number", "wrong-total"],
            json!("rocprof-sys/rank-from-last-communicator"),
        ),
    ] {
        let report = open(name).verify(VERSION);
        assert_eq!(
            (report.causes(), &report.errors()[0]["defect"]),
            (causes.to_vec(), &defect),
            "{name}"
        );
    }
    assert_eq!(open("wrong-rank-name").verify(VERSION).errors().len(), 1);
    assert_eq!(open("ompt-tasks-crash").verify(VERSION).causes(), ["unfinished"]);
    assert_eq!(open("rewrite-lu-wrong-result").verify(VERSION).causes(), ["wrong-result"]);
}

#[test]
fn what_a_version_cannot_record_is_no_fault_of_it_but_of_a_later_one() {
    let (shmem, database) = (open("shmem-unsupported"), open("rocpd-no-host-calls"));
    assert_eq!(shmem.verify(VERSION).0["no_verdict"]["cause"], "nothing-compared");
    assert_eq!(shmem.verify(". --profiler-version 1.5").causes(), ["never-recorded"]);
    let later = database.verify(". --profiler-version 1.2.1");
    assert_eq!(
        (later.causes(), later.left_unchecked("version-untried")),
        (vec!["layer-absent"], 1)
    );
    assert!(later.findings().iter().all(|finding| finding["defect"].is_null()));
}

#[test]
fn with_no_layer_expected_only_damage_counts() {
    let capture = open("expect-none-duration");
    has(&capture.verify(". --expect none").0, json!({"verdict": "unverified", "no_verdict": null}));
    assert_eq!(capture.verify(".").0["no_verdict"]["cause"], "layer-in-doubt");
    capture.write("rank.0/perfetto-trace.proto", "text");
    assert_eq!(capture.verify(". --expect none").causes(), ["wrong-format"]);
}

#[test]
fn roots_are_compared() {
    let capture = open("mpi-collectives");
    capture.replace(LEDGER, "\"root\":0", "\"root\":1");
    let report = capture.verify(".");
    let names: Vec<_> = report
        .errors()
        .iter()
        .map(|finding| json!([finding["name"], finding["values"]["field"]]))
        .collect();
    assert_eq!(names, [json!(["MPI_Scatter", "root"]), json!(["MPI_Gather", "root"])]);
}

#[test]
fn regions_and_barriers_are_compared_in_every_file() {
    for (row, name, count) in
        [("ompt_parallel", "omp_parallel", 435), ("barrier_implementation", "omp_barrier", 1760)]
    {
        let without = |c: &Capture| {
            c.lines("rank.0/wall_clock.txt", |lines| lines.retain(|line| !line.contains(row)))
        };
        assert_eq!(open("ompt-cg").damaged("never-recorded", count, without)["name"], name);
    }
    // Perfetto names them after the calling function, so they are known by their brackets.
    let capture = open("ompt-cg");
    capture.ledger(LEDGER, |lines| {
        let mut extra = event(lines, 9, "omp_barrier").clone();
        add(&mut extra["t1"], 1);
        extra["t0"] = extra["t1"].clone();
        lines.insert(5, extra);
    });
    let report = capture.verify(". --ignore timemory");
    assert!(matches!(report.errors()[..], [only] if only["cause"] == "lost" && only["count"] == 1));
}

#[test]
fn trip_count_is_compared_where_there_is_no_sampler() {
    let fewer = |c: &Capture| {
        c.lines("rank.0/trip_count-0.txt", |lines| {
            lines.retain(|line| !line.contains("MPI_Barrier"))
        })
    };
    open("mpi-example-flat").damaged("never-recorded", 6, fewer);
    assert_eq!(open("trip-count-mixed").verify(".").left_unchecked("mixed-with-samples"), 4);
}

#[test]
fn a_merged_file_is_held_against_every_rank() {
    open("merged-perfetto").damaged("empty-file", 0, |c| c.write(MERGED, ""));
    open("merged-perfetto").damaged("wrong-format", 0, |c| c.write(MERGED, "merged"));
    let one_rank = |c: &Capture| c.write(MERGED, c.read("perfetto-trace-0.proto"));
    assert_eq!(open("merged-perfetto").damaged("not-merged", 51, one_rank)["rank"], 1);

    let capture = open("merged-perfetto");
    let mut bytes = capture.read(MERGED);
    let at = memchr::memmem::rfind(&bytes, b"MPI_Barrier").unwrap();
    bytes[at..at + 3].copy_from_slice(b"XYZ");
    let lost = capture.damaged("lost", 1, |c| c.write(MERGED, &bytes));
    assert_eq!(lost["file"], format!("./{MERGED}"));
}

#[test]
fn a_label_that_the_text_profile_cuts_loses_no_call() {
    const TEXT: &str = "rank.0/wall_clock-0.txt";
    for (label, is_fault) in [("|_MPI_Se...", false), ("...", false), ("|_MPI_Re...", true)] {
        let capture = Capture::open("rocprofsys-ring");
        capture.replace(TEXT, "|_MPI_Send", label);
        assert_eq!(!capture.verify("rank.0").errors().is_empty(), is_fault, "{label}");
    }
}

#[test]
fn a_range_that_is_named_like_a_call_is_not_taken_for_it_in_a_profile() {
    let capture = open("ranges");
    let report = capture.verify(VERSION);
    assert!(report.errors().is_empty());
    let answer = report.answer("timemory-json", ("mpi", "MPI_Initialized"), "count");
    assert_eq!(answer, Some("range-of-same-name"));
    assert!(capture.verify("--no-ledger .").errors().is_empty());
}

#[test]
fn a_profiles_tree_may_not_have_one_call_inside_another() {
    let finding = open("rocpd-no-host-calls").damaged("wrongly-nested", 5, |capture| {
        capture.lines("rank.0/wall_clock-0.txt", |lines| {
            let send = nth(lines, 1, "|_MPI_Send ");
            lines[send] = lines[send].replace("5 |      1 |", "5 |      2 |");
        });
    });
    assert_eq!(finding["name"], "MPI_Send");
}
