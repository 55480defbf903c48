//! Whose fault a failure is, with a shell script as the profiler and another as the workload.

use serde_json::json;

use crate::support::Tree;

/// The program `app` writes a ledger with one barrier. The profiler `mine` runs `script`, in which
/// `trace` writes the right trace.
pub fn profiled(script: &str, launch_keys: &str, case_keys: &str) -> Tree {
    let tree = Tree::with_programs();
    let header = r#"{"ledger":1,"workload":"app","run":"","rank":0,"size":1,"host":"h","pid":7,"clock":"boottime","argv":["app","%s"]}"#;
    let barrier = r#"{"layer":"mpi","name":"MPI_Barrier","tid":7,"t0":1000000,"t1":9000000}"#;
    let lines =
        format!(r#"{header}\n{{"phase":"run","t":1}}\n{barrier}\n{{"end":"ok","t":9500000}}\n"#);
    tree.program("bin/app", &format!(r#"printf '{lines}' "$1" > rank.0/ledger.jsonl"#));
    let event = r#"{"name":"MPI_Barrier","ph":"X","pid":7,"tid":7,"ts":2000,"dur":1000}"#;
    let trace = format!(r#"trace() {{ echo '{{"traceEvents":[{event}]}}' > rank.0/trace.json; }}"#);
    tree.program("bin/mine", &format!("{trace}\n{script}"));
    tree.write(
        "mine.toml",
        format!(
            r#"profiler = 1
            name = "mine"
            clock = "boottime"
            formats.chrome.layers = ["mpi"]
            classify = [{{ layer = "mpi", names = ["MPI_*"] }}]
            [launch]
            version = ["sh", "-c", "echo ${{MINE:-1.0}}"]
            install = ""
            default_mode = "trace"
            layers.mpi = []
            modes.trace.run = ["mine", "{{program}}", "{{args}}"]
            {launch_keys}"#
        ),
    );
    tree.case(
        "a",
        &format!(
            "workload: app\nargs: [30]\nexpect: mpi\nprofiler: mine\nmode: trace\n{case_keys}"
        ),
    );
    tree
}

pub const CASE: &str = "a/mine-trace";
pub const DATA: &str = "--profiler-data mine.toml";
const RIGHT: &str = r#""$@"; trace"#;

#[test]
fn each_failure_goes_to_its_party_and_stays_there_when_judged_again() {
    profiled(RIGHT, "", "").run(DATA).exits(0).says("1 event compared");
    let importer = r#"setup_errors = [{ pattern = "Importer error", advice = "install it" }]"#;
    let converter = r#"modes.trace.convert.run = ["false"]"#;
    for (script, launch_keys, case_keys, party, problem) in [
        (r#""$@""#, "", "", "profiler", None),
        ("kill -SEGV $$", "", "", "profiler", Some("crash")),
        (r#""$1"; trace"#, "", "", "profiler", Some("wrong-arguments")),
        // The baseline cannot print the profiler's messages.
        (RIGHT, "", "pass: finalised", "profiler", Some("pattern")),
        (
            r#""$@"; trace; echo BUG"#,
            r#"abort_patterns = ["BUG"]"#,
            "",
            "profiler",
            Some("pattern"),
        ),
        (RIGHT, "", "prefix: ['false']", "workload", Some("crash")),
        ("echo 'Error: no permission'; exit 255", "", "", "setup", Some("crash")),
        ("exec no-such-program", "", "", "setup", Some("setup")),
        (r#""$@"; echo Importer error"#, importer, "", "setup", None),
        (RIGHT, converter, "", "setup", Some("setup")),
        (r#""$@"; echo '@ mpiP' > app.mpiP"#, "", "", "setup", None),
        (r#""$@"; touch -d yesterday "$1"; exit 1"#, "", "", "setup", Some("crash")),
    ] {
        let tree = profiled(script, launch_keys, case_keys);
        for done in [tree.run(DATA), tree.launch("check --json")] {
            let case = done.exits(1).blames(CASE, party).case(CASE);
            assert!(problem.is_none_or(|kind| case["problems"][0]["kind"] == kind), "{case:#}");
            assert_eq!(case["recurred"], json!((party == "profiler").then_some(true)), "{script}");
        }
    }
}

#[test]
fn a_fault_that_does_not_recur_is_still_the_profilers_but_no_regression_of_one_version() {
    let mut tree = profiled(r#""$@"; rm "$T/flaw" || trace"#, "", "");
    tree.run(&format!("{DATA} -o good")).exits(0);
    let done =
        tree.write("flaw", "").run(&format!("{DATA} -o bad")).exits(1).blames(CASE, "profiler");
    assert_eq!(done.case(CASE)["recurred"], false);
    assert_eq!(
        tree.launch("compare --json good bad").exits(0).json()["changes"][0]["kind"],
        "intermittent"
    );

    tree.env("MINE", "2.0").write("flaw", "").run(&format!("{DATA} -o upgraded")).exits(1);
    tree.launch("compare good upgraded").exits(1);
}

#[test]
fn a_file_whose_writer_launch_ended_is_not_held_against_the_profiler() {
    let tree = profiled(
        r#""$@"; (echo '{"traceEvents":[{"ph":'; exec sleep 100) > rank.0/trace.json &"#,
        "",
        "",
    );
    let case = tree.run(DATA).exits(1).blames(CASE, "setup").case(CASE);
    assert!(case["cut_short"][0].as_str().unwrap().ends_with("rank.0/trace.json"), "{case:#}");

    let tree =
        profiled(r#""$@"; echo '{"traceEvents":[{"ph":' > rank.0/trace.json; sleep 100 &"#, "", "");
    tree.run(DATA).exits(1).blames(CASE, "profiler");
}

#[test]
fn a_wrong_rank_variable_is_the_sites_fault() {
    let tree = profiled(RIGHT, "", "ranks: 1");
    tree.write(
        "site.yaml",
        "site: 1\nmpi: {command: [env, 'N={ranks}'], rank_variable: SLURM_PROCID}",
    );
    let done = tree.run(&format!("{DATA} --site site.yaml")).blames("a/mine-trace-np1", "setup");
    done.says("SLURM_PROCID is not set");
}

#[test]
fn a_named_profiler_is_required() {
    let tree = profiled(RIGHT, "", "");
    std::fs::remove_file(tree.path("bin/mine")).unwrap();
    tree.run(DATA).exits(77);
    tree.run(&format!("{DATA} --profiler mine")).exits(1).blames(CASE, "setup");
}

#[test]
fn a_cost_needs_no_more_of_a_ledger_than_its_phases() {
    let tree = profiled(RIGHT, "", "marks: [qualify, cost]");
    let done =
        tree.launch(&format!("qualify --json --cases cases --profiler mine {DATA}")).exits(0);
    assert_eq!(done.case(CASE)["cost"]["slowdown"]["median"], 1.0);
}
