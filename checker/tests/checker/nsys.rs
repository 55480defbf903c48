//! What an export of Nsight Systems says of itself, and its messages without a ledger.

use serde_json::json;

use crate::support::*;

const ALONE: &str = "--no-ledger .";
const EXPORT: &str = "rank.0/out.sqlite";

#[test]
fn the_version_comes_from_the_export() {
    for (name, version) in [("nsys2023-barrier", "2023.1.2.0"), ("nsys-ring", "2025.3.2.0")] {
        assert_eq!(Capture::open(name).verify(".").0["checked"][0]["version"], version);
    }
}

#[test]
fn an_empty_trace_is_one_error() {
    let capture = Capture::open("nsys2026-f08");
    let causes = || {
        capture
            .verify("--no-ledger rank.0")
            .findings()
            .iter()
            .map(|f| f["cause"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(causes(), ["nothing-recorded"]);
    capture.sql(
        EXPORT,
        "INSERT INTO META_DATA_CAPTURE VALUES ('START_TRIGGER', 'Immediate'),
            ('MPI_TRACE_OPTIONS:COLLECT_MPI_TRACE', 'true'), ('PROCESS_0:COLLECT_NVTX_TRACE', 'true')",
    );
    assert_eq!(causes(), ["layer-absent"]);
}

#[test]
fn its_record_of_its_options_says_whether_an_absent_layer_was_lost() {
    let capture = Capture::open("nsys-ring");
    capture.sql(EXPORT, "DELETE FROM NVTX_EVENTS WHERE domainId = 0");
    assert_eq!(capture.verify("rank.0").causes(), ["layer-absent"]);
    capture.sql(
        EXPORT,
        "UPDATE META_DATA_CAPTURE SET value = 'false' WHERE name LIKE '%COLLECT_NVTX_TRACE'",
    );
    let report = capture.verify("rank.0");
    assert!(report.0["verdict"] == "pass" && report.left_unchecked("layer-not-asked") > 0);
}

#[test]
fn matched_receives_are_receives() {
    let capture = Capture::open("nsys2026-mrecv");
    let report = capture.verify(ALONE);
    assert!(report.findings().is_empty() && report.left_unchecked("messages-not-paired") == 0);
    capture.damaged_with(ALONE, "unpaired-messages", 1, |c| {
        c.sql(EXPORT, "DELETE FROM MPI_P2P_EVENTS WHERE rowid = 1")
    });
}

#[test]
fn a_sendrecv_of_one_row_hides_no_other_loss() {
    let whole = Capture::open("nsys2026-lammps-cart").verify(ALONE);
    assert!(whole.findings().is_empty() && whole.left_unchecked("messages-not-paired") == 0);
    let report = Capture::open("nsys2026-noledger-loss").verify(ALONE);
    assert_eq!(report.causes(), ["uneven-collectives", "unpaired-messages"]);
}

#[test]
fn a_sendrecv_of_two_rows_is_a_send_and_a_receive() {
    let capture = Capture::open("nsys-ring");
    let exchange = |rank: u32, tags: [u32; 2]| {
        let row = |tag| {
            format!(
            "INSERT INTO MPI_P2P_EVENTS(start, end, globalTid, textId, commHandle, remoteRank, tag)
             SELECT start + 1, end, globalTid, 9999, commHandle, remoteRank, {tag} FROM MPI_P2P_EVENTS LIMIT 1;"
        )
        };
        let name = "INSERT OR IGNORE INTO StringIds VALUES (9999, 'MPI_Sendrecv');
            DELETE FROM MPI_P2P_EVENTS WHERE textId = 9999;";
        capture
            .sql(&format!("rank.{rank}/out.sqlite"), &(name.to_owned() + &tags.map(row).concat()));
    };
    exchange(0, [50, 51]);
    exchange(1, [51, 50]);
    assert!(capture.verify(ALONE).findings().is_empty());
    capture.damaged_with(ALONE, "unpaired-messages", 4, |_| exchange(1, [50, 51]));
}

#[test]
fn a_pushed_range_cannot_end_on_another_thread() {
    let capture = Capture::open("nsys-ring");
    capture
        .sql(EXPORT, "UPDATE NVTX_EVENTS SET endGlobalTid = globalTid + 500 WHERE end IS NOT NULL");
    has(&capture.verify(".").0["findings"], json!([{"cause": "end-on-other-thread", "count": 91}]));
    capture.sql(EXPORT, "UPDATE NVTX_EVENTS SET eventType = 60 WHERE eventType = 59");
    let report = capture.verify(".");
    assert!(report.findings().is_empty() && report.left_unchecked("unread-part") == 1);
}

#[test]
fn the_files_of_several_capture_ranges_are_one_output() {
    let capture = Capture::open("nsys-windows");
    let report = capture.verify(". --strict");
    assert_eq!(
        (&report.0["verdict"], report.0["checked"].as_array().unwrap().len()),
        (&"pass".into(), 1)
    );
    capture.remove("rank.0/out.2.sqlite");
    assert_eq!(capture.verify(".").causes(), ["gap"]);
}
