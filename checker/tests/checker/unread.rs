//! Files and tables that are known and not read, and irregularities that lose nothing.

use serde_json::{Value, json};

use crate::support::*;

const MPIP: &str = "@ mpiP\n@ Command : allreduce 30\n";

/// What `verify` and `summary` both say is not read.
#[track_caller]
fn unread_parts(capture: &Capture, path: &str) -> Vec<Value> {
    let [verified, summarised] = ["verify --no-ledger", "summary"].map(|command| {
        let out: Value =
            serde_json::from_str(&capture.run(&format!("{command} --json {path}")).out).unwrap();
        let entries = out["not_checked"].as_array().unwrap().iter();
        let parts = entries.filter(|entry| entry["cause"] == "unread-part");
        parts.map(|entry| entry["values"]["part"].clone()).collect::<Vec<_>>()
    });
    assert_eq!(verified, summarised);
    verified
}

#[test]
fn other_kinds_of_output_are_named_and_fail_nothing() {
    for (name, content) in [
        ("out_kernel_stats.csv", "\"Name\",\"Calls\",\"TotalDurationNs\"\n"),
        ("results.csv", "\"Index\",\"KernelName\",\"gpu-id\"\n"),
        ("out_cuda_gpu_trace.csv", "Start (ns),Duration (ns),CorrId,Name\n"),
        ("app.2.1.mpiP", MPIP),
        ("profile.0.0.0", "12 templated_functions_MULTI_TIME\n"),
        ("profile.cubex", "anchor.xml"),
    ] {
        let (beside, alone) = (Capture::open("rocprofv3-per-rank"), Capture::empty());
        beside.write(&format!("rank.0/{name}"), content);
        alone.write(name, content);
        for report in [beside.verify(". --strict"), alone.verify("--no-ledger --strict .")] {
            assert_eq!(
                (report.findings().len(), report.left_unchecked("unread-format")),
                (0, 1),
                "{name}"
            );
        }
    }
}

#[test]
fn a_run_with_only_such_output_gets_no_verdict() {
    let capture = Capture::with_ledger([
        json!({"layer": "mpi", "name": "MPI_Send", "tid": 100, "t0": 1, "t1": 2}),
    ]);
    capture.write("app.2.1.mpiP", MPIP);
    for path in [".", "rank.0"] {
        let report = capture.verify(path);
        assert!(report.findings().is_empty() && report.0["no_verdict"]["cause"] == "unread-format");
    }
    let asked = json!({"profiler": "rocprof-sys", "layers": ["mpi"], "formats": ["perfetto"]});
    capture.ledger(LEDGER, |lines| lines[0]["attached"] = asked);
    assert_eq!(capture.verify(".").causes(), ["no-output"]);
}

#[test]
fn databases_of_other_profilers_are_named_whether_compressed_or_not() {
    for table in ["rocpd_api_ops(id)", "StringTable(value)", "HIP(\"BeginNs\")"] {
        let capture = Capture::empty();
        capture.sql("a.sqlite", &format!("CREATE TABLE {table}"));
        capture.write("b.sqlite.gz", gzip(&capture.read("a.sqlite")));
        assert_eq!(
            capture.verify("--no-ledger --strict .").left_unchecked("unread-format"),
            2,
            "{table}"
        );
    }
}

#[test]
fn tables_and_sections_are_listed_only_if_they_hold_records() {
    let capture = Capture::open("nsys2026-f08");
    let file = "rank.0/out.sqlite";
    capture.sql(file, "CREATE TABLE OSRT_API(start, end)");
    assert!(unread_parts(&capture, file).is_empty());
    capture.sql(file, "INSERT INTO OSRT_API VALUES (1, 2)");
    assert_eq!(unread_parts(&capture, file), ["table OSRT_API"]);
    assert!(capture.verify("--no-ledger rank.0").findings().is_empty());

    let capture = Capture::open("rocprofv3-ring");
    assert!(unread_parts(&capture, ".").is_empty());
    capture.sql(ROCPD, "INSERT INTO `rocpd_pmc_event@`(pmc_id, value) VALUES (1, 16)");
    assert_eq!(unread_parts(&capture, ROCPD), ["table rocpd_pmc_event"]);
    capture.json(JSON, |root| {
        let process = &mut root["rocprofiler-sdk-tool"][0];
        process["buffer_records"]["pc_sample_host_trap"] = json!([{}]);
        process["callback_records"]["counter_collection"] = json!([{}]);
    });
    assert_eq!(
        unread_parts(&capture, JSON),
        ["section pc_sample_host_trap", "section counter_collection"]
    );
}

#[test]
fn json_that_is_not_utf8_gets_a_warning() {
    for (bytes, causes) in [("größe".as_bytes(), &[][..]), (b"gr\xf6\xdfe", &["not-utf8"])] {
        let capture = Capture::open("rocprofv3-ring");
        let text = capture.read(JSON);
        let end = text.iter().rposition(|&byte| byte == b'}').unwrap();
        capture.write(JSON, [&text[..end], b",\"note\":\"", bytes, b"\"}"].concat());
        let report = capture.verify(JSON);
        report.passed(93);
        assert_eq!(
            report.findings().iter().map(|finding| &finding["cause"]).collect::<Vec<_>>(),
            causes
        );
    }
}

#[test]
fn a_newline_after_an_otf2_files_end_loses_nothing() {
    let capture = Capture::open("rocprofv3-ring");
    let before = capture.verify("rank.0").0["compared"].as_u64().unwrap();
    for file in ["rank.0/out_results.def", "rank.0/out_results/1.evt"] {
        capture.write(file, [capture.read(file), b"\n".to_vec()].concat());
    }
    capture.verify("rank.0 --strict").passed(before);
}

#[test]
fn a_misspelt_key_of_a_rule_is_named() {
    let capture = Capture::open("rocprofv3-ring");
    let query = json!({"description": "", "error_message": "", "query": "SELECT 1", "expected_result": 1, "comparision": "less_than"});
    let table = json!({"name": "regions", "required_columns": [], "min_row": 1000, "validation_queries": [query]});
    capture.write("r.json", json!({"_comment": "", "required_tables": [table]}).to_string());
    let report = capture.verify("rank.0 --rules r.json");
    let keys: Vec<_> = report.findings().iter().map(|finding| &finding["values"]["key"]).collect();
    assert_eq!(keys, ["comparision", "min_row"]);
    let output = capture.run(&format!("rocpd -db {ROCPD} -r r.json"));
    assert!(output.code == 0 && output.out.contains("min_row"));
}

#[test]
fn perfs_samples_must_be_distinct_and_where_the_time_went() {
    let functions = [("a", 2_000_000_000), ("b", 2_000_000_000)];
    let mut lines = functions.map(|(name, cpu)| json!({"function": name, "cpu": cpu})).to_vec();
    lines.push(json!({"phase": "run", "t": 5_000_000_000_u64}));
    let capture = Capture::with_ledger(lines);
    let sample = |index: usize, function: &str| json!({"timestamp": 1 + index, "pid": 100, "tid": 100, "callchain": [{"symbol": function}]});
    let verify = |samples: Vec<Value>| {
        let samples = Value::from(samples);
        capture.write(
            "rank.0/perf.json",
            format!(r#"{{"linux-perf-json-version":1,"samples":{samples}}}"#),
        );
        capture.verify(".")
    };
    let right = |index: usize| sample(index, functions[index % 2].0);
    verify((0..4000).map(right).collect()).passed(2);
    assert_eq!(
        verify((0..4000).map(|index| right(index / 2)).collect()).causes(),
        ["samples-repeated"]
    );
    let mostly_wrong = |index| if index % 5 == 0 { right(index) } else { sample(index, "wrong") };
    assert_eq!(verify((0..4000).map(mostly_wrong).collect()).causes(), ["samples-elsewhere"]);
}
