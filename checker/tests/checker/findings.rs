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
    let finding = uftrace().damaged("lost", 1, |c| {
        c.lines(CHROME, |lines| {
            let begin = nth(lines, 33, "MPI_Allreduce");
            lines.drain(begin..begin + 2);
        });
    });
    has(
        &finding,
        json!({"rank": 0, "thread": 20709, "layer": "mpi", "name": "MPI_Allreduce", "expected": 20}),
    );
    first_example(&finding, json!({"ordinal": 17}));
}

#[test]
fn missing_in_each_format() {
    rocprofv3()
        .damaged("lost", 1, |c| c.lines(CSV, |lines| drop(lines.remove(nth(lines, 4, "send")))));
    rocprofv3().damaged("lost", 1, |c| c.records(|records| drop(records.remove(9))));
    rocprofv3().damaged("lost", 1, |c| c.sql(ROCPD, "DELETE FROM rocpd_region@ WHERE id = 30"));
    rocprofv3().damaged("lost", 1, |c| c.sql(ROCPD, "DELETE FROM rocpd_sample@ WHERE id = 1"));
    uftrace().damaged("lost", 1, |c| {
        c.lines(CHROME, |lines| drop(lines.remove(nth(lines, 5, "MPI_Send"))))
    });
    let nsys = "DELETE FROM MPI_P2P_EVENTS WHERE rowid = 7";
    Capture::open("nsys-ring").damaged("lost", 1, |c| c.sql("rank.0/out.sqlite", nsys));
    Capture::open("rocprofsys-ring").damaged("lost", 1, |c| {
        c.replace(
            "rank.0/wall_clock-0.txt",
            "MPI_Send         |     20",
            "MPI_Send         |     19",
        );
    });
}

#[test]
fn missing_on_a_fitted_clock() {
    let finding = eztrace().damaged("lost", 1, |c| {
        c.ledger(LEDGER, |lines| {
            let mut extra = event(lines, 7, "MPI_Send").clone();
            let after = extra["t1"].as_i64().unwrap();
            (extra["t0"], extra["t1"]) = ((after + 1).into(), (after + 2).into());
            lines.insert(5, extra);
        });
    });
    has(&finding, json!({"name": "MPI_Send", "expected": 21, "examples": [{"ordinal": 8}]}));
}

#[test]
fn one_cause_of_many_missing_names_is_one_finding() {
    rocprofv3().damaged("stops-early", 30, |c| c.lines(CSV, |lines| lines.truncate(64)));
    let thread = rocprofv3().damaged("thread-lost", 10, |c| {
        c.lines(CSV, |l| l.retain(|line| !line.contains(",20235,")))
    });
    assert_eq!(thread["thread"], 20235);
}

#[test]
fn surplus() {
    let twice = rocprofv3()
        .damaged("extra-events", 1, |c| c.lines(CSV, |lines| lines.push(lines[9].clone())));
    first_example(&twice, json!({"detail": "duplicate"}));
    rocprofv3().damaged("extra-events", 1, |c| {
        c.records(|records| {
            let mut invented = records[9].clone();
            add(&mut invented["start_timestamp"], 30_000_000);
            add(&mut invented["end_timestamp"], 30_000_000);
            records.push(invented);
        });
    });
    for capture in [uftrace(), eztrace(), Capture::open("nsys-ring")] {
        capture.damaged("extra-events", 1, |c| {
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
    assert_eq!(capture.verify(".").causes(), ["extra-events", "lost"]);
}

#[test]
fn wrong_thread() {
    let finding =
        rocprofv3().damaged("other-thread", 1, |c| row(c, 3, "recv", |tid, _, _| *tid = 20235));
    first_example(&finding, json!({"thread": 20204, "actual": {"thread": 20235}}));
    rocprofv3().damaged("other-thread", 10, |c| c.replace(CSV, ",20235,", ",20204,"));
    uftrace().damaged("other-thread", 1, |c| {
        c.ledger(LEDGER, |l| event(l, 2, "MPI_Send")["tid"] = 9.into())
    });
    eztrace().damaged("other-thread", 1, |c| {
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
        ] {
            let damage = |c: &Capture| c.ledger(LEDGER, |lines| event(lines, 4, call)[key] = value);
            assert_eq!(
                Capture::open(name).damaged("wrong-value", 1, damage)["values"]["field"],
                key
            );
        }
        let other = |c: &Capture| {
            c.ledger(LEDGER, |lines| event(lines, 4, "MPI_Send")["comm"] = "other".into())
        };
        Capture::open(name).damaged("taken-for-world", 1, other);
    }
    let root = "UPDATE MPI_COLLECTIVES_EVENTS SET rootRank = 2 WHERE rootRank = 0";
    let finding =
        Capture::open("nsys-bcast").damaged("wrong-value", 2, |c| c.sql("rank.1/out.sqlite", root));
    first_example(&finding, json!({"field": "root", "actual": 2, "expected": 0}));
    let tag =
        |c: &Capture| c.ledger(LEDGER, |lines| event(lines, 4, "MPI_Send")["tag"] = 99.into());
    Capture::open("rocprofsys-ring").damaged("wrong-value", 1, tag);
}

#[test]
fn time() {
    let damaged = |name: &str, edit: fn(&mut i64, &mut i64, &mut i64)| {
        rocprofv3().damaged("impossible-time", 1, |c| row(c, 1, name, edit))
    };
    first_example(
        &damaged("send", |_, start, end| std::mem::swap(start, end)),
        json!({"detail": "backwards"}),
    );
    let short =
        rocprofv3().damaged("too-short", 1, |c| row(c, 1, "sleep", |_, start, end| *end = *start));
    first_example(&short, json!({"actual_ns": 0, "tolerance_ns": 0}));
    first_example(&damaged("recv", |_, start, _| *start -= 1_000_000), json!({"edge": "start"}));
    first_example(&damaged("allreduce", |_, _, end| *end += 5_000), json!({"edge": "end"}));
    damaged("step", |_, start, end| {
        (*start, *end) = (*start + 9_000_000_000, *end + 9_000_000_000)
    });
    damaged("send", |_, start, end| (*start, *end) = (0, 0));
    eztrace().damaged("too-short", 1, |c| {
        c.ledger(LEDGER, |l| event(l, 5, "MPI_Recv")["min"] = 9_000_000.into())
    });
}

#[test]
fn a_single_nanosecond_outside_the_bracket_counts() {
    let capture = rocprofv3();
    // The first send's bracket opens at this time.
    row(&capture, 1, "send", |_, start, _| *start = 3_446_789_934_344);
    capture.verify(".").passed(936);
    capture.damaged("impossible-time", 1, |c| row(c, 1, "send", |_, start, _| *start -= 1));
}

#[test]
fn a_clock_that_is_off_is_one_finding_and_is_not_fitted_away() {
    for shift in [5_000, -1_000_000, 7_000_000_000, -7_000_000_000] {
        rocprofv3().damaged("other-clock", 93, |c| {
            c.records(|records| {
                for record in records {
                    add(&mut record["start_timestamp"], shift);
                    add(&mut record["end_timestamp"], shift);
                }
            });
        });
    }
    let early = uftrace().damaged("other-clock", 63, |c| c.retime(LEDGER, |t| t + 1_000_000));
    assert!(early["values"]["early_ns"].as_i64().unwrap().abs_diff(1_000_000) < 1000);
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
    capture.damaged("other-clock", 63, |_| state(2 * HOUR));
}

#[test]
fn drift_is_followed_up_to_500_ppm() {
    let stretched = |name: &str, parts: i64| {
        let capture = Capture::open(name);
        capture.retime(LEDGER, |time| time + time / parts);
        capture.verify("rank.0")
    };
    stretched("nsys-ring", 2200).passed(156);
    assert_eq!(stretched("nsys-ring", 100).causes(), ["impossible-time", "too-short"]);
    assert_eq!(stretched("eztrace-ring", 2200).causes(), ["impossible-time"]);
}

#[test]
fn nesting() {
    let capture = rocprofv3();
    capture.ledger(LEDGER, |lines| event(lines, 1, "step")["min"] = 0.into());
    let escaped =
        capture.damaged("wrongly-nested", 1, |c| row(c, 1, "step", |_, start, _| *start += 10_000));
    first_example(&escaped, json!({"ordinal": 1, "detail": "not-inside", "other": "step"}));
    let swapped = uftrace().damaged("out-of-order", 2, |c| {
        c.lines(CHROME, |lines| {
            let first = nth(lines, 9, "MPI_Send");
            (first..first + 2).for_each(|i| lines[i] = lines[i].replace("MPI_Send", "MPI_Recv"));
            (first + 2..first + 4)
                .for_each(|i| lines[i] = lines[i].replace("MPI_Recv", "MPI_Send"));
        });
    });
    first_example(&swapped, json!({"detail": "in-place-of"}));
}

#[test]
fn clock_skew() {
    let capture = eztrace();
    capture.retime("rank.1/ledger.jsonl", |time| time + SKEW);
    capture.verify(".").passed(122);
    capture.retime("rank.1/ledger.jsonl", |time| time + 8_000);
    capture.verify(".").passed(122);
    capture.damaged("ranks-offset", 122, |c| c.retime("rank.1/ledger.jsonl", |time| time + 4_000));
}

/// How far the two clocks in `eztrace-ring` are apart, worked out from `otf2-print` and the ledgers.
const SKEW: i64 = 43_984_987;

#[test]
fn across_hosts_only_causality_shows_skew() {
    for (name, cause, count) in
        [("eztrace-ring", "received-before-sent", 20), ("eztrace-probe", "never-recorded", 5)]
    {
        let capture = Capture::open(name);
        capture.ledger("rank.1/ledger.jsonl", |lines| lines[0]["host"] = "node02".into());
        let report = capture.verify(".");
        assert_eq!(report.causes(), [cause]);
        assert_eq!(report.errors()[0]["count"], count);
    }
}

#[test]
fn malformed_counts_what_the_damage_took() {
    let cut =
        |file: &'static str, len: usize| move |c: &Capture| c.write(file, &c.read(file)[..len]);
    has(
        &rocprofv3().damaged("cut-short", 55, cut(CSV, 3000)),
        json!({"damage": [{"at": {"line": 40}}]}),
    );
    rocprofv3().damaged("cut-short", 93, cut(JSON, 20_000));
    rocprofv3().damaged("dangling-reference", 1, |c| {
        c.sql(ROCPD, "UPDATE rocpd_region@ SET tid = 5 WHERE id = 30")
    });
    rocprofv3().damaged("incomplete-record", 1, |c| {
        c.records(|records| records[9]["end_timestamp"] = Value::Null)
    });
    let open = uftrace()
        .damaged("never-ends", 1, |c| c.lines(CHROME, |l| drop(l.remove(nth(l, 6, "MPI_Send")))));
    first_example(&open, json!({"name": "MPI_Send", "ordinal": 3}));
    uftrace().damaged("ledger-damaged", 1, |c| c.lines(LEDGER, |lines| lines[9].truncate(30)));
}

#[test]
fn a_little_damage_does_not_excuse_a_large_loss() {
    let capture = rocprofv3();
    capture.records(|records| {
        records[9]["end_timestamp"] = Value::Null;
        records.drain(20..30);
    });
    assert_eq!(capture.verify(".").causes(), ["incomplete-record", "lost"]);
}

#[test]
fn no_trace() {
    uftrace().damaged("no-output", 63, |c| c.remove(CHROME));
    uftrace().damaged("layer-absent", 63, |c| c.write(CHROME, r#"{"traceEvents":[]}"#));
    let layer = rocprofv3().damaged("layer-absent", 93, |c| c.records(Vec::clear));
    assert_eq!(layer["layer"], "marker");
    let format =
        Capture::open("rocprofv3-per-rank").damaged("format-absent", 14, |c| c.remove(ROCPD));
    assert_eq!(format["format"], "rocpd");
}

#[test]
fn an_absent_layer_is_an_error_if_it_was_asked_for_and_a_doubt_if_nothing_says() {
    let capture = Capture::open("nsys-ring");
    (0..2).for_each(|rank| {
        capture.sql(
            &format!("rank.{rank}/out.sqlite"),
            "DELETE FROM NVTX_EVENTS; DELETE FROM META_DATA_CAPTURE",
        )
    });
    has(
        &capture.verify(".").0,
        json!({"verdict": "unverified", "no_verdict": {"cause": "layer-in-doubt"}}),
    );
    assert!(capture.run("verify .").err.contains("--expect"));
    assert_eq!(capture.verify(". --expect mpi,marker").causes(), ["layer-absent"]);
    let not_asked = capture.verify(". --expect mpi");
    not_asked.passed(126);
    assert_eq!((not_asked.findings().len(), not_asked.left_unchecked("layer-not-asked")), (0, 2));
    assert_eq!(rocprofv3().verify(". --expect mpi").causes(), ["layer-not-carried"]);
}

#[test]
fn nothing_compared_is_no_pass() {
    let capture = rocprofv3();
    capture.ledger(LEDGER, |lines| lines.retain(|line| line["layer"] != "marker"));
    assert_eq!(capture.verify("rank.0").0["no_verdict"]["cause"], "nothing-compared");
    has(
        &capture.verify("rank.0 --expect none").0,
        json!({"verdict": "unverified", "no_verdict": null}),
    );
}

#[test]
fn wrong_process() {
    const SIBLING: &str = "rank.1/out_marker_api_trace.csv";
    let mixed = rocprofv3().damaged("shared-output", 4, |c| {
        c.lines(CSV, |lines| {
            lines.extend(c.text(SIBLING).lines().skip(1).take(4).map(str::to_owned))
        });
    });
    has(&mixed, json!({"values": {"other": {"rank": 1}}}));
    for path in [".", "rank.0"] {
        uftrace().damaged_with(path, "wrong-directory", 63, |c| {
            c.write(CHROME, c.read("rank.1/trace.json"))
        });
        rocprofv3().damaged_with(path, "wrong-directory", 95, |c| {
            c.write("rank.0/b.json", c.read("rank.1/out_results.json"))
        });
    }
    rocprofv3().damaged("shared-output", 10, |c| c.replace(CSV, "20204,20235", "777,20235"));
    rocprofv3().damaged("wrong-directory", 93, |c| c.replace(JSON, "\"pid\":20204", "\"pid\":777"));
}

#[test]
fn ranks_that_wrote_over_each_other_are_one_finding() {
    let capture = rocprofv3();
    let [first, second] = [0, 1].map(|rank| format!("rank.{rank}/out_marker_api_trace.csv"));
    capture.damaged("shared-output", 45, |c| {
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
        uftrace().damaged("unfinished", 0, |c| c.lines(LEDGER, |lines| lines.truncate(20)));
    assert_eq!(stopped["values"]["phase"], "run");
    assert_eq!(uftrace().damaged("ledger-absent", 0, |c| c.remove("rank.1"))["rank"], 1);
    assert_eq!(
        rocprofv3().damaged("ledger-absent", 0, |c| c.remove("rank.1/ledger.jsonl"))["rank"],
        1
    );
    uftrace().damaged("ledger-empty", 0, |c| c.write(LEDGER, ""));
}

#[test]
fn wrong_result() {
    let finding = uftrace().damaged("wrong-result", 0, |c| {
        c.replace(LEDGER, r#""end":"ok""#, r#""end":"wrong-result","message":"2 + 2 is 5""#);
    });
    assert_eq!(finding["values"]["message"], "2 + 2 is 5");
}
