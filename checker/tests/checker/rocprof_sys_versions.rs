//! Versions of rocprof-sys that could not be run: a real database of 1.2.0, filled with the regions
//! that their sources say they write.

use serde_json::{Value, json};

use crate::support::*;

const DATABASE: &str = "rank.0/rocpd-8183.db";
const PID: i64 = 8183;
/// The capture's ledger spans two seconds from here.
const START: i64 = 3_076_826_000_000;

/// A category and a name in the trace, and its times in µs from the start.
type Region<'a> = (&'a str, &'a str, i64, i64);

fn call(layer: &str, name: &str, t0: i64, t1: i64) -> Value {
    json!({"layer": layer, "name": name, "tid": PID, "t0": START + t0 * 1000, "t1": START + t1 * 1000})
}

fn verify(version: &str, lines: Vec<Value>, regions: &[Region]) -> Report {
    let capture = Capture::open("rocprofsys-rocpd-no-host-calls");
    for file in ["perfetto-trace-0.proto", "wall_clock-0.json", "wall_clock-0.txt"] {
        capture.remove(&format!("rank.0/{file}"));
    }
    capture.ledger(LEDGER, |all| {
        all.splice(1..all.len() - 1, lines);
    });
    let mut sql = format!(
        "INSERT INTO rocpd_info_thread@ (id, guid, nid, pid, tid)
             SELECT 1, guid, nid, id, {PID} FROM rocpd_info_process@;"
    );
    for (category, name, start, end) in regions {
        let (start, end) = (START + start * 1000, START + end * 1000);
        let id = |text| format!("(SELECT id FROM rocpd_string@ WHERE string = '{text}')");
        let (category_id, name_id) = (id(category), id(name));
        sql += &format!(
            "INSERT OR IGNORE INTO rocpd_string@ (guid, string)
                 SELECT guid, column1 FROM rocpd_info_process@, (VALUES ('{category}'), ('{name}'));
             INSERT INTO rocpd_event@ (guid, category_id)
                 SELECT guid, {category_id} FROM rocpd_info_process@;
             INSERT INTO rocpd_region@ (guid, nid, pid, tid, start, end, name_id, event_id)
                 SELECT guid, nid, id, 1, {start}, {end}, {name_id}, last_insert_rowid()
                 FROM rocpd_info_process@;"
        );
    }
    capture.sql(DATABASE, &format!("BEGIN; {sql} COMMIT"));
    capture.verify(&format!("rank.0 --profiler-version {version}"))
}

fn two_barriers() -> Vec<Value> {
    vec![call("openmp", "omp_barrier", 10, 20), call("openmp", "omp_barrier", 30, 40)]
}

#[test]
fn the_sdks_ompt_tool_has_one_name_for_all_barriers_from_the_release_of_1_2_0() {
    let barrier = |start, end| ("rocm_ompt_api", "omp_sync_region", start, end);
    for version in ["1.2.0", "1.3"] {
        let all = [barrier(11, 19), barrier(22, 24), barrier(31, 39)];
        let report = verify(version, two_barriers(), &all);
        report.passed(2);
        assert!(report.findings().is_empty());
        assert_eq!(verify(version, two_barriers(), &all[..2]).errors()[0]["kind"], "missing");
    }
}

#[test]
fn from_1_4_ompt_events_may_have_the_category_rocm() {
    let regions = [("rocm", "omp_sync_region", 11, 19), ("rocm", "omp_sync_region", 31, 39)];
    verify("1.5", two_barriers(), &regions).passed(2);
    assert_eq!(verify("1.5", two_barriers(), &regions[..1]).errors()[0]["kind"], "missing");
}

#[test]
fn a_region_that_is_open_at_the_end_is_kept_from_1_10_and_a_listed_loss_before() {
    let task = |t0, t1| {
        let mut line = call("openmp", "omp_implicit_task", t0, t1);
        line["encloses"] = true.into();
        line
    };
    let tasks = || vec![task(12, 18), task(32, 38)];
    let regions = [
        ("rocm_ompt_api", "omp_implicit_task", 1, 90),
        ("rocm_ompt_api", "omp_implicit_task", 10, 20),
        ("rocm_ompt_api", "omp_implicit_task [incomplete]", 30, 80),
    ];
    verify("1.10", tasks(), &regions).passed(2);
    let before = verify("1.9", tasks(), &regions[..2]);
    assert_eq!(before.errors()[0]["defect"], "rocprof-sys/last-implicit-task");
}

#[test]
fn openshmem_calls_that_it_does_not_wrap_are_no_loss() {
    let lines = || {
        let names = ["shmalloc", "shmem_putmem", "shmem_putmem", "shmem_long_wait_until", "shfree"];
        names.iter().zip(1..).map(|(name, n)| call("shmem", name, 10 * n, 10 * n + 5)).collect()
    };
    let puts = [("shmem", "shmem_putmem", 21, 24), ("shmem", "shmem_putmem", 31, 34)];
    verify("1.5", lines(), &puts).passed(2);
    assert_eq!(verify("1.5", lines(), &puts[..1]).errors()[0]["kind"], "missing");
}

#[test]
fn samples_in_the_database_are_held_against_planted_time() {
    let names = ["burn_half", "burn_three_tenths", "burn_fifth"];
    let sampled = |counts: [usize; 3]| {
        let planted = names.iter().zip([5, 3, 2]);
        let lines = planted.map(|(name, n)| json!({"function": name, "cpu": n * 100_000_000}));
        let frames = names.iter().zip(counts).flat_map(|(name, count)| vec![*name; count]);
        let regions: Vec<Region> = frames
            .zip(0..)
            .map(|(name, n)| ("timer_sampling", name, 1000 * n, 1000 * n + 999))
            .collect();
        verify("1.9", lines.collect(), &regions)
    };
    sampled([500, 300, 200]).passed(3);
    assert_eq!(sampled([500, 200, 300]).causes(), ["wrong-sample-shares"]);
}
