//! Ledgers as `witness` writes them: with the profiler outside, stopped early, or with doubts.

use serde_json::{Value, json};

use crate::support::{CHROME, Capture, LEDGER, add, event, first_example};

/// One rank with a call of each name in turn. The k-th bracket is from 100k + 10 to 100k + 20 µs,
/// and uftrace's event for it lies `margin` µs further out at each end.
fn run(names: &[&str], margin: i64, header: Value) -> Capture {
    let bracket = |k: usize| (100 * k as i64 + 1010, 100 * k as i64 + 1020);
    let capture = Capture::with_ledger(names.iter().enumerate().map(|(k, name)| {
        let (t0, t1) = bracket(k);
        json!({"layer": "mpi", "name": name, "tid": 100, "t0": 1000 * t0, "t1": 1000 * t1})
    }));
    capture.ledger(LEDGER, |lines| {
        lines[0]["monotonic_offset"] = json!([0, 0]);
        lines[0].as_object_mut().unwrap().extend(header.as_object().unwrap().clone());
    });
    let events = names
        .iter()
        .enumerate()
        .map(|(k, name)| call(name, bracket(k).0 - margin, 10 + 2 * margin));
    let trace = json!({"traceEvents": events.collect::<Vec<_>>(), "metadata": {"version": "uftrace v0.13"}});
    capture.write(CHROME, trace.to_string());
    capture
}

fn call(name: &str, start: i64, length: i64) -> Value {
    json!({"ph": "X", "pid": 100, "tid": 100, "name": name, "ts": start, "dur": length})
}

fn edit(capture: &Capture, edit: impl FnOnce(&mut Vec<Value>)) {
    capture.json(CHROME, |trace| edit(trace["traceEvents"].as_array_mut().unwrap()));
}

const CALLS: [&str; 6] = ["MPI_Send", "MPI_Recv", "MPI_Send", "MPI_Recv", "MPI_Send", "MPI_Wtime"];

fn outside() -> Capture {
    run(&CALLS, 4, json!({"relation": "outside"}))
}

#[test]
fn the_header_says_which_of_the_two_contains_the_other() {
    let report = outside().verify(".");
    report.passed(6);
    assert_eq!(report.answer("chrome", ("mpi", "MPI_Send"), "duration"), Some("verified"));
    assert_eq!(
        run(&CALLS, 4, json!({"relation": "inside"})).verify(".").causes(),
        ["impossible-time"]
    );
    assert_eq!(
        run(&CALLS, -4, json!({"relation": "outside"})).verify(".").causes(),
        ["impossible-time"]
    );
}

#[test]
fn an_event_from_outside_covers_its_bracket_and_no_neighbours() {
    let damaged = |start, length| {
        outside().damaged("impossible-time", 1, |capture| {
            edit(capture, |events| {
                add(&mut events[2]["ts"], start);
                add(&mut events[2]["dur"], length);
            })
        })
    };
    first_example(&damaged(0, -7), json!({"edge": "end", "by_ns": 3000}));
    first_example(&damaged(0, 89), json!({"edge": "end", "other": "MPI_Recv", "by_ns": 3000}));
    first_example(&damaged(-89, 89), json!({"edge": "start", "other": "MPI_Recv", "by_ns": 3000}));
    outside().damaged("lost", 1, |capture| edit(capture, |events| drop(events.remove(2))));
}

#[test]
fn unlike_an_implicit_task_it_must_end() {
    let capture = outside();
    edit(&capture, |events| {
        events[5] = json!({"ph": "B", "pid": 100, "tid": 100, "name": "MPI_Wtime", "ts": 1506})
    });
    assert_eq!(capture.verify(".").causes(), ["never-ends"]);
}

fn stopped() -> Capture {
    let capture = run(&CALLS, -4, json!({}));
    capture.ledger(LEDGER, |lines| {
        lines.truncate(4);
        lines.push(json!({"end": "stopped", "message": "full", "t": 1_210_000}));
    });
    capture
}

#[test]
fn a_stopped_ledger_is_judged_as_far_as_it_goes() {
    let report = stopped().verify(".");
    report.passed(3);
    assert_eq!(report.left_unchecked("ledger-stopped"), 1);
    stopped().damaged("lost", 1, |capture| edit(capture, |events| drop(events.remove(2))));
    let extra = |events: &mut Vec<Value>| events.push(call("MPI_Send", 1150, 5));
    stopped().damaged("extra-events", 1, |capture| edit(capture, extra));
}

#[test]
fn a_ledger_that_stopped_before_its_first_event_gives_no_verdict() {
    let capture = stopped();
    capture.ledger(LEDGER, |lines| lines.retain(|line| line["layer"].is_null()));
    let report = capture.verify(".");
    assert!(report.0["no_verdict"]["cause"] == "ledger-empty" && report.errors().is_empty());
}

#[test]
fn only_a_local_call_inside_another_may_be_mpis_own() {
    let with = |header, name, start| {
        let capture = run(&CALLS, -4, header);
        edit(&capture, |events| events.push(call(name, start, 1)));
        capture.verify(".").causes().join(" ")
    };
    assert_eq!(with(json!({"interposed": true}), "MPI_Wtime", 1011), "");
    assert_eq!(with(json!({"interposed": true}), "MPI_Wtime", 1050), "extra-events");
    assert_eq!(with(json!({"interposed": true}), "MPI_Recv", 1011), "extra-events");
    assert_eq!(with(json!({}), "MPI_Wtime", 1011), "extra-events");
}

#[test]
fn a_receive_may_get_less_than_it_posted_but_not_more() {
    let answer = |change: i64, at_most: bool| {
        let capture = Capture::open("nsys-ring");
        capture.ledger(LEDGER, |lines| {
            let receive = event(lines, 1, "MPI_Recv");
            add(&mut receive["bytes"], change);
            receive["at_most"] = at_most.into();
        });
        capture.verify(".").answer("nsys", ("mpi", "MPI_Recv"), "bytes").unwrap().to_owned()
    };
    assert_eq!(
        [answer(1, true), answer(-1, true), answer(1, false)],
        ["may-be-right", "faulty", "faulty"]
    );
}

#[test]
fn a_trace_may_keep_a_wildcard_only_where_there_was_one() {
    let answer = |wildcard: bool| {
        let capture = Capture::open("nsys-ring");
        let receives = "textId IN (SELECT id FROM StringIds WHERE value = 'MPI_Recv')";
        capture.sql(
            "rank.0/out.sqlite",
            &format!("UPDATE MPI_P2P_EVENTS SET remoteRank = -1 WHERE {receives}"),
        );
        capture.ledger(LEDGER, |lines| {
            lines.iter_mut().for_each(|line| line["wildcard"] = wildcard.into())
        });
        capture.verify(".").answer("nsys", ("mpi", "MPI_Recv"), "peer").unwrap().to_owned()
    };
    assert_eq!([answer(true), answer(false)], ["may-be-right", "faulty"]);
}

#[test]
fn a_profiler_that_was_not_asked_for_mpi_owes_an_interposer_no_trace() {
    let verify = |layer| {
        let attached = json!({"profiler": "rocprofv3", "layers": [layer]});
        let capture = run(&CALLS, 0, json!({"interposed": true, "attached": attached}));
        capture.remove(CHROME);
        capture.verify(".")
    };
    assert_eq!(verify("marker").0["no_verdict"]["cause"], "nothing-compared");
    assert_eq!(verify("mpi").causes(), ["no-output"]);
}
