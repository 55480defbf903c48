//! Kernels, copies, and the records that need an AMD GPU, which are added here to real files in the
//! layouts that rocprofv3's writers use.

use serde_json::{Value, json};

use crate::support::*;

const NSYS: &str = "rank.0/out.sqlite";
const KERNELS: &str = "CUPTI_ACTIVITY_KIND_KERNEL";
/// Inside rank 0's sleep in `rocprofv3-ring`.
const T: i64 = 3_446_795_000_000;
const TID: i64 = 20204;

pub const OPERATIONS: [&str; 9] = [
    "barrier_all_on_stream",
    "quiet_on_stream",
    "sync_all_on_stream",
    "alltoallmem_on_stream",
    "broadcastmem_on_stream",
    "getmem_on_stream",
    "putmem_on_stream",
    "putmem_signal_on_stream",
    "signal_wait_until_on_stream",
];
const PUT_ARGUMENTS: [(&str, &str); 5] =
    [("dest", "0x7f00"), ("source", "0x7f40"), ("nelems", "0x40"), ("pe", "1"), ("stream", "0x1")];

fn record(kind: usize, operation: usize, start: i64, more: Value) -> Value {
    let mut record = json!({"size": 64, "kind": kind, "operation": operation, "thread_id": TID,
        "correlation_id": {"internal": 900, "external": 0}, "start_timestamp": start, "end_timestamp": start + 50});
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

fn arguments(pairs: &[(&str, &str)]) -> Value {
    let list: Vec<Value> = pairs
        .iter()
        .map(|(name, value)| json!({"type": "T", "name": name, "value": value}))
        .collect();
    json!({"args": list, "retval": 0})
}

/// Adds a region with arguments to a rank's database.
fn region(
    capture: &Capture,
    file: &str,
    id: i64,
    (category, name): (&str, &str),
    start: i64,
    arguments: &[(&str, &str)],
) {
    let string = |text: &str| format!("(SELECT id FROM rocpd_string@ WHERE string = '{text}')");
    let mut sql = format!(
        "INSERT OR IGNORE INTO rocpd_string@ (string) VALUES ('{category}'), ('{name}');
         INSERT INTO rocpd_event@ (id, category_id) VALUES ({id}, {});
         INSERT INTO rocpd_region@ (nid, pid, tid, start, end, name_id, event_id)
             SELECT nid, id, id, {start}, {start} + 50, {}, {id} FROM rocpd_info_process@;",
        string(category),
        string(name),
    );
    for (position, (name, value)) in arguments.iter().enumerate() {
        sql += &format!(
            "INSERT INTO rocpd_arg@ (event_id, position, type, name, value) VALUES ({id}, {position}, 'T', '{name}', '{value}');"
        );
    }
    capture.sql(file, &sql);
}

/// Adds one call of each rocSHMEM operation to a rank's JSON and database.
pub fn add_rocshmem(capture: &Capture, rank: usize) {
    let start = |operation: usize| T + 1000 * operation as i64;
    capture.json(&format!("rank.{rank}/out_results.json"), |root| {
        let process = &mut root["rocprofiler-sdk-tool"][0];
        let kinds = process["strings"]["buffer_records"].as_array_mut().unwrap();
        kinds.extend(
            ["ROCSHMEM_API", "ROCSHMEM_API_EXT"]
                .map(|kind| json!({"kind": kind, "operations": OPERATIONS})),
        );
        let kind = kinds.len() - 1;
        let calls = (0..9)
            .map(|operation| record(kind, operation, start(operation), arguments(&PUT_ARGUMENTS)));
        process["buffer_records"]["rocshmem_api"] = calls.collect();
    });
    for (operation, name) in OPERATIONS.iter().enumerate() {
        let file = format!("rank.{rank}/out_results.db");
        region(
            capture,
            &file,
            1000 + operation as i64,
            ("ROCSHMEM_API_EXT", name),
            start(operation),
            &PUT_ARGUMENTS,
        );
    }
}

#[test]
fn rocshmem_calls_and_their_arguments() {
    let capture = Capture::open("rocprofv3-ring");
    add_rocshmem(&capture, 0);
    capture.ledger(LEDGER, |lines| {
        for (name, t0) in OPERATIONS.iter().zip((T - 10..).step_by(1000)) {
            lines.insert(1, json!({"layer": "shmem", "name": format!("rocshmem_{name}"), "tid": TID, "t0": t0, "t1": t0 + 99, "peer": 1, "bytes": 64}));
        }
    });
    capture.verify("rank.0").passed(463 + 2 * 9);
    let smaller = "UPDATE rocpd_arg@ SET value = '32' WHERE name = 'nelems' AND event_id = 1006";
    let finding = capture.damaged_with("rank.0", "wrong-value", 1, |c| c.sql(ROCPD, smaller));
    first_example(&finding, json!({"field": "bytes", "actual": 32, "expected": 64}));
    capture.damaged_with("rank.0", "wrong-value", 1, |c| {
        c.json(JSON, |root| root["rocprofiler-sdk-tool"][0]["buffer_records"]["rocshmem_api"][5]["args"][3]["value"] = "0".into());
    });
}

#[test]
fn kernels_and_copies_have_one_name_in_json_rocpd_and_csv() {
    let capture = Capture::open("rocprofv3-ring");
    capture.json(JSON, |root| {
        let process = &mut root["rocprofiler-sdk-tool"][0];
        process["kernel_symbols"] = json!([{"kernel_id": 7, "kernel_name": "_Z1kPfi.kd", "formatted_kernel_name": "k(float*, int)"}]);
        let dispatch = json!({"dispatch_info": {"queue_id": {"handle": 1}, "kernel_id": 7, "grid_size": {"x": 64}}, "stream_id": {"handle": 0}});
        process["buffer_records"]["kernel_dispatch"] = json!([record(11, 2, T, dispatch.clone()), record(11, 2, T + 100, dispatch)]);
        process["buffer_records"]["memory_copy"] = json!([record(10, 2, T + 500, json!({"bytes": 4096}))]);
        process["buffer_records"]["hip_api"] = json!([record(22, 2, T - 99, arguments(&[("data", "0x10")]))]);
        process["buffer_records"]["hip_api"][0]["correlation_id"]["internal"] = 899.into();
    });
    capture.sql(ROCPD, &format!(
        "REPLACE INTO rocpd_string@ (id, string) VALUES (90001, 'KERNEL_DISPATCH'), (90002, 'MEMORY_COPY'), (90003, 'MEMORY_COPY_HOST_TO_DEVICE');
         INSERT INTO rocpd_event@ (id, category_id) VALUES (90001, 90001), (90002, 90002);
         INSERT INTO rocpd_info_agent@ (id, nid, pid, type) VALUES (1, 1, {TID}, 'GPU');
         INSERT INTO rocpd_info_queue@ (id, nid, pid) VALUES (1, 1, {TID});
         INSERT INTO rocpd_info_kernel_symbol@ (id, nid, pid, code_object_id, display_name) VALUES (7, 1, {TID}, 1, 'k(float*, int) [clone .kd]');
         INSERT INTO rocpd_kernel_dispatch@ (nid, pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start, end, workgroup_size_x,
             workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z, region_name_id, event_id)
             SELECT nid, id, id, 1, 7, 1, 1, 0, {T} + column1, {T} + column1 + 50, 1, 1, 1, 1, 1, 1, 90001, 90001 FROM rocpd_info_process@, (VALUES (0), (100));
         INSERT INTO rocpd_memory_copy@ (nid, pid, tid, start, end, name_id, dst_agent_id, src_agent_id, size, event_id)
             SELECT nid, id, id, {T} + 500, {T} + 550, 90003, 1, 1, 4096, 90002 FROM rocpd_info_process@;"
    ));
    region(&capture, ROCPD, 90003, ("OMPT", "omp_parallel"), T, &[("requested_parallelism", "2")]);
    // The columns of ROCm 6.2, which name no thread.
    let kernel = |start: i64| {
        format!("\"KERNEL_DISPATCH\",1,1,7,\"k(float*, int)\",3,{start},{}\n", start + 50)
    };
    let header =
        "Kind,Agent_Id,Queue_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp";
    capture.write(
        "rank.0/out_kernel_trace.csv",
        format!("{header}\n{}{}", kernel(T + 100), kernel(T)),
    );
    let copy = format!(
        "Kind,Direction,Start_Timestamp,End_Timestamp\nMEMORY_COPY,MEMORY_COPY_HOST_TO_DEVICE,{},{}\n",
        T + 500,
        T + 550
    );
    capture.write("rank.0/out_memory_copy_trace.csv", copy);
    capture.ledger(LEDGER, |lines| {
        lines.splice(1..1, [T - 20, T - 10].map(|t0| json!({"layer": "kernel", "name": "k(float*, int)", "t0": t0, "t1": T + 400})));
        lines.insert(1, json!({"layer": "copy", "name": "host-to-device", "t0": T + 400, "t1": T + 600, "bytes": 4096}));
    });

    const ARGS: &str = "rank.0 --ignore otf2,perfetto";
    capture.verify(ARGS).passed(3 * (93 + 3));
    let summary = capture.summary(ARGS);
    assert_eq!(
        summary.iter().filter(|row| **row == ("kernel".into(), "k(float*, int)".into(), 2)).count(),
        3
    );
    assert!(summary.contains(&("openmp".into(), "omp_parallel".into(), 1)));
    assert!(
        capture
            .run(&format!("summary --json {JSON}"))
            .out
            .contains(r#""name":"__hipRegisterFatBinary","count":1,"arguments":["data"]"#)
    );
    capture.damaged_with(ARGS, "wrong-value", 1, |c| {
        c.sql(ROCPD, "UPDATE rocpd_memory_copy@ SET size = 1")
    });
    capture.damaged_with(ARGS, "lost", 1, |c| {
        c.lines("rank.0/out_kernel_trace.csv", |lines| drop(lines.pop()))
    });
}

#[test]
fn views_of_a_later_schema_are_probed_for_their_columns() {
    let capture = Capture::open("rocprofv3-ring");
    capture.sql(ROCPD, "CREATE TABLE later AS SELECT id, category, json_extract(extdata, '$.message') AS name, pid, tid, start, end,
                            corr_id AS correlation_id FROM regions;
                        DROP VIEW regions; CREATE VIEW regions AS SELECT * FROM later");
    capture.verify(ROCPD).passed(93);
}

#[test]
fn faults_among_real_kernels_on_two_streams() {
    let damaged = |cause: &str, count: u64, sql: String| {
        Capture::open("nsys-streams").damaged(cause, count, |c| c.sql(NSYS, &sql))
    };
    damaged("lost", 1, format!("DELETE FROM {KERNELS} WHERE rowid = 9"));
    damaged(
        "extra-events",
        1,
        format!("INSERT INTO {KERNELS} SELECT * FROM {KERNELS} WHERE rowid = 9"),
    );
    damaged(
        "impossible-time",
        1,
        format!("UPDATE {KERNELS} SET end = end + 90000000 WHERE rowid = 40"),
    );
    damaged(
        "wrong-value",
        1,
        "UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET bytes = 1 WHERE rowid = 1".into(),
    );
    let swap = format!(
        "CREATE TEMP TABLE pair AS SELECT rowid AS id, demangledName AS name FROM {KERNELS} WHERE streamId = 14 ORDER BY start LIMIT 2 OFFSET 8;
         UPDATE {KERNELS} SET demangledName = (SELECT name FROM pair WHERE id != {KERNELS}.rowid) WHERE rowid IN (SELECT id FROM pair)"
    );
    damaged("out-of-order", 2, swap);
}

#[test]
fn a_large_database_is_read_in_parts_with_nothing_lost_or_doubled() {
    let capture = Capture::open("rocprofv3-ring");
    capture.sql(ROCPD, &format!(
        "WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 50999)
         INSERT INTO rocpd_region@ (id, nid, pid, tid, start, end, name_id, event_id)
             SELECT i, nid, pid, {TID}, {T} + i, {T} + i, name_id, 90000 FROM n, (SELECT * FROM rocpd_region@ LIMIT 1);
         INSERT INTO rocpd_event@ (id, category_id, extdata)
             SELECT 90000, category_id, '{{\"message\":\"filler\"}}' FROM rocpd_event@ LIMIT 1;
         UPDATE rocpd_region@ SET id = id + 60000 WHERE id < 1000 AND id % 2 = 0;"
    ));
    assert!(capture.summary(ROCPD).contains(&("marker".into(), "filler".into(), 50_000)));
    capture.verify(ROCPD).passed(93);
    let spoil = |capture: &Capture| {
        capture.sql(ROCPD, "UPDATE rocpd_region@ SET start = 'x' WHERE id IN (1000, 50000)");
    };
    capture.damaged_with(ROCPD, "incomplete-record", 2, spoil);
}

#[test]
fn a_row_that_a_large_database_cannot_join_is_damage_also_where_ids_have_no_gaps() {
    let capture = Capture::open("rocprofv3-ring");
    capture.sql(ROCPD, &format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 25000)
         INSERT OR IGNORE INTO rocpd_region@ (id, nid, pid, tid, start, end, name_id, event_id)
             SELECT i, nid, pid, {TID}, {T} + i, {T} + i, name_id, 90000 FROM n, (SELECT * FROM rocpd_region@ LIMIT 1);
         INSERT INTO rocpd_event@ (id, category_id, extdata)
             SELECT 90000, category_id, '{{\"message\":\"filler\"}}' FROM rocpd_event@ LIMIT 1;"
    ));
    capture.verify(ROCPD).passed(93);
    let spoil = |capture: &Capture| {
        capture.sql(ROCPD, "UPDATE rocpd_region@ SET event_id = 90001 WHERE id = 20000");
    };
    capture.damaged_with(ROCPD, "dangling-reference", 1, spoil);
}
