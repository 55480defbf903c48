//! A name that the trace wholly lacks: an alias, a gap, or an error.

use serde_json::json;

use crate::support::*;

const NSYS: &str = "rank.0/out.sqlite";
const COPIES: &str = "CUPTI_ACTIVITY_KIND_MEMCPY";

fn rename(from: &str, to: &str) -> String {
    format!("UPDATE StringIds SET value = '{to}' WHERE value = '{from}'")
}

#[test]
fn openmp_events_under_an_unknown_name_are_matched_with_a_warning() {
    let capture = Capture::open("nsys2023-barrier");
    assert!(capture.verify(". --strict").0["verdict"] == "pass");
    capture.sql(NSYS, &rename("Barrier", "Rendezvous"));
    let report = capture.verify(".");
    report.passed(5);
    has(
        &report.findings()[0],
        json!({"cause": "other-name", "name": "omp_barrier", "values": {"actual": "Rendezvous"}}),
    );
    let one = "(SELECT id FROM StringIds WHERE value = 'Rendezvous')";
    let lose = format!(
        "DELETE FROM OPENMP_EVENT_KIND_SYNC_REGION WHERE nameId = {one} AND globalTid = (SELECT min(globalTid) FROM OPENMP_EVENT_KIND_SYNC_REGION)"
    );
    capture.damaged("lost", 1, |c| c.sql(NSYS, &lose));
}

#[test]
fn a_barrier_inside_a_lost_region_does_not_pass_for_it() {
    let lose = |c: &Capture| c.sql(NSYS, "DELETE FROM OPENMP_EVENT_KIND_PARALLEL");
    assert_eq!(
        Capture::open("nsys2023-barrier").damaged("never-recorded", 1, lose)["name"],
        "omp_parallel"
    );
}

#[test]
fn an_mpi_call_under_another_name_is_an_error() {
    let finding = Capture::open("nsys-ring")
        .damaged("misnamed", 20, |c| c.sql(NSYS, &rename("MPI_Send", "MPI_Ssend")));
    assert_eq!(finding["values"]["actual"], "MPI_Ssend");
}

#[test]
fn a_copy_under_another_direction_is_a_wrong_argument() {
    let finding = Capture::open("nsys-target-omp").damaged("wrong-direction", 36, |c| {
        c.sql(NSYS, &format!("UPDATE {COPIES} SET copyKind = 8"))
    });
    assert_eq!(finding["kind"], "wrong-argument");
}

#[test]
fn a_local_call_is_a_gap_and_one_that_moves_data_is_an_error() {
    let report = Capture::open("nsys2026-lammps-cart").verify(".");
    report.passed(1258);
    assert_eq!(report.answer("nsys", ("mpi", "MPI_Cart_shift"), "count"), Some("local-call"));
    let transfer = |c: &Capture| c.replace(LEDGER, "MPI_Cart_create", "MPI_Get_accumulate");
    Capture::open("nsys2026-lammps-cart").damaged("never-recorded", 1, transfer);
}

#[test]
fn a_local_call_that_another_ranks_trace_has_is_lost() {
    let lose =
        |c: &Capture| c.lines(CHROME, |lines| lines.retain(|line| !line.contains("MPI_Comm_rank")));
    Capture::open("uftrace-ring").damaged("lost", 1, |c| {
        for rank in 0..2 {
            c.replace(&format!("rank.{rank}/ledger.jsonl"), "MPI_Init_thread", "MPI_Comm_rank");
            c.replace(&format!("rank.{rank}/trace.json"), "MPI_Init_thread", "MPI_Comm_rank");
        }
        lose(c);
    });
}

#[test]
fn a_call_that_is_recorded_only_sometimes_must_be_right_when_it_is() {
    let capture = Capture::open("nsys-ring");
    capture.replace(LEDGER, "MPI_Recv", "MPI_Testany");
    capture.sql(NSYS, &rename("MPI_Recv", "MPI_Testany"));
    let tests =
        "MPI_P2P_EVENTS WHERE textId = (SELECT id FROM StringIds WHERE value = 'MPI_Testany')";
    capture.sql(NSYS, &format!("DELETE FROM {tests} AND rowid > 10"));
    let report = capture.verify(".");
    assert_eq!(
        (report.causes().len(), report.answer("nsys", ("mpi", "MPI_Testany"), "count")),
        (0, Some("unrecorded"))
    );
    let first = format!("(SELECT min(rowid) FROM {tests})");
    capture.damaged("wrong-value", 1, |c| {
        c.sql(NSYS, &format!("UPDATE MPI_P2P_EVENTS SET tag = 77 WHERE rowid = {first}"))
    });
}

/// rocprofv3's CSV files for one kernel and three copies, of which HIP ran two as a kernel of its own.
fn blitted(kernels_traced: bool, small: u64) -> Capture {
    const T: i64 = 3_446_800_000_000;
    let capture = Capture::open("rocprofv3-ring");
    capture.ledger(LEDGER, |lines| {
        lines.retain(|line| line["layer"].is_null());
        for (i, (name, bytes)) in (0..).zip([("host-to-device", 1 << 20), ("device-to-device", 1 << 20), ("device-to-host", small)]) {
            lines.insert(1, json!({"layer": "copy", "name": name, "t0": T + i * 1_000_000, "t1": T + i * 1_000_000 + 500_000, "bytes": bytes}));
        }
    });
    let times =
        |i: i64| format!("{},{}\n", T + i * 1_000_000 + 100_000, T + i * 1_000_000 + 200_000);
    let copies = format!(
        "Kind,Direction,Stream_Id,Start_Timestamp,End_Timestamp\nMEMORY_COPY,MEMORY_COPY_HOST_TO_DEVICE,0,{}",
        times(0)
    );
    capture.write("rank.0/gpu_memory_copy_trace.csv", copies);
    let blits =
        [1, 2].map(|i| format!("KERNEL_DISPATCH,__amd_rocclr_copyBuffer,0,{}", times(i))).concat();
    if kernels_traced {
        capture.write(
            "rank.0/gpu_kernel_trace.csv",
            format!("Kind,Kernel_Name,Stream_Id,Start_Timestamp,End_Timestamp\n{blits}"),
        );
    }
    [CSV, JSON, ROCPD, PFTRACE, "rank.0/out_results.otf2"]
        .into_iter()
        .for_each(|file| capture.remove(file));
    capture
}

#[test]
fn a_copy_that_hip_runs_as_a_kernel_is_no_loss() {
    blitted(true, 16_384).verify("rank.0 --strict").passed(3);
    let untraced = blitted(false, 16_384).verify("rank.0");
    untraced.passed(1);
    assert_eq!(
        untraced.answer("csv", ("copy", "device-to-device"), "count"),
        Some("recorded-in-layer")
    );
    for kernels_traced in [true, false] {
        let report = blitted(kernels_traced, 16_385).verify("rank.0");
        assert!(
            matches!(report.errors()[..], [only] if only["name"] == "device-to-host"),
            "{:#}",
            report.0
        );
    }
}
