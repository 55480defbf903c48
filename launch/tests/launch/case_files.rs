//! Reading case files: axes, environments and mistakes.

use serde_json::json;

use crate::support::Tree;

#[test]
fn each_mistake_gets_its_line_and_a_suggestion() {
    for (keys, line, suggestion) in [
        ("timout: 5", 3, "did you mean `timeout`?"),
        ("timeout: soon", 3, "a number of seconds"),
        ("ranks: [2,\n  0]", 4, "a whole number from 1"),
        ("ranks: []", 3, "gives no case"),
        ("args: --class S", 3, r#"["--class", "S"]"#),
        ("args: [a]\nargs: [b]", 4, "is on line 3 too"),
        ("profiler: [uftrace,\n  eztrac]", 4, "did you mean `eztrace`?"),
        ("profiler: uftrace", 3, "give it an `expect`"),
        ("expect: kernel\nprofiler: uftrace", 4, "cannot trace the layer `kernel`"),
        ("expect: mpi\nprofiler: uftrace\nmode: sampling", 5, "choose from trace"),
        ("mode: sys_run", 3, "no profiler of this case"),
        ("mode:\n  baseline:\n    profiler: perf", 5, "axes nest in this order"),
        ("expect: [mpi, markers]", 3, "did you mean `marker`?"),
        ("environment: mpipp", 3, "did you mean `mpip`?"),
        ("env:\n  A: '{outt}'", 4, "did you mean `out`?"),
        ("env: {A B: 1}", 3, "no variable's name"),
        ("pass: 'a(b'", 3, "unclosed group"),
        ("requires:\n  rocm_min_verison: 6", 4, "did you mean `rocm_min_version`?"),
        ("requires: {run_if_gpu_category: not radon}", 3, "did you mean `radeon`?"),
        ("xfail: {profiler: eztrace, finding: clock-skew}", 3, "`versions` is missing"),
        ("xfail: {profiler: eztrace, versions: 2.0, finding: clock_skew}", 3, "`clock-skew`?"),
        ("rules: absent.json", 3, "absent.json"),
        ("depends_on: othr", 3, "did you mean `other`?"),
        ("depends_on: slip", 3, "depend on each other"),
        ("marks: [a\nranks: 2", 4, "this is not YAML"),
        ("env:\n\tA: 1", 4, "spaces, not tabs"),
    ] {
        let tree = Tree::new();
        tree.case("slip", &format!("workload: sh\n{keys}")).case("other", "workload: sh");
        tree.list("").exits(2).says(&format!("cases/slip.yaml:{line}: ")).says(suggestion);
    }
}

#[test]
fn files_that_would_check_nothing_or_are_too_new_are_refused() {
    for (text, message) in [
        ("", "begin the file with `case: 1`"),
        ("workload: sh", "begin the file with `case: 1`"),
        ("case: 2\nnew_key: 1", "version 2 is newer"),
        ("environments: 2", "version 2 is newer"),
        ("case: 1\nargs: [a]", "add a `workload`"),
        ("case: 1\ndepends_on: other", "nothing is checked"),
        ("case: 1\ndepends_on: other\nprofiler: perf\npass: a", "no run on these axes"),
        ("case: 1\nworkload: sh\nranks: [2, 2]", "two cases have the id"),
        ("environments: 1\nsets: {a: {extends: b}, b: {extends: a}}", "a -> b -> a"),
    ] {
        let tree = Tree::new();
        tree.write("cases/a.yaml", text)
            .case("other", "workload: sh")
            .list("")
            .exits(2)
            .says(message);
    }
}

#[test]
fn a_misnamed_case_is_not_passed_over() {
    let tree = Tree::new();
    tree.case("a", "workload: sh").write("cases/b.yml", "case: 1").list("").exits(2).says("b.yml");
}

#[test]
fn files_saved_on_windows_are_read() {
    let text = "\u{feff}case: 1\r\nworkload: sh\r\nmarks: [é]\r\n";
    let tree = Tree::new();
    tree.write("cases/a.yaml", text);
    tree.write("cases/b.yaml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(tree.list("-m é").ids(), ["a", "b"]);
}

#[test]
fn axes_multiply_and_a_value_can_narrow_the_later_ones() {
    let tree = Tree::new();
    tree.case("a", "workload: sh\nexpect: mpi\nranks: [2, 4]\nthreads: 3\nprofiler:\n  uftrace: {ranks: 8}\n  rocprof-sys:\n    mode: [sampling, sys_run]");
    let labels = [
        "baseline-np2",
        "baseline-np4",
        "uftrace-trace-np8",
        "rocprof-sys-sampling-np2",
        "rocprof-sys-sampling-np4",
        "rocprof-sys-sys_run-np2",
        "rocprof-sys-sys_run-np4",
    ];
    assert_eq!(tree.list("").ids(), labels.map(|label| format!("a/{label}-t3")));
    assert_eq!(
        tree.list("--ranks 5 --profiler baseline,uftrace").ids(),
        ["a/baseline-np5-t3", "a/uftrace-trace-np5-t3"]
    );
}

#[test]
fn a_modes_patterns_replace_the_general_ones() {
    let tree = Tree::new();
    tree.case("a", "workload: sh\nexpect: []\nprofiler: rocprof-sys\npass: general\nmode:\n  sampling:\n  sys_run: {pass: own}");
    let plan = tree.run("--dry-run");
    assert_eq!(plan.case("a/rocprof-sys-sampling")["expectations"]["pass"], json!(["general"]));
    assert_eq!(plan.case("a/rocprof-sys-sys_run")["expectations"]["pass"], json!(["own"]));
}

#[test]
fn environments_extend_each_other_and_only_an_option_overrides_them() {
    let mut tree = Tree::new();
    tree.write("cases/z/sets.yaml", "environments: 1\nsets:\n  child: {extends: parent, env: {B: child}}\n  parent: {extends: omp, env: {A: 0.10, B: parent, C: parent, D: parent, LD_LIBRARY_PATH: /own}}\n  gpu: {only_if: {gpu: amd}, env: {A: gpu}}");
    let keys = "environment: [child, gpu]\nenv: {C: ON}\nthreads: 5\npass: '^0.10 child ON parent spread 5 /own:/shell$'";
    tree.script("a", "echo $A $B $C $D $OMP_PROC_BIND $OMP_NUM_THREADS $LD_LIBRARY_PATH", keys);
    tree.env("D", "shell").env("OMP_NUM_THREADS", "9").env("LD_LIBRARY_PATH", "/shell");
    tree.run("").exits(0).says("the shell's own value was not used for D");
    let done = tree.run("--env D=option").exits(1).says("| 0.10 child ON option");
    assert_eq!(done.json()["overrides"], json!({"D": "option"}));
    tree.launch("report").says("changed with --env D=option");
    tree.run("--env TRACEWITNESS_OUT=/tmp").exits(2);
    tree.run("--arch gfx942").exits(1).says("| gpu child");
}

#[test]
fn the_built_in_cases_travel_inside_the_binary() {
    let tree = Tree::new();
    let inside = tree.launch("list --json").ids();
    let outside =
        tree.launch(&format!("list --json --cases '{}/../ci/cases'", env!("CARGO_MANIFEST_DIR")));
    assert!(inside.len() > 100 && inside == outside.ids());
}

#[test]
fn a_new_profiler_is_one_data_file_and_joins_the_built_in_cases() {
    let tree = Tree::new();
    let file = include_str!("../../../profile/profilers/uftrace.toml")
        .replace("name = \"uftrace\"", "name = \"mine\"");
    tree.write("data/mine.toml", &file);
    tree.launch("list --profiler-data data --profiler mine")
        .says("mpi/small/allreduce-mine-trace-np2");
    tree.write("data/mine.toml", file.replace("{options}", "{option}"));
    tree.launch("list --profiler-data data").exits(2).says("did you mean `options`?");
    tree.write("data/mine.toml", file.replace("profiler = 1", "profiler = 2"));
    tree.launch("list --profiler-data data").exits(2).says("version 2 is newer");
}

#[test]
fn no_case_is_left_out_or_excused_for_its_path() {
    let tree = Tree::new();
    let names = ["latest_data", "logic_yaml/a", "skip/a", "wipe-buffers", "xfail/disabled"];
    names.iter().for_each(|name| _ = tree.script(name, "exit 1", ""));
    tree.write("shared/b.yaml", tree.read("cases/latest_data.yaml"));
    std::os::unix::fs::symlink("../shared", tree.path("cases/linked")).unwrap();
    std::os::unix::fs::symlink(".", tree.path("cases/loop")).unwrap();
    assert_eq!(tree.run("").exits(1).json()["counts"], json!({"failed": 6}));
    tree.write("cases/B.YAML", "case: 1").list("").exits(2).says("B.YAML");
}

#[test]
fn no_two_cases_share_a_directory() {
    for (other, options) in [("a.d/b", ""), ("a.2", "--repeat 2")] {
        let tree = Tree::new();
        tree.script("a", "true", "").script(other, "true", "").run(options).exits(2).says(other);
    }
}

#[test]
fn a_misspelt_workload_fails_and_an_unbuilt_one_is_skipped() {
    let tree = Tree::new();
    tree.case("slip", "workload: alreduce").case("unbuilt", "workload: allreduce");
    tree.case("elsewhere", "workload: gpu-program\nrequires: {gpu: amd}");
    let done = tree.run("--workloads cases").exits(1).blames("slip", "setup");
    done.has("slip", "failed", "`allreduce`?").has("unbuilt", "skipped", "").has(
        "elsewhere",
        "skipped",
        "",
    );
}
