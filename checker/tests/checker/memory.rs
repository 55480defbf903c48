//! The report does not depend on how much of a run is in memory.
//!
//! With `REFERENCE_CHECKER` set to another build, that one must give the same findings too.

use std::process::Command;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::properties::config;
use crate::support::*;

const NAMES: [(&str, &str); 4] =
    [("mpi", "MPI_Send"), ("mpi", "MPI_Recv"), ("mpi", "MPI_Wtime"), ("marker", "step")];

/// What a profiler does to one event.
#[derive(Clone, Copy, Debug)]
enum Damage {
    None,
    Lost,
    Doubled,
    Late(i64),
    Shortened,
    Backwards,
    OtherThread,
    OtherName,
    OtherBytes,
}

/// Its name, its thread, the time before it and its length, and what becomes of it.
type Call = (usize, i64, i64, i64, Damage);

fn calls() -> impl Strategy<Value = Vec<Call>> {
    let some = prop_oneof![
        Just(Damage::Lost),
        Just(Damage::Doubled),
        (-3000..3000_i64).prop_map(Damage::Late),
        Just(Damage::Shortened),
        Just(Damage::Backwards),
        Just(Damage::OtherThread),
        Just(Damage::OtherName),
        Just(Damage::OtherBytes),
    ];
    (prop::collection::vec(some, 1..4), prop::sample::select(&[0.01, 0.3, 0.9][..])).prop_flat_map(
        |(kinds, share)| {
            let damage = prop::option::weighted(share, prop::sample::select(kinds));
            let damage = damage.prop_map(|damage| damage.unwrap_or(Damage::None));
            prop::collection::vec((0..4_usize, 0..3_i64, 20..400_i64, 20..3000_i64, damage), 1..400)
        },
    )
}

/// How the trace's clock, its threads and the ledger's brackets are to be taken.
#[derive(Clone, Copy, Debug)]
struct Manner {
    clock: &'static str,
    offset: i64,
    numbers_threads: bool,
    is_outside: bool,
}

fn manners() -> impl Strategy<Value = Manner> {
    let clock = prop::sample::select(&["boottime", "offset", "drifting"][..]);
    (
        clock,
        prop_oneof![Just(0), -1_000_000..1_000_000_i64],
        any::<bool>(),
        prop::bool::weighted(0.2),
    )
        .prop_map(|(clock, offset, numbers_threads, is_outside)| Manner {
            clock,
            offset,
            numbers_threads,
            is_outside,
        })
}

/// A range holds the calls of its thread since the range before it.
fn run(calls: &[Call], manner: Manner) -> Capture {
    const START: i64 = 2_000_000_000;
    let (mut clocks, mut range_starts) = ([START + 100; 3], [START; 3]);
    let (mut ledger, mut trace) = (Vec::new(), Vec::new());
    for &(name, thread, gap, lasted, damage) in calls {
        let ((layer, name), own) = (NAMES[name], thread as usize);
        let t1 = clocks[own] + gap + lasted + 60;
        let t0 = if layer == "marker" { range_starts[own] } else { clocks[own] + gap };
        clocks[own] = t1 + 100;
        if layer == "marker" {
            range_starts[own] = t1 + 20;
        }
        let mut line =
            json!({"layer": layer, "name": name, "tid": 100 + thread, "t0": t0, "t1": t1});
        let mut bytes = lasted % 7;
        match layer {
            "mpi" => line["bytes"] = bytes.into(),
            _ => line["min"] = (t1 - t0 - 100).into(),
        }
        ledger.push(line);
        let inwards = if manner.is_outside && layer == "mpi" { -30 } else { 30 };
        let (mut start, mut end, mut thread, mut name) = (t0 + inwards, t1 - inwards, thread, name);
        match damage {
            Damage::Lost => continue,
            Damage::Late(by) => (start, end) = (start + by, end + by),
            Damage::Shortened => end = start,
            Damage::Backwards => (start, end) = (end, start),
            Damage::OtherThread => thread = (thread + 1) % 3,
            Damage::OtherName => name = "MPI_Ssend",
            Damage::OtherBytes => bytes += 1,
            Damage::None | Damage::Doubled => {}
        }
        let drift = |at: i64| if manner.clock == "drifting" { (at - START) / 3000 } else { 0 };
        let [start, end] = [start, end].map(|at| at + manner.offset + drift(at));
        let tid: Value = if manner.numbers_threads {
            format!("t{thread}").into()
        } else {
            (100 + thread).into()
        };
        let [ts, dur] = [start, end - start].map(|time| time as f64 / 1e3);
        let event = json!({"ph": "X", "cat": layer, "name": name, "pid": 100, "tid": tid,
                           "ts": ts, "dur": dur, "args": {"bytes": bytes}});
        trace
            .extend(std::iter::repeat_n(event, 1 + usize::from(matches!(damage, Damage::Doubled))));
    }
    let capture = Capture::with_ledger(ledger);
    if manner.is_outside {
        capture.ledger(LEDGER, |lines| lines[0]["relation"] = "outside".into());
    }
    capture.write(CHROME, json!({"traceEvents": trace}).to_string());
    let generic = include_str!("../../../profile/profilers/generic.toml");
    let clock = format!("clock = \"{}\"", manner.clock);
    // A reference need not know every format.
    let generic = generic.replace("[formats.counts]", "[formats.csv]");
    capture.write("own.toml", generic.replace("clock = \"offset\"", &clock));
    capture
}

/// The JSON, which has timelines too if a page is asked for.
fn reports(program: &str, capture: &Capture, args: &str) -> String {
    let mut checker = Command::new(program);
    checker.args("verify --json --html page.html".split(' ').chain(args.split_whitespace()));
    let output = checker.current_dir(capture.path(".")).output().unwrap();
    assert!(!output.stdout.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Another build may have other words for a cause.
fn without_reasons(mut report: Value) -> Value {
    for (list, words) in [("not_checked", "reason"), ("coverage", "skipped")] {
        report[list].as_array_mut().unwrap().iter_mut().for_each(|it| _ = it[words].take());
    }
    report
}

const CHECKER: &str = env!("CARGO_BIN_EXE_checker");

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn a_damaged_run_gives_the_same_report_from_disk(calls in calls(), manner in manners()) {
        let (capture, args) = (run(&calls, manner), "--profiler own.toml rank.0");
        let expected = reports(CHECKER, &capture, args);
        prop_assert_eq!(&reports(CHECKER, &capture, &format!("{args} --memory 0")), &expected);
        if let Ok(reference) = std::env::var("REFERENCE_CHECKER") {
            let [theirs, ours]: [Value; 2] = [reports(&reference, &capture, args), expected]
                .map(|report| without_reasons(serde_json::from_str(&report).unwrap()));
            for key in ["verdict", "compared", "findings", "not_checked", "coverage"] {
                prop_assert!(!ours[key].is_null());
                prop_assert_eq!(theirs[key].to_string(), ours[key].to_string());
            }
        }
    }
}

/// So many events are divided among threads. Each half of this trace is in order, but not the whole,
/// and one thread is in only one of them.
#[test]
fn a_large_run_gives_the_same_report_on_any_number_of_threads() {
    const HALF: usize = 50_001;
    let damage = |at| if at == 70_000 { Damage::OtherBytes } else { Damage::None };
    let call = |at: usize| (at / 3 % 4, (at % (2 + at / HALF)) as i64, 50, 900, damage(at));
    let manner = Manner { clock: "boottime", offset: 0, numbers_threads: false, is_outside: false };
    let capture = run(&Vec::from_iter((0..2 * HALF).map(call)), manner);
    capture.json(CHROME, |trace| trace["traceEvents"].as_array_mut().unwrap().rotate_left(HALF));
    let [alone, divided] = ["1", "2"].map(|threads| {
        let mut checker = Command::new(CHECKER);
        checker.args(["verify", "--json", "--profiler", "own.toml", "rank.0"]);
        let output =
            checker.env("RAYON_NUM_THREADS", threads).current_dir(capture.path(".")).output();
        Report(serde_json::from_slice(&output.unwrap().stdout).unwrap())
    });
    assert_eq!((divided.causes(), &divided.0["compared"]), (vec!["wrong-value"], &json!(2 * HALF)));
    assert_eq!(alone.0, divided.0);
}

#[test]
fn every_format_and_layer_gives_the_same_report_from_disk() {
    for name in [
        "eztrace-probe",
        "kineto-h200",
        "nsys-graph",
        "nsys-streams",
        "nsys-tasks",
        "nsys2023-barrier",
        "rocprofsys-merged-perfetto",
        "rocprofv3-fork-json",
        "rocprofv3-overlap-pftrace",
        "rocprofv3-ring",
        "uftrace-ring",
    ] {
        let capture = Capture::open(name);
        let has_ledgers = name != "kineto-h200";
        for args in [".", "--no-ledger ."].into_iter().skip(usize::from(!has_ledgers)) {
            let spilled = capture.verify(&format!("{args} --memory 0"));
            assert_eq!(spilled.0, capture.verify(args).0, "{name}");
        }
    }
}

#[test]
fn a_temporary_directory_that_is_absent_or_full_is_no_verdict() {
    let capture = Capture::open("rocprofv3-thread-burst");
    for (prepare, cause) in
        [("export TMPDIR=absent", "No such file"), ("ulimit -f 64", "too large")]
    {
        let script = format!("{prepare}; exec \"$0\" verify --memory 1 .");
        let mut shell = Command::new("sh");
        let output =
            shell.args(["-c", &script, CHECKER]).current_dir(capture.path(".")).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), error.lines().count()), (Some(2), 1), "{error}");
        assert!(error.contains("TMPDIR") && error.contains(cause), "{error}");
        assert!(output.stdout.is_empty());
    }
}
