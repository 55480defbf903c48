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
        assert_eq!(report.left_unchecked("completeness was not checked"), 1);
        assert!(
            capture.run(&format!("verify {ALONE}")).out.contains("completeness was not checked")
        );
    }
}

#[test]
fn real_faults_that_show_without_a_ledger() {
    for (name, kind) in [
        ("eztrace-ring", "clock-skew"),
        ("eztrace-probe", "missing"),
        ("rocprofv3-small-buffer", "missing"),
        ("rocprofv3-quote", "malformed"),
        ("rocprofv3-semicolon", "malformed"),
        ("rocprofv3-bare", "no-trace"),
    ] {
        assert_eq!(Capture::open(name).verify(ALONE).kinds(), [kind], "{name}");
    }
}

#[test]
fn the_format_that_disagrees_with_the_others_is_blamed() {
    let damaged = |kind: &str, file: &str, damage: &dyn Fn(&Capture)| {
        let finding = Capture::open("rocprofv3-ring").damaged_with(ALONE, kind, 1, damage);
        assert_eq!(finding["file"], format!("./{file}"));
    };
    damaged("missing", CSV, &|c| c.lines(CSV, |lines| drop(lines.remove(9))));
    damaged("surplus", JSON, &|c| c.records(|records| records.push(records[9].clone())));
    damaged("time", ROCPD, &|c| {
        c.sql(ROCPD, "UPDATE rocpd_region@ SET end = end + 1 WHERE id = 30")
    });
    damaged("time", JSON, &|c| {
        c.records(|records| add(&mut records[9]["end_timestamp"], -1_000_000))
    });
    Capture::open("rocprofsys-ring").damaged_with(ALONE, "missing", 1, |c| {
        c.json("rank.0/wall_clock-0.json", |root| {
            add(&mut root["timemory"]["wall_clock"]["ranks"][0]["graph"][7]["entry"]["laps"], -1)
        });
    });
}

#[test]
fn a_send_needs_its_receive() {
    let lose =
        |c: &Capture| c.sql("rank.1/out.sqlite", "DELETE FROM MPI_P2P_EVENTS WHERE rowid = 7");
    says(&Capture::open("nsys-ring").damaged_with(ALONE, "missing", 1, lose), "only one end");
}

#[test]
fn expectations_stand_in_for_a_ledger() {
    let capture = Capture::open("nsys-kernels");
    assert_eq!(capture.verify(". --expect kernel,mpi").0["verdict"], "unverified");
    assert_eq!(capture.verify(". --expect shmem").kinds(), ["no-trace"]);
}
