//! One kind of damage to a real trace, or to its ledger, gives exactly one new finding.

use serde_json::{Value, json};

use crate::support::*;

fn rocprofv3() -> Capture {
    Capture::open("rocprofv3-ring")
}

fn uftrace() -> Capture {
    Capture::open("uftrace-ring")
}

fn eztrace() -> Capture {
    Capture::open("eztrace-ring")
}

/// Edits the thread, start and end in the `n`-th CSV row of a name.
fn row(capture: &Capture, n: usize, name: &str, edit: impl FnOnce(&mut i64, &mut i64, &mut i64)) {
    capture.lines(CSV, |lines| {
        let index = nth(lines, n, &format!("\"{name}\""));
        let mut cells: Vec<String> = lines[index].split(',').map(str::to_owned).collect();
        let [mut tid, mut start, mut end] = [3, 5, 6].map(|column| cells[column].parse().unwrap());
        edit(&mut tid, &mut start, &mut end);
        [cells[3], cells[5], cells[6]] = [tid, start, end].map(|value| value.to_string());
        lines[index] = cells.join(",");
    });
}

#[test]
fn missing_names_the_very_call() {
    let finding = uftrace().damaged("missing", 1, |c| {
        c.lines(CHROME, |lines| {
            let begin = nth(lines, 33, "MPI_Allreduce");
            lines.drain(begin..begin + 2);
        });
    });
    says(&finding, "rank 0, thread 20709: 1 of 20 MPI_Allreduce missing: the 17th, 193.");
    assert_eq!(
        json!([finding["rank"], finding["layer"], finding["name"]]),
        json!([0, "mpi", "MPI_Allreduce"])
    );
}

#[test]
fn missing_in_each_format() {
    rocprofv3()
        .damaged("missing", 1, |c| c.lines(CSV, |lines| drop(lines.remove(nth(lines, 4, "send")))));
    rocprofv3().damaged("missing", 1, |c| c.records(|records| drop(records.remove(9))));
    rocprofv3().damaged("missing", 1, |c| c.sql(ROCPD, "DELETE FROM rocpd_region@ WHERE id = 30"));
    rocprofv3().damaged("missing", 1, |c| c.sql(ROCPD, "DELETE FROM rocpd_sample@ WHERE id = 1"));
    uftrace().damaged("missing", 1, |c| {
        c.lines(CHROME, |lines| drop(lines.remove(nth(lines, 5, "MPI_Send"))))
    });
    let nsys = "DELETE FROM MPI_P2P_EVENTS WHERE rowid = 7";
    Capture::open("nsys-ring").damaged("missing", 1, |c| c.sql("rank.0/out.sqlite", nsys));
    Capture::open("rocprofsys-ring").damaged("missing", 1, |c| {
        c.replace(
            "rank.0/wall_clock-0.txt",
            "MPI_Send         |     20",
            "MPI_Send         |     19",
        );
    });
}

#[test]
fn missing_on_a_fitted_clock() {
    let finding = eztrace().damaged("missing", 1, |c| {
        c.ledger(LEDGER, |lines| {
            let mut extra = event(lines, 7, "MPI_Send").clone();
            let after = extra["t1"].as_i64().unwrap();
            (extra["t0"], extra["t1"]) = ((after + 1).into(), (after + 2).into());
            lines.insert(5, extra);
        });
    });
    says(&finding, "1 of 21 MPI_Send missing: the 8th");
}

#[test]
fn one_cause_of_many_missing_names_is_one_finding() {
    says(
        &rocprofv3().damaged("missing", 30, |c| c.lines(CSV, |lines| lines.truncate(64))),
        "stops early",
    );
    let thread = rocprofv3()
        .damaged("missing", 10, |c| c.lines(CSV, |l| l.retain(|line| !line.contains(",20235,"))));
    says(&thread, "with all of their thread");
}

#[test]
fn surplus() {
    let twice =
        rocprofv3().damaged("surplus", 1, |c| c.lines(CSV, |lines| lines.push(lines[9].clone())));
    says(&twice, "a duplicate");
    rocprofv3().damaged("surplus", 1, |c| {
        c.records(|records| {
            let mut invented = records[9].clone();
            add(&mut invented["start_timestamp"], 30_000_000);
            add(&mut invented["end_timestamp"], 30_000_000);
            records.push(invented);
        });
    });
    for capture in [uftrace(), eztrace(), Capture::open("nsys-ring")] {
        capture.damaged("surplus", 1, |c| {
            c.lines(LEDGER, |lines| drop(lines.remove(nth(lines, 9, "MPI_Recv"))))
        });
    }
}

#[test]
fn a_loss_is_not_hidden_by_a_duplicate() {
    let capture = rocprofv3();
    capture.lines(CSV, |lines| {
        let (lost, kept) = (nth(lines, 3, "send"), nth(lines, 4, "send"));
        lines[lost] = lines[kept].clone();
    });
    assert_eq!(capture.verify(".").kinds(), ["missing", "surplus"]);
}

#[test]
fn wrong_thread() {
    let finding =
        rocprofv3().damaged("wrong-thread", 1, |c| row(c, 3, "recv", |tid, _, _| *tid = 20235));
    says(&finding, "is on thread 20235");
    rocprofv3().damaged("wrong-thread", 10, |c| c.replace(CSV, ",20235,", ",20204,"));
    uftrace().damaged("wrong-thread", 1, |c| {
        c.ledger(LEDGER, |l| event(l, 2, "MPI_Send")["tid"] = 9.into())
    });
    eztrace().damaged("wrong-thread", 1, |c| {
        c.ledger(LEDGER, |l| event(l, 2, "MPI_Send")["tid"] = 9.into())
    });
}

#[test]
fn wrong_argument() {
    for name in ["eztrace-ring", "nsys-ring"] {
        for (call, key, value) in [
            ("MPI_Send", "peer", json!(0)),
            ("MPI_Recv", "tag", json!(99)),
            ("MPI_Allreduce", "bytes", json!(3)),
            ("MPI_Send", "comm", json!("other")),
        ] {
            let damage = |c: &Capture| c.ledger(LEDGER, |lines| event(lines, 4, call)[key] = value);
            says(&Capture::open(name).damaged("wrong-argument", 1, damage), key);
        }
    }
    let root = "UPDATE MPI_COLLECTIVES_EVENTS SET rootRank = 2 WHERE rootRank = 0";
    let finding = Capture::open("nsys-bcast")
        .damaged("wrong-argument", 2, |c| c.sql("rank.1/out.sqlite", root));
    says(&finding, "root 2 instead of 0");
    let tag =
        |c: &Capture| c.ledger(LEDGER, |lines| event(lines, 4, "MPI_Send")["tag"] = 99.into());
    Capture::open("rocprofsys-ring").damaged("wrong-argument", 1, tag);
}

#[test]
fn time() {
    let damaged = |name: &str, edit: fn(&mut i64, &mut i64, &mut i64)| {
        rocprofv3().damaged("time", 1, |c| row(c, 1, name, edit))
    };
    says(&damaged("send", |_, start, end| std::mem::swap(start, end)), "before it starts");
    says(&damaged("sleep", |_, start, end| *end = *start), "less than the work inside it");
    says(&damaged("recv", |_, start, _| *start -= 1_000_000), "before the call was made");
    says(&damaged("allreduce", |_, _, end| *end += 5_000), "after the call returned");
    damaged("step", |_, start, end| {
        (*start, *end) = (*start + 9_000_000_000, *end + 9_000_000_000)
    });
    damaged("send", |_, start, end| (*start, *end) = (0, 0));
    eztrace().damaged("time", 1, |c| {
        c.ledger(LEDGER, |l| event(l, 5, "MPI_Recv")["min"] = 9_000_000.into())
    });
}

#[test]
fn a_single_nanosecond_outside_the_bracket_counts() {
    let capture = rocprofv3();
    // The first send's bracket opens at this time.
    row(&capture, 1, "send", |_, start, _| *start = 3_446_789_934_344);
    capture.verify(".").passed(936);
    capture.damaged("time", 1, |c| row(c, 1, "send", |_, start, _| *start -= 1));
}

#[test]
fn a_clock_that_is_off_is_one_finding_and_is_not_fitted_away() {
    for shift in [5_000, -1_000_000, 7_000_000_000, -7_000_000_000] {
        rocprofv3().damaged("time", 93, |c| {
            c.records(|records| {
                for record in records {
                    add(&mut record["start_timestamp"], shift);
                    add(&mut record["end_timestamp"], shift);
                }
            });
        });
    }
    says(
        &uftrace().damaged("time", 63, |c| c.retime(LEDGER, |t| t + 1_000_000)),
        "1.0 ms too early",
    );
}

#[test]
fn a_suspended_machine_is_no_fault_of_a_monotonic_profiler() {
    const HOUR: i64 = 3_600_000_000_000;
    let capture = uftrace();
    capture.retime(LEDGER, |time| time + HOUR);
    capture.verify(".").passed(126);
    let state = |offset: i64| {
        capture.ledger(LEDGER, |l| l[0]["monotonic_offset"] = json!([offset - 20, offset + 20]))
    };
    state(HOUR);
    capture.verify(".").passed(126);
    capture.damaged("time", 63, |_| state(2 * HOUR));
}

#[test]
fn drift_is_followed_up_to_500_ppm() {
    let stretched = |name: &str, parts: i64| {
        let capture = Capture::open(name);
        capture.retime(LEDGER, |time| time + time / parts);
        capture.verify("rank.0")
    };
    stretched("nsys-ring", 2200).passed(156);
    assert_eq!(stretched("nsys-ring", 100).kinds(), ["time"]);
    assert_eq!(stretched("eztrace-ring", 2200).kinds(), ["time"]);
}

#[test]
fn nesting() {
    let capture = rocprofv3();
    capture.ledger(LEDGER, |lines| event(lines, 1, "step")["min"] = 0.into());
    let escaped =
        capture.damaged("nesting", 1, |c| row(c, 1, "step", |_, start, _| *start += 10_000));
    says(&escaped, "the 1st, 55.1 ms into the run, is not inside step");
    let swapped = uftrace().damaged("nesting", 2, |c| {
        c.lines(CHROME, |lines| {
            let first = nth(lines, 9, "MPI_Send");
            (first..first + 2).for_each(|i| lines[i] = lines[i].replace("MPI_Send", "MPI_Recv"));
            (first + 2..first + 4)
                .for_each(|i| lines[i] = lines[i].replace("MPI_Recv", "MPI_Send"));
        });
    });
    says(&swapped, "out of order");
}

#[test]
fn clock_skew() {
    let capture = eztrace();
    capture.retime("rank.1/ledger.jsonl", |time| time + SKEW);
    capture.verify(".").passed(122);
    capture.retime("rank.1/ledger.jsonl", |time| time + 8_000);
    capture.verify(".").passed(122);
    capture.damaged("clock-skew", 122, |c| c.retime("rank.1/ledger.jsonl", |time| time + 4_000));
}

/// How far the two clocks in `eztrace-ring` are apart, worked out from `otf2-print` and the ledgers.
const SKEW: i64 = 43_984_987;

#[test]
fn across_hosts_only_causality_shows_skew() {
    for (name, kinds) in [("eztrace-ring", &["clock-skew"][..]), ("eztrace-probe", &["missing"])] {
        let capture = Capture::open(name);
        capture.ledger("rank.1/ledger.jsonl", |lines| lines[0]["host"] = "node02".into());
        let report = capture.verify(".");
        assert_eq!(report.kinds(), kinds);
        report
            .errors()
            .iter()
            .filter(|f| f["kind"] == "clock-skew")
            .for_each(|f| says(f, "20 messages received before"));
    }
}

#[test]
fn malformed_counts_what_the_damage_took() {
    let cut =
        |file: &'static str, len: usize| move |c: &Capture| c.write(file, &c.read(file)[..len]);
    says(&rocprofv3().damaged("malformed", 55, cut(CSV, 3000)), "cut short (at line 40)");
    rocprofv3().damaged("malformed", 93, cut(JSON, 20_000));
    rocprofv3().damaged("malformed", 1, |c| {
        c.sql(ROCPD, "UPDATE rocpd_region@ SET tid = 5 WHERE id = 30")
    });
    rocprofv3().damaged("malformed", 1, |c| {
        c.records(|records| records[9]["end_timestamp"] = Value::Null)
    });
    let open = uftrace()
        .damaged("malformed", 1, |c| c.lines(CHROME, |l| drop(l.remove(nth(l, 6, "MPI_Send")))));
    says(&open, "1 of 20 MPI_Send without an end: the 3rd");
    uftrace().damaged("malformed", 1, |c| c.lines(LEDGER, |lines| lines[9].truncate(30)));
}

#[test]
fn a_little_damage_does_not_excuse_a_large_loss() {
    let capture = rocprofv3();
    capture.records(|records| {
        records[9]["end_timestamp"] = Value::Null;
        records.drain(20..30);
    });
    assert_eq!(capture.verify(".").kinds(), ["malformed", "missing"]);
}

#[test]
fn no_trace() {
    uftrace().damaged("no-trace", 63, |c| c.remove(CHROME));
    uftrace().damaged("no-trace", 63, |c| c.write(CHROME, r#"{"traceEvents":[]}"#));
    let layer = rocprofv3().damaged("no-trace", 93, |c| c.records(Vec::clear));
    assert_eq!(layer["layer"], "marker");
    let format = Capture::open("rocprofv3-per-rank").damaged("no-trace", 14, |c| c.remove(ROCPD));
    says(&format, "no rocpd output, though the profiler was asked for it");
}

#[test]
fn a_layer_that_nobody_asked_for_is_a_warning() {
    let capture = Capture::open("nsys-ring");
    (0..2).for_each(|rank| {
        capture.sql(&format!("rank.{rank}/out.sqlite"), "DELETE FROM NVTX_EVENTS")
    });
    let report = capture.verify(".");
    report.passed(126);
    assert!(
        matches!(report.findings(), [a, b] if a["kind"] == "no-trace" && b["layer"] == "marker")
    );
    assert_eq!(capture.verify(". --expect mpi,marker").kinds(), ["no-trace"]);
    assert_eq!(rocprofv3().verify(". --expect mpi").kinds(), ["no-trace"]);
}

#[test]
fn nothing_compared_is_no_pass() {
    let capture = rocprofv3();
    capture.ledger(LEDGER, |lines| lines.retain(|line| line["layer"] != "marker"));
    assert_eq!(capture.verify("rank.0").kinds(), ["no-trace"]);
}

#[test]
fn wrong_process() {
    const SIBLING: &str = "rank.1/out_marker_api_trace.csv";
    let mixed = rocprofv3().damaged("wrong-process", 4, |c| {
        c.lines(CSV, |lines| {
            lines.extend(c.text(SIBLING).lines().skip(1).take(4).map(str::to_owned))
        });
    });
    says(&mixed, "also holds 4 events of rank 1");
    for path in [".", "rank.0"] {
        uftrace().damaged_with(path, "wrong-process", 63, |c| {
            c.write(CHROME, c.read("rank.1/trace.json"))
        });
        rocprofv3().damaged_with(path, "wrong-process", 95, |c| {
            c.write("rank.0/b.json", c.read("rank.1/out_results.json"))
        });
    }
    rocprofv3().damaged("wrong-process", 10, |c| c.replace(CSV, "20204,20235", "777,20235"));
    rocprofv3().damaged("wrong-process", 93, |c| c.replace(JSON, "\"pid\":20204", "\"pid\":777"));
}

#[test]
fn ranks_that_wrote_over_each_other_are_one_finding() {
    let capture = rocprofv3();
    let [first, second] = [0, 1].map(|rank| format!("rank.{rank}/out_marker_api_trace.csv"));
    capture.damaged("wrong-process", 45, |c| {
        c.lines(&first, |lines| {
            drop(lines.splice(51.., c.text(&second).lines().skip(51).map(str::to_owned)))
        });
        c.rename(&first, "out_marker_api_trace.csv");
        c.remove(&second);
    });
}

#[test]
fn incomplete() {
    let stopped =
        uftrace().damaged("incomplete", 0, |c| c.lines(LEDGER, |lines| lines.truncate(20)));
    says(&stopped, "stops in phase \"run\"");
    assert_eq!(uftrace().damaged("incomplete", 0, |c| c.remove("rank.1"))["rank"], 1);
    assert_eq!(
        rocprofv3().damaged("incomplete", 0, |c| c.remove("rank.1/ledger.jsonl"))["rank"],
        1
    );
    uftrace().damaged("incomplete", 0, |c| c.write(LEDGER, ""));
}

#[test]
fn wrong_result() {
    let finding = uftrace().damaged("wrong-result", 0, |c| {
        c.replace(LEDGER, r#""end":"ok""#, r#""end":"wrong-result","message":"2 + 2 is 5""#);
    });
    says(&finding, "2 + 2 is 5");
}
