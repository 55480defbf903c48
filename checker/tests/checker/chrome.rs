//! Chrome's JSON, as its many writers have it.

use serde_json::{Value, json};

use crate::support::*;

const ALONE: &str = "--no-ledger --strict .";

fn in_layer(capture: &Capture, layer: &str) -> u64 {
    capture.summary(".").iter().filter(|row| row.0 == layer).map(|row| row.2).sum()
}

/// Two kernels on each of two streams, and an upload, all in one range. Times are milliseconds.
const WORK: [(&str, &str, u64, u64); 5] = [
    ("copy", "host-to-device", 0, 1010),
    ("kernel", "scale", 0, 1021),
    ("kernel", "shift", 1, 1033),
    ("kernel", "shift", 0, 1046),
    ("kernel", "scale", 1, 1060),
];

fn gpu_run() -> Capture {
    const MS: u64 = 1_000_000;
    let work = WORK.map(|(layer, name, stream, at)| {
        json!({"layer": layer, "name": name, "stream": stream, "t0": at * MS, "t1": (at + 5) * MS})
    });
    let range =
        json!({"layer": "marker", "name": "step", "tid": 100, "t0": 1000 * MS, "t1": 1100 * MS});
    Capture::with_ledger(work.into_iter().chain([range]))
}

#[test]
fn pytorchs_kernels_and_copies_are_in_their_layers() {
    let capture = Capture::open("kineto-h200");
    assert_eq!([in_layer(&capture, "kernel"), in_layer(&capture, "copy")], [20, 6]);
    let report = capture.verify(ALONE);
    has(&report.0, json!({"verdict": "unverified", "checked": [{"profiler": "kineto"}]}));
}

#[test]
fn pytorchs_devices_belong_to_its_process_in_every_dialect() {
    for (device, kernels, copies, upload) in [
        (0, "kernel", "gpu_memcpy", "Memcpy HtoD (Pageable -> Device)"),
        (100, "Kernel", "Memcpy", "Memcpy HtoD (Pinned -> Device)"),
        (2, "kernel", "kernel", "CopyHostToDevice"),
    ] {
        let work = WORK.map(|(layer, name, stream, at)| {
            let (category, name) = if layer == "copy" { (copies, upload) } else { (kernels, name) };
            json!({"ph": "X", "cat": category, "name": name, "pid": device, "tid": format!("stream {stream}"),
                "ts": at * 1000 + 500, "dur": 4000, "args": {"stream": stream}})
        });
        let mut events = work.to_vec();
        events.extend([
            json!({"ph": "X", "cat": "user_annotation", "name": "step", "pid": 100, "tid": 100, "ts": 1_000_500, "dur": 99_000}),
            json!({"ph": "X", "cat": "overhead", "name": "Buffer Request", "pid": -1, "tid": 0, "ts": 1_001_000, "dur": 1}),
        ]);
        let write = |capture: &Capture, events: &[Value]| {
            capture
                .write(CHROME, json!({"deviceProperties": [], "traceEvents": events}).to_string());
        };
        let capture = gpu_run();
        write(&capture, &events);
        capture.verify(". --strict").passed(6);
        write(&capture, &[&events[..2], &events[3..]].concat());
        assert_eq!(capture.verify(".").errors()[0]["kind"], "missing");
        (events[1]["args"]["stream"], events[2]["args"]["stream"]) = (1.into(), 0.into());
        write(&capture, &events);
        assert_eq!(capture.verify(".").0["verdict"], "fail");
    }
}

#[test]
fn the_old_rocprofs_sections_are_one_process() {
    let event = |name: &str, section: u64, lane: u64, at: u64, length: u64| {
        json!({"ph": "X", "name": name, "pid": section, "tid": lane, "ts": (at * 1000 + 500).to_string(),
            "dur": length.to_string(), "args": {"pid": "100", "tid": "100"}})
    };
    let mut events = vec![
        json!({}),
        json!({"args": {"name": "CPU HIP API"}, "ph": "M", "pid": 2, "name": "process_name"}),
        event("step", 0, 100, 1000, 99_000),
        event("hipMemcpy", 2, 100, 1010, 4000),
        event("Marker", 8, 0, 1070, 1),
    ];
    events.extend(WORK.map(|(layer, name, stream, at)| match layer {
        "copy" => event("CopyHostToDevice", 1, 0, at, 4000),
        _ => event(name, 8, stream, at, 4000),
    }));
    let capture = gpu_run();
    capture.write("rank.0/results.json", json!({"traceEvents": events}).to_string());
    let report = capture.verify(". --strict");
    report.passed(6);
    assert_eq!(report.0["checked"][0]["profiler"], "rocprof");
    assert_eq!(["kernel", "copy", "other"].map(|layer| in_layer(&capture, layer)), [4, 1, 2]);
}

#[test]
fn events_may_follow_long_keys_and_an_empty_object() {
    let (capture, long) = (Capture::empty(), "n".repeat(100_000));
    let event = r#"{"ph":"X","name":"a","pid":2,"ts":"10","dur":"5","args":{"rate":-nan}}"#;
    capture.write("step.json", format!(r#"{{"note":"{long}","traceEvents":[{{}},{event}]}}"#));
    capture.write("other.json", format!(r#"{{"note":"{long}","events":[{event}]}}"#));
    assert_eq!(capture.verify(ALONE).0["verdict"], "unverified");
    assert_eq!(in_layer(&capture, "other"), 1);
}

#[test]
fn whole_microseconds_are_judged_at_their_own_resolution() {
    let rounded = |late: f64| {
        let capture = Capture::open("uftrace-ring");
        capture.json(CHROME, |root| {
            let events = root["traceEvents"].as_array_mut().unwrap();
            for event in events.iter_mut().filter(|event| event["ph"] != "M") {
                let is_late = event["ph"] == "E" && event["name"] == "MPI_Send";
                event["ts"] = (event["ts"].as_f64().unwrap() + if is_late { late } else { 0.0 })
                    .floor()
                    .into();
            }
        });
        capture.verify("rank.0")
    };
    assert_eq!(rounded(0.0).0["verdict"], "pass");
    assert_eq!(rounded(5.0).causes(), ["impossible-time"]);
}
