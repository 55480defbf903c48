//! The GPU scenarios on `simulator.cpp`: their ledgers, and that each notices a wrong result.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::{Done, Site};
use crate::{ends, site};

static SIMULATOR: LazyLock<String> = LazyLock::new(|| {
    let dir = format!("{}/simulator", env!("CARGO_TARGET_TMPDIR"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gpu/simulator.cpp");
    let names = "cuda.so.1 nvrtc.so nccl.so.2 amdhip64.so hiprtc.so rccl.so.1";
    let build = format!("c++ -std=c++17 -shared -fPIC -pthread -o all.so '{source}' -ldl");
    let link = format!("for name in {names}; do ln -sf all.so lib$name; done");
    site().sh(&format!("mkdir -p '{dir}' && cd '{dir}' && {build} && {link}")).ok();
    dir
});

fn simulate(variables: &str, scenario: &str) -> (Site, Done) {
    let (site, dir) = (site(), &*SIMULATOR);
    let path = format!("LD_LIBRARY_PATH='{dir}':$LD_LIBRARY_PATH");
    let done = site.sh(&format!("exec env PARENT=$$ {path} {variables} stress {scenario}"));
    (site, done)
}

/// The events of each process. Those of these layers must be just what the simulator logged.
fn witnessed(scenario: &str, backend: &str) -> Vec<Vec<Value>> {
    let (site, done) = simulate("", &format!("{scenario} --backend {backend}"));
    done.ok();
    let (mut processes, mut claimed) = (Vec::new(), Vec::new());
    for file in site.path("rank.0").read_dir().unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let mut lines: Vec<Value> = text.lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(lines.last().unwrap()["end"], "ok");
        let pid = lines[0]["pid"].clone();
        lines.retain(|line| line["layer"].is_string());
        for event in lines.iter().filter(|event| event["layer"] != "copy") {
            let words = [&pid, &event["device"], &event["name"]].into_iter();
            let words = words.chain(["grid", "group", "bytes"].map(|key| &event[key]));
            let words: Vec<String> = words.filter(|w| !w.is_null()).map(Value::to_string).collect();
            claimed.push(words.join(" ").replace('"', ""));
        }
        processes.push(lines);
    }
    let log = std::fs::read_to_string(site.path("ran")).unwrap();
    let is_memory = |line: &str| line.contains(" allocate ") || line.contains(" free ");
    let mut ran: Vec<&str> =
        log.lines().filter(|line| is_memory(line) == (scenario == "allocations")).collect();
    ran.sort_unstable();
    claimed.sort_unstable();
    assert_eq!(claimed, ran, "{scenario} on {backend}");
    processes
}

fn distinct(events: &[Value], key: &str) -> usize {
    events.iter().map(|event| event[key].to_string()).collect::<BTreeSet<_>>().len()
}

#[test]
fn each_ledger_has_what_the_runtime_ran_on_both_back_ends() {
    for (scenario, counts, streams, devices) in [
        ("kernels --streams 4", &[400][..], 4, 1),
        ("timed", &[174], 3, 1),
        ("shapes --rounds 2", &[16], 1, 1),
        ("graph --kernels 7 --launches 3", &[7 * 3 + 2], 1, 1),
        ("workers", &[20, 21, 22, 23], 1, 1),
        ("devices", &[3 + 4 + 2 * 2], 2, 2),
        ("collective", &[2 * 3 * 3], 2, 2),
        ("allocations", &[48], 1, 1),
    ] {
        for backend in ["cuda", "hip"] {
            let mut processes = witnessed(scenario, backend);
            processes.sort_by_key(Vec::len);
            assert_eq!(processes.iter().map(Vec::len).collect::<Vec<_>>(), counts, "{scenario}");
            let found = ["stream", "device"].map(|key| distinct(&processes[0], key));
            assert_eq!(found, [streams, devices], "{scenario}");
        }
    }
}

#[test]
fn a_length_is_in_nanoseconds_whatever_the_clocks_rate() {
    for backend in ["cuda", "hip"] {
        let events = witnessed("devices", backend).remove(0);
        let kernels = events.iter().filter(|event| event["layer"] == "kernel");
        for (kernel, least) in kernels.zip([20_000, 2_000_000, 10_000]) {
            let [t0, t1, length] = ["t0", "t1", "length"].map(|key| kernel[key].as_u64().unwrap());
            assert!((least..=t1 - t0).contains(&length), "{kernel}");
        }
    }
}

#[test]
fn ranks_that_may_share_a_gpu_claim_no_length() {
    for (size, has_length) in [(2, true), (3, false)] {
        let (site, done) =
            simulate(&format!("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE={size}"), "graph");
        done.ok();
        assert_eq!(site.ledger("rank.1").iter().any(|line| line["length"].is_u64()), has_length);
    }
}

#[test]
fn each_scenario_notices_a_runtime_that_goes_wrong() {
    for (sabotage, scenario, complaint) in [
        ("shape", "shapes --rounds 1", "the kernels' extents"),
        ("graph-node", "graph", "the kernels that ran: element 0 is 190, not 200"),
        ("graph-order", "graph", "the kernels' order"),
        ("worker", "workers", "worker 1 ended with exit status: 1"),
        ("collective", "collective", "the allreduce"),
        ("allocation", "allocations", "an allocation's size"),
        ("clock-rate", "devices --backend hip", "ns of the host's"),
    ] {
        let (site, done) = simulate(&format!("SABOTAGE={sabotage}"), scenario);
        ends(done, 1, complaint);
        assert_eq!(site.ledger("rank.0").last().unwrap()["end"], "wrong-result", "{sabotage}");
    }
}

#[test]
fn an_uncalibrated_lds_model_is_a_skip_for_those_who_need_it_verified() {
    let line = format!("LD_LIBRARY_PATH='{}' lds-latency --require-calibrated", *SIMULATOR);
    ends(site().sh(&line), 77, "the model is not verified: it is uncalibrated for simulator");
}
