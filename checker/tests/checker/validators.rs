//! The replacements for ROCm's validators: their flags and exit codes.

use serde_json::{Value, json};

use crate::devices::add_rocshmem;
use crate::support::*;

fn rules(table: Value) -> String {
    json!({"required_tables": [table], "_comment": "ignored"}).to_string()
}

fn query(sql: &str, comparison: &str, expected: Value) -> String {
    let query = json!({"description": "d", "error_message": "it failed", "query": sql, "comparison": comparison,
        "expected_result": expected, "gpu_category_to_skip": ["apu"], "requires": "power"});
    rules(
        json!({"name": "regions", "required_columns": ["tid", "start"], "validation_queries": [query]}),
    )
}

/// A rule's failure is a text from the rules file, or from the validator that is replaced.
#[track_caller]
fn fails_with(finding: &serde_json::Value, text: &str) {
    assert!(finding["values"]["failure"].as_str().unwrap().contains(text), "{finding:#}");
}

#[test]
fn rocpd_exit_codes() {
    const COUNT: &str = "SELECT 0, COUNT(*) AS count FROM {table_name};";
    let capture = Capture::open("rocprofv3-ring");
    let before = capture.read(ROCPD);
    for (file, code) in [
        (query(COUNT, "equals", json!(91)), 0),
        (query(COUNT, "equals", json!(91.0)), 0),
        (query(COUNT, "equals", json!("91")), 65),
        (query(COUNT, "not_equals", json!(91)), 65),
        (query(COUNT, "greater_than", json!(91)), 65),
        (query(COUNT, "greater_than_or_equal", json!(91)), 0),
        (query(COUNT, "less_than", json!(91.5)), 0),
        (query(COUNT, "less_than_or_equal", json!(90)), 65),
        (query(COUNT, "about", json!(91)), 1),
        (query("SELECT 1 WHERE 0", "equals", Value::Null), 0),
        (query("SELECT 1 WHERE 0", "less_than", json!(1)), 1),
        (query("SELECT COUNT(*) FROM regions WHERE name = \"nothing\"", "equals", json!(0)), 0),
        (query("SELECT nonsense", "equals", json!(0)), 65),
        (query("DELETE FROM sqlite_sequence", "equals", Value::Null), 65),
        (query("VACUUM INTO 'copy.db'", "equals", Value::Null), 65),
        (rules(json!({"name": "regions", "required_columns": ["TID"]})), 65),
        (rules(json!({"name": "kernels", "required_columns": []})), 65),
        (rules(json!({"name": "kernels", "required_columns": [], "min_rows": 0})), 0),
        (rules(json!({"name": "absent", "required_columns": [], "min_rows": 0})), 65),
        (rules(json!({"name_prefix": "rocpd_string", "required_columns": ["string"]})), 0),
        (rules(json!({"name_prefix": "rocpd_info_", "required_columns": []})), 65),
        (rules(json!({"required_columns": []})), 1),
        (r#"{"required_tables": []}"#.into(), 1),
        ("{".into(), 1),
    ] {
        capture.write("rules.json", &file);
        let output = capture.run(&format!("rocpd -db {ROCPD} -r rules.json"));
        assert_eq!(output.code, code, "{file}\n{}{}", output.out, output.err);
    }
    assert!(capture.read(ROCPD) == before && !capture.path("copy.db").exists());

    capture.write("rules.json", query(COUNT, "equals", json!(0)));
    for (args, code) in [
        (format!("--database {ROCPD} --validation-rules rules.json --gpu-category-to-skip apu"), 0),
        (format!("-db {ROCPD} -r rules.json --gpu-category-to-skip radeon"), 65),
        (format!("-db {ROCPD} -r rules.json --absent-metrics power"), 0),
        (format!("-db {ROCPD} -r rules.json absent.json"), 1),
        (format!("-db {CSV} -r rules.json"), 1),
        ("-db absent.db -r rules.json".into(), 1),
        ("-r rules.json".into(), 64),
    ] {
        assert_eq!(capture.run(&format!("rocpd {args}")).code, code, "{args}");
    }
}

#[test]
fn a_query_that_runs_away_is_stopped() {
    let capture = Capture::open("rocprofv3-ring");
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT COUNT(*) FROM n";
    capture.write("rules.json", query(endless, "equals", json!(0)));
    let output = capture.run(&format!("rocpd -db {ROCPD} -r rules.json --query-timeout 1"));
    assert!(output.code == 65 && output.out.contains("stopped after 1 s"), "{}", output.out);
}

#[test]
fn verify_holds_every_rank_to_the_rules() {
    let capture = Capture::open("rocprofv3-ring");
    capture.write("rules.json", query("SELECT COUNT(*) FROM regions", "greater_than", json!(90)));
    capture.verify(". --rules rules.json").passed(936);
    let stricter = |c: &Capture| {
        c.write("rules.json", query("SELECT COUNT(*) FROM regions", "equals", json!(91)))
    };
    let finding = capture.damaged_with(". --rules rules.json", "rule-failed", 1, stricter);
    assert_eq!(finding["rank"], 1);
    fails_with(&finding, "it failed: got 93, expected == 91");
    assert_eq!(capture.verify(". --ignore rocpd --rules rules.json").causes(), ["no-database"]);
}

#[test]
fn perfetto_rows_and_keys() {
    let capture = Capture::open("rocprofsys-ring");
    for (args, code) in [
        ("", 0),
        ("-t /no/trace_processor -p", 0),
        ("-m host -l witness MPI_Init_thread -c 1 1 -d 0 1", 0),
        ("-m host -l MPI_Init_thread witness -c 1 1 -d 1 0", 1),
        ("-m mpi -s Allreduce Send Recv Barrier -c 20 20 20 1 -d 1 1 1 1", 0),
        ("-m mpi -l Allreduce -c 20 -d 1", 1),
        ("-m mpi -l MPI_Allreduce -c 20 -d 0", 1),
        // The reference passes these two: it stops at the shorter list.
        ("-m mpi -s Allreduce Send Recv Barrier Bcast -c 20 20 20 1 1 -d 1 1 1 1 1", 1),
        ("--key-names return absent --key-counts 67", 1),
        ("-m pthread -l pthread_create -c 2 -d 2", 0),
        ("-l pthread_create MPI_Send -c 3 20", 0),
        ("-s MPI_ -c 62", 0),
        ("-l MPI_Send", 0),
        ("-l MPI_Bcast", 1),
        ("-l MPI_Send -s MPI_Send", 1),
        ("-l MPI_Send -c 20 20 -d 1", 1),
        ("-m host --key-names return arg4-int --key-counts 67 40", 0),
        ("--key-names return --key-counts 66", 1),
        ("--counter-names MPI", 1),
    ] {
        let output = capture.run(&format!("perfetto -i {PROTO} {args}"));
        assert_eq!(
            (output.code, output.out.ends_with(&format!("{PROTO} validated\n"))),
            (code, code == 0),
            "{args}: {}",
            output.out
        );
    }
    capture.write("cut.proto", &capture.read(PROTO)[..9000]);
    capture.write("empty.proto", "");
    for file in ["cut.proto", "empty.proto", "absent.proto", LEDGER] {
        assert_eq!(capture.run(&format!("perfetto -i {file}")).code, 1, "{file}");
    }
}

fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
    let key = u16::from(number) << 3 | 2;
    [&[key as u8 | 0x80, (key >> 7) as u8, bytes.len() as u8][..], bytes].concat()
}

fn packet(bytes: &[u8]) -> Vec<u8> {
    [&[0x0a, bytes.len() as u8][..], bytes].concat()
}

#[test]
fn perfetto_counters_in_plain_and_compressed_packets() {
    let capture = Capture::open("rocprofsys-ring");
    let track = |uuid: u8, name: &str| {
        packet(&field(60, &[&[8, uuid][..], &field(2, name.as_bytes()), &field(8, &[])].concat()))
    };
    let sample = |uuid: u8, time: u8, value: u8| {
        packet(&[&[64, time][..], &field(11, &[72, 4, 88, uuid, 240, 1, value])].concat())
    };
    let mut compressed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(
        &mut compressed,
        &[sample(1, 9, 0), sample(1, 8, 5), sample(2, 8, 0)].concat(),
    )
    .unwrap();
    let samples = packet(&field(50, &compressed.finish().unwrap()));
    capture.write(
        PROTO,
        [capture.read(PROTO), track(1, "MPI Comm Send"), track(2, "GPU Busy"), samples].concat(),
    );
    for (args, code) in [
        ("comm_send", 0),
        ("Send --check-counter-pairing", 0),
        ("Send Busy", 1),
        ("Busy --counter-names-presence-only", 0),
        ("Busy --counter-names-presence-only --check-counter-pairing", 1),
        ("Power --counter-names-presence-only", 1),
    ] {
        assert_eq!(
            capture.run(&format!("perfetto -i {PROTO} --counter-names {args}")).code,
            code,
            "{args}"
        );
    }
}

#[test]
fn timemory_rows() {
    const PROFILE: &str = "rank.0/wall_clock-0.json";
    const THREE: &str = "-m wall_clock -l witness MPI_Init_thread pthread_create -c 1 1 2 -d 0 1 2";
    let capture = Capture::open("rocprofsys-ring");
    let code = |args: &str| capture.run(&format!("timemory -i {PROFILE} {args}")).code;
    assert_eq!([code(THREE), code("-m wall_clock -p")], [0, 0]);
    for wrong in [
        "-m wall_clock -l witness -c 2 -d 0",
        "-m wall_clock -l witness -c 1 -d 1",
        "-m wall_clock -l witness -c 1",
        "-m cpu_clock",
    ] {
        assert_eq!(code(wrong), 1, "{wrong}");
    }
    // The reference passes both of these.
    for (rows, args) in [(2, THREE), (0, "-m wall_clock")] {
        capture.json(PROFILE, |root| {
            root["timemory"]["wall_clock"]["ranks"][0]["graph"]
                .as_array_mut()
                .unwrap()
                .truncate(rows)
        });
        assert_eq!(code(args), 1);
    }
}

#[test]
fn the_rocshmem_test_on_every_rank() {
    const ARGS: &str =
        "--json-input rank.0/out_results.json --rocpd-input rank.0/out_results.db --no-ledger";
    const OTHER: &str = "rank.1/out_results.json";
    let traced = || {
        let capture = Capture::open("rocprofv3-ring");
        (0..2).for_each(|rank| add_rocshmem(&capture, rank));
        capture
    };
    let empty = Capture::open("rocprofv3-ring").verify(ARGS);
    assert!(empty.causes() == ["rule-failed"] && empty.errors().len() == 4);
    assert_eq!(traced().verify(ARGS).0["verdict"], "unverified");
    let lists_newer = |c: &Capture| {
        c.json(OTHER, |root| {
            let kinds = root["rocprofiler-sdk-tool"][0]["strings"]["buffer_records"]
                .as_array_mut()
                .unwrap();
            for kind in kinds.iter_mut().rev().take(2) {
                kind["operations"]
                    .as_array_mut()
                    .unwrap()
                    .extend([json!("signal_add_on_stream"), json!("signal_set_on_stream")]);
            }
        });
    };
    fails_with(
        &traced().damaged_with(ARGS, "rule-failed", 1, lists_newer),
        "no record of signal_add_on_stream",
    );

    type Edit = fn(&mut Value);
    let edits: [(Edit, &str); 5] = [
        (|calls| drop(calls[2].as_object_mut().unwrap().remove("retval")), "lacks the key retval"),
        (|calls| calls[2]["args"] = json!([]), "no list of arguments"),
        (|calls| calls[2]["thread_id"] = 0.into(), "thread id"),
        (|calls| calls[6]["args"][2]["value"] = "32".into(), "nelems 64"),
        (|calls| calls[6]["args"][3]["name"] = "x".into(), "lacks the arguments pe"),
    ];
    for (edit, text) in edits {
        let damage = |c: &Capture| {
            c.json(OTHER, |root| {
                edit(&mut root["rocprofiler-sdk-tool"][0]["buffer_records"]["rocshmem_api"])
            })
        };
        let finding = traced().damaged_with(ARGS, "rule-failed", 1, damage);
        fails_with(&finding, text);
        assert_eq!(finding["rank"], 1);
    }
    traced().damaged_with(ARGS, "format-absent", 1, |c| c.remove(OTHER));
    let capture = traced();
    capture.sql("rank.1/out_results.db", "DELETE FROM rocpd_region@ WHERE event_id = 1001");
    assert_eq!(capture.verify(ARGS).causes(), ["formats-disagree", "rule-failed"]);
}
