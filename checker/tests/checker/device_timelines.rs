//! Faults that are planted in real timelines of Nsight Systems and PyTorch, from an H200.

use serde_json::{Value, json};

use crate::support::*;

const NSYS: &str = "rank.0/out.sqlite";
const KERNELS: &str = "CUPTI_ACTIVITY_KIND_KERNEL";
const COPIES: &str = "CUPTI_ACTIVITY_KIND_MEMCPY";
const CALLS: &str = "CUPTI_ACTIVITY_KIND_RUNTIME";
const MEMORY: &str = "CUDA_GPU_MEMORY_USAGE_EVENTS";
const ALONE: &str = "--no-ledger .";

#[track_caller]
fn damaged(fixture: &str, cause: &str, count: u64, sql: &str) -> Value {
    Capture::open(fixture).damaged(cause, count, |capture| capture.sql(NSYS, sql))
}

/// The fault must show with a ledger and without one.
#[track_caller]
fn damaged_alone(fixture: &str, cause: &str, count: u64, sql: &str) -> Value {
    Capture::open(fixture).damaged_with(ALONE, cause, count, |capture| capture.sql(NSYS, sql));
    damaged(fixture, cause, count, sql)
}

fn causes(fixture: &str, sql: &str) -> Vec<String> {
    let capture = Capture::open(fixture);
    capture.sql(NSYS, sql);
    capture.verify(".").causes().into_iter().map(str::to_owned).collect()
}

/// The condition for the `n`-th kernel of a name, from 0.
fn kernel(name: &str, n: usize) -> String {
    format!(
        "rowid = (SELECT k.rowid FROM {KERNELS} k JOIN StringIds s ON s.id = k.demangledName
                  WHERE s.value = '{name}' ORDER BY start LIMIT 1 OFFSET {n})"
    )
}

#[test]
fn every_property_of_a_kernel_that_timed_itself_is_verified() {
    let report = Capture::open("nsys-timed").verify(". --strict");
    assert_eq!(report.0["verdict"], "pass");
    for property in ["count", "time", "duration", "stream", "correlation", "shape", "device"] {
        assert_eq!(report.answer("nsys", ("kernel", "spin_odd"), property), Some("verified"));
    }
    assert_eq!(report.answer("nsys", ("kernel", "shape"), "duration"), Some("no-lower-bound"));
}

#[test]
fn a_length_that_is_wrong_by_five_microseconds_fails_either_way() {
    let long = format!(
        "rowid = (SELECT rowid FROM {KERNELS} WHERE end - start > 15000 ORDER BY end - start LIMIT 1)"
    );
    for fixture in ["nsys-timed", "nsys-graph"] {
        for edit in ["end = end - 5000", "start = start + 5000"] {
            damaged(fixture, "too-short", 1, &format!("UPDATE {KERNELS} SET {edit} WHERE {long}"));
        }
        for edit in ["end = end + 5000", "start = start - 5000"] {
            let found = causes(fixture, &format!("UPDATE {KERNELS} SET {edit} WHERE {long}"));
            assert!(found.contains(&"too-long".into()), "{fixture}, {edit}: {found:?}");
        }
    }
}

#[test]
fn a_kernel_without_a_length_needs_no_ledger() {
    let sql = format!("UPDATE {KERNELS} SET end = start WHERE {}", kernel("spin_odd", 3));
    damaged_alone("nsys-timed", "no-duration", 1, &sql);
}

#[test]
fn the_ledgers_streams_are_the_traces_one_to_one() {
    let moved = |count, edit: &str| {
        damaged("nsys-streams", "other-stream", count, &format!("UPDATE {KERNELS} SET {edit}"))
    };
    moved(1, "streamId = 14 WHERE rowid = 3");
    moved(1, "streamId = 99 WHERE rowid = 40");
    moved(20, "streamId = 7");
    moved(38, "streamId = 100 + rowid");
    let uploads = format!("UPDATE {COPIES} SET streamId = 0 WHERE copyKind = 1");
    assert_eq!(damaged("nsys-target-cuda", "other-stream", 24, &uploads)["layer"], "copy");
}

#[test]
fn regions_that_take_their_streams_from_a_pool_are_not_held_to_their_own() {
    let report = Capture::open("nsys-target-omp").verify(". --strict");
    assert_eq!(report.answer("nsys", ("copy", "device-to-host"), "stream"), Some("streams-differ"));
}

#[test]
fn work_on_one_stream_overlaps_only_if_its_launch_allows_that() {
    // All but the first of each stream, and one that is shorter than the tolerance.
    let together = format!("UPDATE {KERNELS} SET end = (SELECT max(end) FROM {KERNELS})");
    damaged_alone("nsys-streams", "overlap-on-stream", 37, &together);

    let capture = Capture::open("nsys-streams");
    let with_attributes =
        "UPDATE StringIds SET value = 'cudaLaunchKernelExC_v11060' WHERE value LIKE 'cudaLaunchK%'";
    capture.sql(NSYS, &format!("{together}; {with_attributes}"));
    capture.verify(".").passed(42);
    assert!(capture.verify(ALONE).findings().is_empty());
}

#[test]
fn kernels_run_in_the_order_of_their_launches() {
    let exchanged = format!(
        "CREATE TEMP TABLE two AS SELECT rowid AS id, correlationId AS link FROM {KERNELS}
             WHERE streamId = 14 ORDER BY start LIMIT 2 OFFSET 8;
         UPDATE {CALLS} SET start = start - 100000, end = end - 100000;
         UPDATE {KERNELS} SET correlationId = (SELECT link FROM two WHERE id != {KERNELS}.rowid)
             WHERE rowid IN (SELECT id FROM two)"
    );
    Capture::open("nsys-streams")
        .damaged_with(ALONE, "out-of-order", 1, |c| c.sql(NSYS, &exchanged));
}

#[test]
fn each_kernel_and_copy_has_one_launch_call() {
    let relinked = |cause, edit: &str| {
        let sql = format!("UPDATE {KERNELS} SET correlationId = {edit} WHERE rowid = 9");
        damaged_alone("nsys-streams", cause, 1, &sql)
    };
    relinked("no-launch-call", "0");
    relinked("no-launch-call", "NULL");
    relinked("no-launch-call", "99999");
    relinked(
        "wrong-launch-call",
        &format!("(SELECT correlationId FROM {KERNELS} WHERE rowid = 1)"),
    );
    let lost = format!(
        "DELETE FROM {CALLS} WHERE correlationId = (SELECT correlationId FROM {COPIES} WHERE rowid = 5)"
    );
    damaged_alone("nsys-target-cuda", "no-launch-call", 1, &lost);
    let twice = format!(
        "UPDATE {CALLS} SET correlationId = (SELECT correlationId FROM {KERNELS} WHERE rowid = 9) WHERE rowid = 2"
    );
    damaged_alone("nsys-streams", "wrong-launch-call", 1, &twice);
    let other_call = format!(
        "UPDATE {KERNELS} SET correlationId = (SELECT min(correlationId) FROM {COPIES}) WHERE rowid = 1"
    );
    let finding = damaged("nsys-streams", "wrong-launch-call", 1, &other_call);
    first_example(&finding, json!({"call": "cudaMemcpy_v3020"}));
}

#[test]
fn work_that_was_launched_before_collection_began_has_no_call() {
    let capture = Capture::open("nsys-streams");
    let third = format!("(SELECT correlationId FROM {KERNELS} WHERE rowid = 3)");
    capture.sql(NSYS, &format!("DELETE FROM {CALLS} WHERE correlationId <= {third}"));
    assert!(capture.verify(ALONE).findings().is_empty());
}

#[test]
fn a_kernel_starts_after_its_launch() {
    let early = format!(
        "UPDATE {CALLS} SET start = k.start + 8000, end = k.start + 9000
             FROM (SELECT * FROM {KERNELS} WHERE rowid = 9) k WHERE k.correlationId = {CALLS}.correlationId"
    );
    let finding = damaged_alone("nsys-streams", "before-launch", 1, &early);
    first_example(&finding, json!({"by_ns": 8000, "tolerance_ns": 5000}));
}

#[test]
fn shapes_and_devices_are_possible_and_those_launched() {
    let edited = |edit: &str| format!("UPDATE {KERNELS} SET {edit} WHERE {}", kernel("shape", 2));
    damaged_alone("nsys-timed", "impossible-shape", 1, &edited("gridY = 0"));
    damaged_alone("nsys-timed", "impossible-shape", 1, &edited("blockX = 2048"));
    damaged("nsys-timed", "wrong-shape", 1, &edited("gridZ = gridZ + 1"));
    let in_work_items =
        edited("gridX = gridX * blockX, blockX = 1, gridY = gridY * blockY, blockY = 1");
    damaged("nsys-timed", "wrong-shape", 1, &in_work_items);
    damaged_alone("nsys-timed", "no-such-device", 1, &edited("deviceId = 3"));
    let second_gpu = "INSERT INTO TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid) VALUES (1, 1, 1)";
    damaged("nsys-timed", "other-device", 1, &format!("{second_gpu}; {}", edited("deviceId = 1")));
}

#[test]
fn a_second_gpus_kernels_are_missed() {
    let capture = Capture::open("nsys-devices");
    capture.damaged("lost", 1, |capture| {
        capture.ledger(LEDGER, |lines| {
            let mut other = lines.iter().find(|line| line["layer"] == "kernel").unwrap().clone();
            (other["device"], other["stream"]) = (1.into(), 77.into());
            lines.insert(1, other);
        });
    });
}

#[test]
fn a_graphs_kernels_share_a_launch_and_none_may_be_lost() {
    let report = Capture::open("nsys-graph").verify(". --strict");
    report.passed(202);
    let some = format!("DELETE FROM {KERNELS} WHERE rowid % 4 = 0");
    let found = causes("nsys-graph", &some);
    assert_eq!(found, ["lost"]);
}

#[test]
fn each_launch_of_a_graph_has_its_own_kernels() {
    let first =
        format!("UPDATE {KERNELS} SET correlationId = (SELECT min(correlationId) FROM {KERNELS})");
    assert_eq!(causes("nsys-graph", &first), ["wrong-launch-call"]);
    let sorted = format!(
        "CREATE TEMP TABLE k AS SELECT rowid AS id, end - start AS length, demangledName AS name,
             row_number() OVER (PARTITION BY demangledName ORDER BY start) AS place,
             row_number() OVER (PARTITION BY demangledName ORDER BY end - start) AS size FROM {KERNELS};
         UPDATE {KERNELS} SET end = start + (SELECT b.length FROM k a JOIN k b
             ON b.name = a.name AND b.size = a.place WHERE a.id = {KERNELS}.rowid)"
    );
    assert_eq!(causes("nsys-graph", &sorted), ["too-long", "too-short"]);
}

#[test]
fn links_that_are_all_wrong_are_not_taken_for_absent() {
    let shifted = format!("UPDATE {CALLS} SET correlationId = correlationId + 1000000");
    let zero =
        [KERNELS, COPIES, CALLS].map(|t| format!("UPDATE {t} SET correlationId = 0")).join(";");
    for sql in [shifted, zero] {
        assert_eq!(causes("nsys-timed", &sql), ["no-launch-call"]);
    }
    let kernels_call = format!(
        "UPDATE {COPIES} SET correlationId = (SELECT max(correlationId) FROM {KERNELS} k
             WHERE k.streamId = {COPIES}.streamId AND k.start < {COPIES}.start) WHERE copyKind = 2"
    );
    assert_eq!(causes("nsys-timed", &kernels_call), ["wrong-launch-call"]);
}

#[test]
fn copies_may_exchange_their_sizes_only_if_they_were_in_flight_together() {
    let exchanged = |a: u32, b: u32| {
        format!(
            "CREATE TEMP TABLE old AS SELECT rowid AS id, bytes FROM {COPIES};
             UPDATE {COPIES} SET bytes = (SELECT bytes FROM old WHERE id = {a} + {b} - {COPIES}.rowid)
             WHERE rowid IN ({a}, {b})"
        )
    };
    damaged("nsys-timed", "wrong-value", 2, &exchanged(1, 3));
    assert!(causes("nsys-timed", &exchanged(13, 14)).is_empty());
}

#[test]
fn a_worker_without_kernels_is_named() {
    let last =
        format!("DELETE FROM {KERNELS} WHERE globalPid = (SELECT max(globalPid) FROM {KERNELS})");
    let capture = Capture::open("nsys-workers");
    capture.sql(NSYS, &last);
    let report = capture.verify(".");
    assert!(matches!(report.errors()[..], [only] if only["child"].is_u64()), "{:#}", report.0);
}

#[test]
fn a_collectives_kernel_is_there_and_linked() {
    let nccl = "demangledName IN (SELECT id FROM StringIds WHERE value NOT LIKE 'relay%')";
    damaged("nsys-collective", "lost", 3, &format!("DELETE FROM {KERNELS} WHERE {nccl}"));
    let unlinked = format!("UPDATE {KERNELS} SET correlationId = 0 WHERE {nccl}");
    damaged_alone("nsys-collective", "no-launch-call", 3, &unlinked);
}

#[test]
fn a_free_has_its_allocations_size() {
    let free = "memoryOperationType = 1";
    damaged(
        "nsys-allocations",
        "wrong-value",
        24,
        &format!("UPDATE {MEMORY} SET bytes = 0 WHERE {free}"),
    );
    let last = format!(
        "DELETE FROM {MEMORY} WHERE rowid = (SELECT min(rowid) FROM {MEMORY} WHERE {free})"
    );
    damaged("nsys-allocations", "lost", 1, &last);
    damaged("nsys-allocations", "layer-absent", 48, &format!("DROP TABLE {MEMORY}"));
}

#[test]
fn pytorchs_kernels_are_held_against_their_launches() {
    let edited = |cause: &str, edit: fn(&mut Value)| {
        Capture::open("kineto-h200").damaged_with(ALONE, cause, 1, |capture| {
            capture.json("kineto.json", |root| {
                let events = root["traceEvents"].as_array_mut().unwrap();
                edit(events.iter_mut().find(|event| event["cat"] == "kernel").unwrap());
            });
        })
    };
    edited("no-launch-call", |kernel| kernel["args"]["correlation"] = 0.into());
    edited("before-launch", |kernel| kernel["ts"] = (kernel["ts"].as_f64().unwrap() - 60.0).into());
    edited("impossible-shape", |kernel| kernel["args"]["grid"] = json!([8, 0, 4]));
    edited("no-such-device", |kernel| kernel["args"]["device"] = 2.into());
}
