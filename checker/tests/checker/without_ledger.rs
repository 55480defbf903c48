//! `verify --no-ledger`.

use crate::support::*;

const ALONE: &str = ". --no-ledger";

#[test]
fn sound_traces_are_unverified_and_say_why() {
    for name in [
        "rocprofv3-ring",
        "rocprofsys-ring",
        "uftrace-ring",
        "nsys-ring",
        "nsys-bcast",
        "nsys-second-thread",
        "nsys-kernels",
        "rocprofv3-twice",
    ] {
        let capture = Capture::open(name);
        let report = capture.verify(ALONE);
        assert!(
            report.0["verdict"] == "unverified" && report.0["compared"] == 0,
            "{name}: {:#}",
            report.0
        );
        assert_eq!(report.left_unchecked("no-ledger"), 1);
        assert!(
            capture.run(&format!("verify {ALONE}")).out.contains("completeness was not checked")
        );
    }
}

#[test]
fn real_faults_that_show_without_a_ledger() {
    for (name, cause) in [
        ("eztrace-ring", "received-before-sent"),
        ("eztrace-probe", "unpaired-messages"),
        ("rocprofv3-small-buffer", "buffer-full"),
        ("rocprofv3-quote", "unescaped-name"),
        ("rocprofv3-semicolon", "hot-journal"),
        ("rocprofv3-bare", "no-trace-found"),
    ] {
        assert_eq!(Capture::open(name).verify(ALONE).causes(), [cause], "{name}");
    }
}

#[test]
fn the_format_that_disagrees_with_the_others_is_blamed() {
    let damaged = |(cause, kind): (&str, &str), file: &str, damage: &dyn Fn(&Capture)| {
        let finding = Capture::open("rocprofv3-ring").damaged_with(ALONE, cause, 1, damage);
        has(&finding, serde_json::json!({"kind": kind, "file": format!("./{file}")}));
    };
    damaged(("formats-disagree", "missing"), CSV, &|c| c.lines(CSV, |lines| drop(lines.remove(9))));
    damaged(("formats-disagree", "surplus"), JSON, &|c| {
        c.records(|records| records.push(records[9].clone()))
    });
    damaged(("formats-disagree", "time"), ROCPD, &|c| {
        c.sql(ROCPD, "UPDATE rocpd_region@ SET end = end + 1 WHERE id = 30")
    });
    damaged(("ends-before-start", "time"), JSON, &|c| {
        c.records(|records| add(&mut records[9]["end_timestamp"], -1_000_000))
    });
    Capture::open("rocprofsys-ring").damaged_with(ALONE, "formats-disagree", 1, |c| {
        c.json("rank.0/wall_clock-0.json", |root| {
            add(&mut root["timemory"]["wall_clock"]["ranks"][0]["graph"][7]["entry"]["laps"], -1)
        });
    });
}

#[test]
fn a_send_needs_its_receive() {
    let lose =
        |c: &Capture| c.sql("rank.1/out.sqlite", "DELETE FROM MPI_P2P_EVENTS WHERE rowid = 7");
    Capture::open("nsys-ring").damaged_with(ALONE, "unpaired-messages", 1, lose);
}

#[test]
fn expectations_stand_in_for_a_ledger() {
    let capture = Capture::open("nsys-kernels");
    assert_eq!(capture.verify(". --expect kernel,mpi").0["verdict"], "unverified");
    assert_eq!(capture.verify(". --expect shmem").causes(), ["layer-absent"]);
}

#[test]
fn ranks_must_make_the_same_collective_calls() {
    let report = Capture::open("nsys2026-noledger-loss").verify(ALONE);
    let uneven = report
        .errors()
        .into_iter()
        .find(|finding| finding["cause"] == "uneven-collectives")
        .unwrap();
    has(
        uneven,
        serde_json::json!({"rank": 0, "values": {"call": "MPI_Allreduce", "actual": 39, "expected": 78}}),
    );
}

#[test]
fn eztraces_receives_without_a_record_are_its_known_defect() {
    let report = Capture::open("eztrace-lammps-noledger").verify(ALONE);
    assert!(
        matches!(report.errors()[..], [only] if only["defect"] == "eztrace/wait-without-message")
    );
}
