//! Lengths that the ledgers of several ranks prove, and the totals of profiles.

use serde_json::Value;

use crate::support::*;

const PROFILE: &str = "rank.0/wall_clock-0.json";

/// Lets every event of a name in rank 0's Chrome trace end as it begins.
fn shorten(capture: &Capture, name: &str) {
    capture.json(CHROME, |root| {
        let mut begun = Value::Null;
        for event in root["traceEvents"].as_array_mut().unwrap() {
            match event["ph"].as_str().filter(|_| event["name"] == name) {
                Some("B") => begun = event["ts"].clone(),
                Some(_) => event["ts"] = begun.clone(),
                None => {}
            }
        }
    });
}

#[test]
fn a_wait_cannot_end_before_the_other_rank_has_come() {
    for name in ["MPI_Recv", "MPI_Allreduce"] {
        let capture = Capture::open("uftrace-ring");
        let report = capture.verify(".");
        assert_eq!(report.answer("chrome", ("mpi", name), "duration"), Some("no-lower-bound"));
        shorten(&capture, name);
        let report = capture.verify(".");
        assert_eq!(report.causes(), ["ends-too-early"]);
        has(
            report.errors()[0],
            serde_json::json!({"rank": 0, "name": name, "examples": [{"rank": 1}]}),
        );
        assert_eq!(report.answer("chrome", ("mpi", name), "duration"), Some("faulty"));
    }
}

#[test]
fn ledgers_prove_nothing_across_clocks_or_with_calls_left_out() {
    let capture = Capture::open("uftrace-ring");
    shorten(&capture, "MPI_Recv");
    capture.ledger("rank.1/ledger.jsonl", |lines| lines[0]["clock_id"] = "another".into());
    assert!(capture.verify(".").errors().is_empty());

    let capture = Capture::open("uftrace-ring");
    capture.ledger("rank.1/ledger.jsonl", |lines| event(lines, 1, "MPI_Send")["tag"] = Value::Null);
    assert!(capture.verify(".").errors().is_empty());
}

fn scale(capture: &Capture, name: &str, factor: f64) {
    capture.json(PROFILE, |root| {
        let rows = root["timemory"]["wall_clock"]["ranks"][0]["graph"].as_array_mut().unwrap();
        let row = rows.iter_mut().find(|row| row["prefix"].as_str().unwrap().ends_with(name));
        let total = &mut row.unwrap()["entry"]["repr_data"];
        *total = (total.as_f64().unwrap() * factor).into();
    });
}

#[test]
fn a_profiles_totals_must_fit_the_ledger() {
    let capture = Capture::open("rocprofsys-ring");
    capture.damaged("wrong-total", 20, |capture| scale(capture, "MPI_Allreduce", 10.0));
    capture.damaged("wrong-total", 20, |c| {
        c.replace("rank.0/wall_clock-0.txt", " 0.002747 ", " 0.274700 ")
    });

    let capture = Capture::open("rocprofsys-ring");
    capture.ledger(LEDGER, |lines| event(lines, 1, "MPI_Barrier")["min"] = 100_000.into());
    capture.damaged("wrong-total", 1, |capture| scale(capture, "MPI_Barrier", 0.5));
}

#[test]
fn without_a_ledger_they_must_fit_the_events() {
    for factor in [10.0, 0.1] {
        let damage = |capture: &Capture| scale(capture, "MPI_Init_thread", factor);
        Capture::open("rocprofsys-ring").damaged_with("--no-ledger .", "wrong-total", 1, damage);
    }
}

/// The ways in which users have reported ranges to go wrong in a database.
#[test]
fn a_range_that_is_doubled_or_collapsed_in_rocpd_fails() {
    let sleep = "event_id IN (SELECT id FROM rocpd_event@ WHERE extdata LIKE '%\"sleep\"%')";
    let columns = "nid, pid, tid, start, end, name_id, event_id";
    for (cause, edit) in [
        ("too-short", "UPDATE rocpd_region@ SET end = start + 900".to_owned()),
        ("too-short", "UPDATE rocpd_region@ SET start = end".to_owned()),
        (
            "extra-events",
            format!("INSERT INTO rocpd_region@ ({columns}) SELECT {columns} FROM rocpd_region@"),
        ),
    ] {
        let sql = format!("{edit} WHERE {sleep}");
        Capture::open("rocprofv3-ring").damaged_with(ROCPD, cause, 1, |c| c.sql(ROCPD, &sql));
    }
}
