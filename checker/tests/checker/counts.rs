//! The counts format, and mpiP's report of LAMMPS as its example.

use serde_json::json;

use crate::support::*;

const COUNTS: &str = "counts.txt";
const CALLS: u64 = 784;

fn converted() -> Capture {
    let capture = Capture::open("mpip-lammps");
    let output = capture.run("counts .");
    assert_eq!(output.code, 0, "{}", output.err);
    capture.write(COUNTS, output.out);
    capture
}

/// Replaces the first line that starts with `start`.
fn edit(capture: &Capture, start: &str, line: &str) {
    capture.lines(COUNTS, |lines| {
        *lines.iter_mut().find(|own| own.starts_with(start)).unwrap() = line.into();
    });
}

#[test]
fn mpip_counts_lammps_rightly_and_earns_nothing_but_counts() {
    let report = converted().verify(". --strict");
    report.passed(CALLS);
    has(&report.0["checked"], json!([{"profiler": "mpip", "version": "3.5.0"}]));
    for (name, property, answer) in [
        ("MPI_Send", "count", "verified"),
        ("MPI_Send", "duration", "counts-only"),
        ("MPI_Send", "bytes", "counts-only"),
        ("MPI_Comm_rank", "count", "local-call"),
        ("MPI_Init", "count", "unrecorded"),
    ] {
        assert_eq!(report.answer("counts", ("mpi", name), property), Some(answer), "{name}");
    }
}

#[test]
fn a_wrong_count_or_time_is_exactly_that() {
    for (start, line, cause, count) in [
        ("MPI_Send ", "MPI_Send 86", "lost", 1),
        ("MPI_Send ", "MPI_Send 87\nMPI_Send 2", "extra-events", 2),
        ("MPI_Scan ", "MPI_Scan 0", "never-recorded", 1),
        ("MPI_Send ", "MPI_Send 87 ns 9000000000 9000000000", "wrong-total", 87),
    ] {
        let finding = converted().damaged(cause, count, |capture| edit(capture, start, line));
        assert_eq!(finding["rank"], 0);
    }
}

#[test]
fn a_rank_that_is_absent_or_another_runs_fails() {
    let capture = converted();
    capture.lines(COUNTS, |lines| {
        lines.drain(nth(lines, 1, "rank 1")..lines.len() - 1);
    });
    has(capture.verify(".").errors()[0], json!({"kind": "no-trace", "rank": 1}));
    let capture = converted();
    edit(&capture, "rank 0", "rank 0 pid 1");
    has(capture.verify(".").errors()[0], json!({"kind": "no-trace", "rank": 0}));
}

#[test]
fn bad_input_is_damage_at_its_line_and_no_loss() {
    for (start, line, number) in [
        ("MPI_Barrier", "MPI_Barrier five", 5),
        ("MPI_Barrier", "MPI_Barrier -5", 5),
        ("MPI_Barrier", "MPI_Barrier 5.0", 5),
        ("MPI_Barrier", "MPI_Barrier 1,234,567", 5),
        ("MPI_Barrier", "MPI_Barrier 18446744073709551615", 5),
        ("MPI_Barrier", "MPI_Barrier 5 ns 9 1", 5),
        ("MPI_Barrier", "MPI_Barrier", 5),
        ("profiler", "profiler mpiP 3.5.0\nMPI_Barrier 5", 3),
    ] {
        let capture = converted();
        edit(&capture, start, line);
        let report = capture.verify(".");
        assert_eq!(report.causes(), ["invalid-line"], "{line}");
        has(&report.errors()[0]["damage"], json!([{"at": {"line": number}}]));
    }
    let capture = converted();
    capture.lines(COUNTS, |lines| lines.truncate(lines.len() - 3));
    assert_eq!(capture.verify(".").causes(), ["cut-short"]);
    edit(&capture, "tracewitness-counts", "tracewitness-counts 2");
    let output = capture.run("verify .");
    assert!(output.code == 2 && output.err.contains("reads only"), "{}", output.err);
}

#[test]
fn a_file_that_people_have_saved_gives_the_same() {
    let capture = converted();
    let text = capture.text(COUNTS);
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let quoted = text.lines().map(|line| format!("\"{}\",,\r\n", line.replace(' ', "\",\"")));
    for bytes in [
        utf16,
        gzip(text.as_bytes()),
        quoted.collect::<String>().into(),
        format!("\u{feff}# by hand\n\n{}", text.replace('\n', "  # checked\n\n")).into(),
        text.replace(' ', ";").replace("\nrank", "\nRank").trim_end().into(),
        text.replace(' ', "\t").into(),
    ] {
        capture.write(COUNTS, bytes);
        capture.verify(". --strict").passed(CALLS);
    }
}

#[test]
fn each_rank_may_have_a_file_and_the_files_may_be_joined() {
    let capture = converted();
    let text = capture.text(COUNTS);
    let (first, second) = text.split_once("rank 1").unwrap();
    let head = &first[..first.find("rank 0").unwrap()];
    let parts = [format!("{first}end\n"), format!("{head}rank 1{second}")];
    capture.write(COUNTS, parts.concat());
    capture.verify(".").passed(CALLS);
    capture.remove(COUNTS);
    capture.write("rank.0/calls", &parts[0]);
    capture.write("rank.1/calls", &parts[1]);
    capture.verify(".").passed(CALLS);
}

/// A file for each rank, without its pid.
fn by_rank(capture: &Capture, names: [&str; 2]) {
    edit(capture, "rank 0", "rank 0");
    edit(capture, "rank 1", "rank 1");
    let text = capture.text(COUNTS);
    let (first, second) = text.split_once("rank 1").unwrap();
    capture.remove(COUNTS);
    capture.write(names[0], format!("{first}end\n"));
    capture.write(names[1], format!("{}rank 1{second}", &first[..first.find("rank 0").unwrap()]));
}

#[test]
fn a_number_in_a_files_name_does_not_outweigh_its_rank() {
    for names in [
        ["first-2026.txt", "second-2026.txt"],
        ["rank.0/job-4711.txt", "rank.1/job-4711.txt"],
        ["counts-1.txt", "counts-2.txt"],
    ] {
        let capture = converted();
        by_rank(&capture, names);
        capture.verify(".").passed(CALLS);
    }
}

#[test]
fn a_rank_that_owes_nothing_of_an_expected_layer_passes_if_another_is_checked() {
    const EXCUSED: [&str; 3] = ["MPI_Init", "MPI_Comm_rank", "MPI_Finalize"];
    let keep_only = |capture: &Capture, rank: u32, names: &[&str]| {
        capture.ledger(&format!("rank.{rank}/ledger.jsonl"), |lines| {
            lines.retain(|line| line["name"].as_str().is_none_or(|name| names.contains(&name)));
            let events = lines.iter().filter(|line| line["name"].is_string()).count();
            lines.last_mut().unwrap()["events"] = json!(events);
        });
        capture.lines(&format!("rank.{rank}/calls"), |lines| {
            lines.retain(|line| !line.starts_with("MPI_"));
        });
    };
    let with_rank_1 = |names: &[&str]| {
        let capture = converted();
        by_rank(&capture, ["rank.0/calls", "rank.1/calls"]);
        keep_only(&capture, 1, names);
        capture
    };
    for names in [&EXCUSED[..], &[]] {
        with_rank_1(names).verify(". --expect mpi").passed(CALLS / 2);
    }
    let owing = with_rank_1(&["MPI_Init", "MPI_Barrier"]);
    assert_eq!(owing.verify(". --expect mpi").causes(), ["layer-absent"]);
    let nowhere = with_rank_1(&EXCUSED);
    assert_eq!(nowhere.verify(". --expect mpi,marker").causes(), ["layer-not-carried"]);
    keep_only(&nowhere, 0, &EXCUSED);
    assert_eq!(nowhere.verify(". --expect mpi").causes(), ["layer-not-carried"]);
}

#[test]
fn an_unknown_profiler_owes_every_call_that_synchronises() {
    let capture = converted();
    edit(&capture, "profiler", "profiler mine 1.0");
    let report = capture.verify(".");
    let names: Vec<_> = report.errors().iter().map(|finding| &finding["name"]).collect();
    assert_eq!(names, ["MPI_Init", "MPI_Finalize", "MPI_Init", "MPI_Finalize"]);
}

#[test]
fn a_report_that_lacks_rows_by_choice_or_by_damage_is_not_converted() {
    let capture = Capture::open("mpip-lammps");
    let report = capture.text("lmp.2.30644.1.mpiP");
    capture.write("cut", &report[..report.rfind("\n@--- End").unwrap()]);
    capture.write("twice", report.repeat(2));
    capture.write("second.mpiP", &report);
    for (path, says) in [
        ("options/concise", "-c and -d"),
        ("options/threshold", "take -t out"),
        ("cut", "cut short"),
        ("twice", "is not as mpiP writes it"),
        (LEDGER, "no report of mpiP"),
        (".", "2 reports"),
    ] {
        let output = capture.run(&format!("counts {path}"));
        assert!(output.code == 2 && output.out.is_empty(), "{path}");
        assert!(output.err.contains(says), "{}", output.err);
    }
    capture.write("windows", format!("\u{feff}{}", report.replace('\n', "\r\n")));
    assert_eq!(capture.run("counts windows").out, capture.run("counts second.mpiP").out);
}
