//! Kernels, statistics and counters in rocprofv3's formats. No AMD GPU wrote these: they follow the
//! layouts of its writers.

use serde_json::{Value, json};

use crate::support::*;

const KERNELS: &str = "rank.0/out_kernel_trace.csv";
const STATISTICS: &str = "rank.0/out_kernel_stats.csv";
const COUNTERS: &str = "rank.0/out_counter_collection.csv";
const AGENTS: &str = "rank.0/out_agent_info.csv";
const ALONE: &str = "--no-ledger .";
const T: i64 = 1_000_000_000;
const LENGTH: i64 = 800_000;

/// Four kernels, in turn on two streams of two GPUs: index, name, stream and start.
fn kernels() -> impl Iterator<Item = (i64, &'static str, i64, i64)> {
    (0..4).map(|n| (n + 1, ["scale", "shift"][n as usize % 2], n % 2, T + n * 1_000_000 + 50_000))
}

fn run() -> Capture {
    Capture::with_ledger(kernels().map(|(_, name, stream, start)| {
        json!({"layer": "kernel", "name": name, "t0": start - 50_000, "t1": start + 850_000, "stream": stream,
            "device": stream, "length": LENGTH - 1500, "grid": [16, 2, 1], "group": [64, 1, 1]})
    }))
}

fn table(header: &str, row: impl Fn((i64, &str, i64, i64)) -> String) -> String {
    kernels().map(row).fold(format!("{header}\n"), |text, row| text + &row + "\n")
}

fn in_csv() -> Capture {
    let capture = run();
    let header = "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,\
        Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z";
    let rows = table(header, |(id, name, stream, start)| {
        let (agent, stream, end) = (stream + 1, stream + 5, start + LENGTH);
        format!(
            "KERNEL_DISPATCH,Agent {agent},1,{stream},100,{name},{id},{start},{end},64,1,1,1024,2,1"
        )
    });
    capture.write(KERNELS, rows);
    let header =
        "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp";
    let calls = table(header, |(id, .., start)| {
        format!(
            "HIP_RUNTIME_API,hipModuleLaunchKernel,100,100,{id},{},{}",
            start - 30_000,
            start - 20_000
        )
    });
    capture.write("rank.0/out_hip_api_trace.csv", calls);
    let header = "Agent_Id,Grid_Size,Kernel_Name,Workgroup_Size,Counter_Name,Counter_Value";
    let counters = table(header, |(_, name, stream, _)| {
        format!("Agent {},2048,{name},64,SQ_WAVES,{}.000000", stream + 1, [32, 64][stream as usize])
    });
    capture.write(COUNTERS, counters);
    capture.write(
        AGENTS,
        "Node_Id,Logical_Node_Id,Agent_Type,Wave_Front_Size,Name\n0,0,CPU,0,cpu\n1,1,GPU,64,gfx942\n2,2,GPU,32,gfx1151\n",
    );
    capture.write(
        STATISTICS,
        "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev\n\
         scale,2,1600000,800000.0,50.0,800000,800000,0.0\nshift,2,1600000,800000.0,50.0,800000,800000,0.0\n",
    );
    capture.write(
        "rank.0/out_domain_stats.csv",
        "Name,Calls,TotalDurationNs\nKERNEL_DISPATCH,4,3200000\nHIP_API,4,40000\nRCCL_API,9,9\n",
    );
    capture
}

/// Replaces a text in the last line of a file that has it.
fn last(file: &str, old: &str, new: &str) -> impl Fn(&Capture) {
    move |capture| {
        capture.lines(file, |lines| {
            let line = lines.iter_mut().rfind(|line| line.contains(old)).unwrap();
            *line = line.replacen(old, new, 1);
        });
    }
}

#[test]
fn a_sound_set_of_tables_verifies_all_but_the_numbers_of_devices() {
    let report = in_csv().verify(". --strict");
    report.passed(4);
    for property in ["duration", "stream", "correlation", "shape"] {
        assert_eq!(report.answer("csv", ("kernel", "scale"), property), Some("verified"));
    }
    assert_eq!(report.answer("csv", ("kernel", "scale"), "device"), Some("other-device-numbers"));
    assert_eq!(report.left_unchecked("unread-format"), 0);
}

#[test]
fn faults_of_kernels_in_csv() {
    let damaged =
        |args, cause, old, new| in_csv().damaged_with(args, cause, 1, last(KERNELS, old, new));
    for args in [".", ALONE] {
        damaged(args, "no-launch-call", "shift,4,", "shift,0,");
        damaged(args, "impossible-shape", "1024,2,1", "0,2,1");
        damaged(args, "no-such-device", "Agent 2", "Agent 0");
    }
    damaged(".", "wrong-shape", "1024,2,1", "16,2,1");
    damaged(".", "other-device", "Agent 2", "Agent 1");
    damaged(".", "other-stream", ",1,6,", ",1,5,");
}

#[test]
fn queues_verify_no_stream() {
    let capture = in_csv();
    capture.replace(KERNELS, "Stream_Id", "Dispatch_Id");
    let report = capture.verify(".");
    report.passed(4);
    assert_eq!(report.answer("csv", ("kernel", "scale"), "stream"), Some("only-stream-order"));
}

#[test]
fn gpus_may_be_numbered_among_themselves() {
    let capture = in_csv();
    for file in [KERNELS, COUNTERS] {
        capture.replace(file, "Agent 1", "GPU 0");
        capture.replace(file, "Agent 2", "GPU 1");
    }
    capture.verify(". --strict").passed(4);
}

#[test]
fn statistics_are_those_of_the_events() {
    let damaged = |args, file, old, new| {
        in_csv().damaged_with(args, "wrong-statistics", 1, last(file, old, new))
    };
    for args in [".", ALONE] {
        let finding = damaged(args, STATISTICS, "2,1600000", "2,16000000");
        has(
            &finding["values"],
            json!({"first": [{"name": "shift", "expected": {"total_ns": 1_600_000}}]}),
        );
    }
    damaged(".", STATISTICS, "shift,2,", "shift,3,");
    damaged(".", STATISTICS, ",800000,0.0", ",900000,0.0");
    damaged(".", "rank.0/out_domain_stats.csv", "HIP_API,4", "HIP_API,5");
    in_csv().damaged("wrong-statistics", 1, |c| c.lines(STATISTICS, |lines| drop(lines.pop())));
}

#[test]
fn tables_as_a_spreadsheet_saves_them_give_the_same_result() {
    let capture = in_csv();
    for file in [STATISTICS, COUNTERS, AGENTS] {
        capture.write(
            file,
            format!("\u{feff}{}", capture.text(file).replace(',', ";").replace('\n', "\r\n")),
        );
    }
    capture.verify(". --strict").passed(4);
    capture.damaged("wrong-statistics", 1, last(STATISTICS, "shift;2;", "shift;3;"));
    capture.damaged("wrong-counter", 1, last(COUNTERS, "32.000000", "64.000000"));
}

#[test]
fn waves_follow_from_the_launch() {
    let damaged =
        |args, old, new| in_csv().damaged_with(args, "wrong-counter", 1, last(COUNTERS, old, new));
    for args in [".", ALONE] {
        damaged(args, "32.000000", "0.000000");
        damaged(args, "32.000000", "64.000000");
        damaged(args, "64.000000", "128.000000");
    }
    damaged(".", "SQ_WAVES,64", "GRBM_COUNT,0");

    // A GPU with narrow waves can run a kernel in wide ones, but not now one way and now the other.
    let capture = in_csv();
    capture.replace(COUNTERS, "64.000000", "32.000000");
    capture.verify(".").passed(4);
    damaged(".", "64.000000", "32.000000");

    let capture = in_csv();
    capture.remove(AGENTS);
    capture.replace(COUNTERS, "shift,64,SQ_WAVES", "shift,64,TCC_HIT");
    let report = capture.verify(".");
    assert_eq!(["wave-size-unknown", "counter-value"].map(|c| report.left_unchecked(c)), [1, 1]);
}

#[test]
fn partial_groups_have_more_waves_than_their_totals_say() {
    let capture = in_csv();
    capture.replace(KERNELS, "64,1,1,1024,2,1", "8,8,1,100,16,1");
    capture.replace(COUNTERS, "2048", "1600");
    capture.replace(COUNTERS, "32.000000", "26");
    assert!(capture.verify(ALONE).findings().is_empty());
}

#[test]
fn a_row_of_statistics_is_there_once() {
    in_csv().damaged("wrong-statistics", 1, |c| {
        c.lines(STATISTICS, |lines| lines.push(lines[1].clone()))
    });
    let domains = "rank.0/out_domain_stats.csv";
    in_csv().damaged("wrong-statistics", 2, |c| c.lines(domains, |lines| lines.truncate(1)));
}

#[test]
fn counters_are_checked_without_any_event() {
    let (tables, alone, beside) = (in_csv(), Capture::empty(), Capture::open("rocprofv3-per-rank"));
    for file in [COUNTERS, AGENTS] {
        alone.write(file, tables.read(file));
        beside.write(file, tables.read(file));
    }
    assert!(alone.verify(ALONE).findings().is_empty());
    alone.damaged_with(ALONE, "wrong-counter", 1, last(COUNTERS, "32.000000", "0"));
    assert_eq!(beside.verify(". --strict").0["verdict"], "pass");
}

fn in_json() -> Capture {
    let info = |name: &str, stream: i64| {
        json!({"agent_id": {"handle": 70 + stream}, "queue_id": {"handle": 1}, "kernel_id": i64::from(name == "shift"),
            "workgroup_size": {"x": 64, "y": 1, "z": 1}, "grid_size": {"x": 1024, "y": 2, "z": 1}})
    };
    let record = |kind: i64, id: i64, start: i64, end: i64| {
        json!({"kind": kind, "operation": 0, "thread_id": 100, "correlation_id": {"internal": id},
            "start_timestamp": start, "end_timestamp": end})
    };
    let dispatches = kernels().map(|(id, name, stream, start)| {
        let mut record = record(1, id, start, start + LENGTH);
        (record["dispatch_info"], record["stream_id"]) =
            (info(name, stream), json!({"handle": stream + 5}));
        record
    });
    let calls = kernels().map(|(id, .., start)| record(0, id, start - 30_000, start - 20_000));
    let half = json!({"counter_id": {"handle": 3}, "value": 16.0});
    let counters = kernels().map(|(_, name, stream, _)| {
        json!({"dispatch_data": {"dispatch_info": info(name, stream)}, "records": [half, half]})
    });
    let gpu = |handle: i64| json!({"id": {"handle": handle}, "type": 2, "wave_front_size": 64});
    let process = json!({
        "metadata": {"pid": 100},
        "agents": [{"id": {"handle": 69}, "type": 1}, gpu(70), gpu(71)],
        "counters": [{"id": {"handle": 3}, "name": "SQ_WAVES"}],
        "strings": {"buffer_records": [{"kind": "HIP_RUNTIME_API", "operations": ["hipLaunchKernel"]},
            {"kind": "KERNEL_DISPATCH", "operations": ["COMPLETE"]}]},
        "kernel_symbols": [{"kernel_id": 0, "kernel_name": "scale"}, {"kernel_id": 1, "kernel_name": "shift"}],
        "callback_records": {"counter_collection": counters.collect::<Value>()},
        "buffer_records": {"kernel_dispatch": dispatches.collect::<Value>(), "hip_api": calls.collect::<Value>()},
    });
    let capture = run();
    capture.write(JSON, json!({"rocprofiler-sdk-tool": [process]}).to_string());
    capture
}

#[test]
fn faults_in_json() {
    in_json().verify(". --strict").passed(4);
    let kernel = "buffer_records/kernel_dispatch/3";
    let start = T + 3_050_000;
    for (cause, place, value) in [
        ("no-launch-call", format!("{kernel}/correlation_id/internal"), 0),
        ("other-stream", format!("{kernel}/stream_id/handle"), 5),
        ("wrong-shape", format!("{kernel}/dispatch_info/grid_size/y"), 1),
        ("no-such-device", format!("{kernel}/dispatch_info/agent_id/handle"), 69),
        ("too-short", format!("{kernel}/start_timestamp"), start + 5000),
        ("too-long", format!("{kernel}/end_timestamp"), start + LENGTH + 30_000),
        ("before-launch", "buffer_records/hip_api/3/start_timestamp".into(), start + 2000),
        ("wrong-counter", "callback_records/counter_collection/1/records/0/value".into(), 48),
    ] {
        let capture = in_json();
        capture.json(JSON, |root| {
            let end = "/rocprofiler-sdk-tool/0/buffer_records/hip_api/3/end_timestamp";
            *root.pointer_mut(end).unwrap() = (start + 3000).into();
        });
        capture.damaged(cause, 1, |capture| {
            let place = format!("/rocprofiler-sdk-tool/0/{place}");
            capture.json(JSON, |root| *root.pointer_mut(&place).unwrap() = value.into());
        });
    }
}

/// The real schema, with these kernels in place of its regions.
fn in_rocpd() -> Capture {
    let (capture, real) = (run(), Capture::open("rocprofv3-ring"));
    capture.write(ROCPD, real.read(ROCPD));
    let mut sql = String::from(
        "DELETE FROM rocpd_region@; DELETE FROM rocpd_sample@; DELETE FROM rocpd_info_agent@;
         UPDATE rocpd_info_node@ SET hostname = 'node01';
         UPDATE rocpd_info_process@ SET pid = 100, init = 1, fini = 9000000000;
         CREATE TEMP TABLE own AS SELECT nid, id AS p FROM rocpd_info_process@;
         REPLACE INTO rocpd_string@ (id, string) VALUES (9001, 'KERNEL_DISPATCH'), (9002, 'HIP_RUNTIME_API_EXT'), (9003, 'hipLaunchKernel');
         INSERT INTO rocpd_info_agent@ (id, nid, pid, type, absolute_index, extdata)
             SELECT column1, nid, p, column2, column1, '{\"wave_front_size\":64}' FROM own, (VALUES (0, 'CPU'), (1, 'GPU'), (2, 'GPU'));
         INSERT INTO rocpd_info_kernel_symbol@ (id, nid, pid, code_object_id, display_name)
             SELECT column1, nid, p, 1, column2 FROM own, (VALUES (0, 'scale'), (1, 'shift'));
         INSERT INTO rocpd_info_queue@ (id, nid, pid) SELECT 1, nid, p FROM own;
         INSERT INTO rocpd_info_pmc@ (id, nid, pid, name, symbol) SELECT 1, nid, p, 'SQ_WAVES', 'SQ_WAVES' FROM own;",
    );
    for (id, _, stream, start) in kernels() {
        sql += &format!(
            "INSERT INTO rocpd_event@ (id, category_id, stack_id) VALUES (9100 + {id}, 9001, {id}), (9200 + {id}, 9002, {id});
             INSERT INTO rocpd_region@ (nid, pid, tid, start, end, name_id, event_id)
                 SELECT nid, p, p, {start} - 30000, {start} - 20000, 9003, 9200 + {id} FROM own;
             INSERT INTO rocpd_kernel_dispatch@ (nid, pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start, end,
                     workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z, region_name_id, event_id)
                 SELECT nid, p, p, {stream} + 1, {stream}, {id}, 1, {stream} + 5, {start}, {start} + {LENGTH}, 64, 1, 1, 1024, 2, 1, 9001, 9100 + {id} FROM own;
             INSERT INTO rocpd_pmc_event@ (event_id, pmc_id, value) VALUES (9100 + {id}, 1, 16), (9100 + {id}, 1, 16);"
        );
    }
    capture.sql(ROCPD, &sql);
    capture
}

#[test]
fn faults_in_rocpd() {
    in_rocpd().verify(". --strict").passed(4);
    let kernel =
        |edit: &str| format!("UPDATE rocpd_kernel_dispatch@ SET {edit} WHERE dispatch_id = 4");
    for (cause, sql) in [
        ("no-launch-call", "UPDATE rocpd_event@ SET stack_id = 0 WHERE id = 9104".into()),
        ("before-launch", "UPDATE rocpd_region@ SET start = start + 35000, end = end + 35000 WHERE event_id = 9204".into()),
        ("wrong-counter", "UPDATE rocpd_pmc_event@ SET value = 0 WHERE event_id = 9104".into()),
        ("other-stream", kernel("stream_id = 5")),
        ("wrong-shape", kernel("grid_size_x = 2048, grid_size_y = 1")),
        ("no-such-device", kernel("agent_id = 0")),
        ("too-short", kernel("end = end - 5000")),
    ] {
        in_rocpd().damaged(cause, 1, |capture| capture.sql(ROCPD, &sql));
    }
}

#[test]
fn a_runtimes_own_allocations_are_no_surplus_and_a_free_needs_its_size() {
    let event = |name, t0: i64| json!({"layer": "memory", "name": name, "t0": t0, "t1": t0 + 900, "bytes": 4096});
    let capture = Capture::with_ledger([event("allocate", T), event("free", 2 * T)]);
    let file = "rank.0/out_memory_allocation_trace.csv";
    let row = |operation, bytes, start: i64| {
        format!("MEMORY_ALLOCATION,MEMORY_ALLOCATION_{operation},{bytes},{start},{}\n", start + 500)
    };
    let rows =
        [row("ALLOCATE", 56, T / 2), row("ALLOCATE", 4096, T), row("FREE", 4096, 2 * T)].concat();
    capture.write(
        file,
        format!("Kind,Operation,Allocation_Size,Start_Timestamp,End_Timestamp\n{rows}"),
    );
    capture.verify(".").passed(2);
    capture.damaged("wrong-value", 1, last(file, "FREE,4096", "FREE,0"));
}
