//! Checking a large case under its own launcher, with scripts for the launcher and for the queue.

use serde_json::json;

use crate::blame::{DATA, profiled};
use crate::support::{Done, Tree};

const CASE: &str = "a/mine-trace-np1";
const DIR: &str = "launch-run/cases/a/mine-trace-np1.d";
const RIGHT: &str = r#""$@"; trace"#;
const LARGE: &str = "{ranks: 1, megabytes: 1}";
const BY_SIZE: &str = "{ranks: 2, megabytes: 1}";
/// The queue runs a job at once.
const QUEUE: &str = r#"batch:
  submit: [sh, -c, 'IN_JOB=yes sh "$0"; echo 41', '{script}']
  status: ['true', '{job}']
  cancel: ['true', '{job}']"#;

/// The launcher notes each command, and runs `before` ahead of a shard.
fn run(tree: &Tree, large: &str, queue: &str, before: &str) -> Done {
    let note = r#"echo "$IN_JOB $*" >> "$T/launched""#;
    let launcher = format!(r#"{note}; case "$*" in *--shard*) {before};; esac; shift; R=0 "$@""#);
    tree.program("bin/spawn", &launcher).write("launched", "");
    let mpi = "mpi: {command: [spawn, '{ranks}'], rank_variable: R}";
    tree.write("site.yaml", format!("site: 1\n{mpi}\ncheck_on_nodes: {large}\n{queue}"));
    tree.run(&format!("{DATA} --site site.yaml"))
}

#[test]
fn a_case_is_large_by_its_ranks_or_by_its_output() {
    let bulky = r#""$@"; trace; head -c 1000000 /dev/zero > rank.0/bulk"#;
    for queue in ["", QUEUE] {
        for (script, large, is_large) in [
            (RIGHT, LARGE, true),
            (bulky, BY_SIZE, true),
            (RIGHT, BY_SIZE, false),
            (bulky, "false", false),
        ] {
            let tree = profiled(script, "", "ranks: 1");
            let case = run(&tree, large, queue, ":").exits(0).case(CASE);
            let notes = Vec::from_iter(is_large.then_some("checked on its nodes, in 1 shard"));
            assert_eq!((&case["compared"], &case["notes"]), (&json!(1), &json!(notes)));
            let launched = tree.read("launched");
            let shards = launched.lines().find(|line| line.contains("verify --shard auto"));
            assert_eq!(
                shards.map(|line| line.starts_with("yes")),
                is_large.then_some(queue == QUEUE)
            );
            assert!(!tree.path(DIR).join("parts").exists());
        }
    }
}

#[test]
fn a_stored_run_is_judged_afresh() {
    let tree = profiled(RIGHT, "", "ranks: 1");
    run(&tree, LARGE, "", ":").exits(0);
    tree.launch("check").exits(0);
    tree.write(&format!("{DIR}/out/rank.0/trace.json"), r#"{"traceEvents":[]}"#);
    tree.launch("check --json").exits(1).has(CASE, "failed", "no-trace");
}

#[test]
fn a_shard_that_fails_or_leaves_no_part_is_the_setups_fault() {
    for queue in ["", QUEUE] {
        for (before, reason) in [
            ("echo 'Error: node lost'; exit 9", "exit code 9): Error: node lost"),
            ("exit 0", "part"),
        ] {
            let tree = profiled(RIGHT, "", "ranks: 1\nxfail: true");
            run(&tree, LARGE, queue, before).has(CASE, "failed", reason).blames(CASE, "setup");
        }
    }
}

#[test]
fn faults_are_found_and_blamed_as_in_a_small_case() {
    let twice = r#"sed -i 's/\[\(.*\)\]/[\1,\1]/' rank.0/trace.json"#;
    let torn = "sed -i '2s/.*/{/' rank.0/ledger.jsonl";
    let unfinished = "sed -i '$d' rank.0/ledger.jsonl";
    for fault in [twice, torn, unfinished, "kill -SEGV $$"] {
        let tree = profiled(&format!("{RIGHT}; {fault}"), "", "ranks: 1");
        let [small, large] = ["false", LARGE]
            .map(|large| run(&tree, large, QUEUE, ":").blames(CASE, "profiler").case(CASE));
        assert_eq!(small["recurred"], large["recurred"]);
        if fault == twice {
            assert_eq!(small["findings"], large["findings"]);
        }
    }
}

#[test]
fn traces_are_converted_on_the_nodes_too() {
    let raw = r#""$@"; trace; mv rank.0/trace.json rank.0/raw"#;
    let convert = |program: &str| {
        let run = format!(r#"["{program}", "rank.{{rank}}/raw"]"#);
        format!(r#"modes.trace.convert = {{ run = {run}, stdout = "rank.{{rank}}/trace.json" }}"#)
    };
    for queue in ["", QUEUE] {
        let tree = profiled(raw, &convert("cat"), "ranks: 1");
        run(&tree, LARGE, queue, ":").exits(0);
        assert!(tree.read("launched").contains("/raw"));
        let tree = profiled(raw, &convert("false"), "ranks: 1");
        run(&tree, LARGE, queue, ":").has(CASE, "failed", "converted").blames(CASE, "setup");
        assert!(!tree.read("launched").contains("--shard"));
    }
}

#[test]
fn a_converter_for_all_ranks_runs_once_and_without_the_launcher() {
    let raw = r#""$@"; trace; mv rank.0/trace.json raw"#;
    let convert = r#"modes.trace.convert = { run = ["cat", "./raw"], stdout = "trace.json" }"#;
    for queue in ["", QUEUE] {
        let tree = profiled(raw, convert, "ranks: 1");
        run(&tree, LARGE, queue, ":").exits(0);
        let launched = tree.read("launched");
        assert!(launched.contains("--shard") && !launched.contains("./raw"), "{launched}");
    }
}

#[test]
fn the_program_runs_among_its_inputs_and_the_shards_in_the_output() {
    let in_work = r#"[ -f input ] && cd ../out && "$@" && trace"#;
    for queue in ["", QUEUE] {
        let tree = profiled(in_work, "", "ranks: 1\ninputs: ../input");
        tree.write("input", "");
        assert_eq!(
            run(&tree, LARGE, queue, "[ -d rank.0 ] || exit 9").exits(0).case(CASE)["compared"],
            1
        );
        assert!(tree.read("launched").contains("--shard"));
    }
}
