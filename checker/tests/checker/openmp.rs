//! The rules for OpenMP that no profiler of the live tests needs.

use serde_json::json;

use crate::support::*;

/// Name, start and end in microseconds.
type Event = (&'static str, u64, u64);

const TRUTH: [Event; 5] = [
    ("omp_parallel", 10, 60),
    ("omp_implicit_task", 20, 40),
    ("omp_barrier", 25, 30),
    ("omp_parallel", 70, 120),
    ("omp_implicit_task", 80, 100),
];

/// As rocprofv3 names them: the initial task, marks for regions, one name for all barriers.
const TRACE: [Event; 8] = [
    ("omp_implicit_task", 1, 200),
    ("omp_parallel_begin", 11, 11),
    ("omp_implicit_task", 19, 50),
    ("omp_sync_region", 26, 29),
    ("omp_sync_region", 42, 48),
    ("omp_parallel_begin", 71, 71),
    ("omp_implicit_task", 79, 110),
    ("omp_sync_region", 102, 108),
];

fn verify(edit: impl FnOnce(&mut Vec<Event>)) -> Report {
    let capture = Capture::open("uftrace-ring");
    capture.remove("rank.1");
    let header = json!({"ledger": 1, "workload": "w", "run": "", "rank": 0, "size": 1,
        "host": "h", "pid": 7, "clock": "boottime"});
    let lines = TRUTH.map(|(name, t0, t1)| {
        json!({"layer": "openmp", "name": name, "tid": 7, "t0": 1000 * t0, "t1": 1000 * t1,
            "encloses": name == "omp_implicit_task", "min": 1000})
    });
    let lines = [header].into_iter().chain(lines).chain([json!({"end": "ok", "t": 130_000})]);
    capture.write(LEDGER, lines.map(|line| line.to_string() + "\n").collect::<String>());

    let mut events = TRACE.to_vec();
    edit(&mut events);
    let event = |&(name, start, end): &Event| {
        json!({"ph": "X", "cat": "OMPT", "name": name, "pid": 7, "tid": 7, "ts": start,
            "dur": end - start})
    };
    capture.write(
        CHROME,
        json!({"traceEvents": Vec::from_iter(events.iter().map(event))}).to_string(),
    );
    let data = include_str!("../../../profile/profilers/rocprofv3.toml");
    capture.write("data.toml", format!("{data}\n[formats.chrome]\nlayers = [\"openmp\"]\n"));
    capture.verify("rank.0 --profiler data.toml")
}

#[test]
fn marks_the_initial_task_and_implicit_barriers_are_no_faults() {
    verify(|_| {}).passed(5);
    verify(|events| events.retain(|event| event.1 > 1)).passed(5);
}

#[test]
fn none_of_them_hides_a_loss() {
    for (index, name) in [(1, "omp_parallel"), (3, "omp_barrier"), (6, "omp_implicit_task")] {
        let report = verify(|events| events.retain(|event| *event != TRACE[index]));
        let is_it = |error: &serde_json::Value| error["kind"] == "missing" && error["name"] == name;
        assert!(matches!(report.errors()[..], [only] if is_it(only)), "{:#}", report.0);
    }
}

#[test]
fn a_share_may_end_late_but_not_cover_its_neighbour() {
    verify(|events| events[2].2 = 78).passed(5);
    assert_eq!(verify(|events| events[2].2 = 105).causes(), ["impossible-time"]);
    assert_eq!(verify(|events| events[6].1 = 15).causes(), ["impossible-time"]);
}

/// Nsight Systems writes a row for each piece of a share or a barrier that explicit tasks interrupt.
#[test]
fn pieces_between_tasks_are_one_event() {
    let capture = Capture::open("nsys-tasks");
    capture.verify(".").passed(5);
    assert!(capture.summary(".").contains(&("openmp".into(), "Explicit Task".into(), 200)));
}

#[test]
fn an_implicit_task_lies_within_its_region_unless_a_workers_ends_late() {
    let tasks = |change: &str| format!("UPDATE OPENMP_EVENT_KIND_TASK SET {change}");
    for (change, count, edge) in
        [("start = 0", 2, "start"), ("end = end + 3600000000000", 1, "end")]
    {
        let damage = |c: &Capture| c.sql("rank.0/out.sqlite", &tasks(change));
        let finding = Capture::open("nsys-target-omp").damaged("impossible-time", count, damage);
        first_example(&finding, serde_json::json!({"detail": "outside-region", "edge": edge}));
    }
}

#[test]
fn rocprofv3s_ompt_records_pass() {
    Capture::open("rocprofv3-ompt-real-stream").verify(".").passed(12);
}
