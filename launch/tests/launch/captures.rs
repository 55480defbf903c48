//! Real runs of rocprofv3, rocprof-sys and others, judged again. tests/fixtures describes them.

use serde_json::{Value, json};

use crate::blame::{CASE, DATA, profiled};
use crate::support::Tree;
use crate::versions::rocm;

fn unpacked(name: &str) -> Tree {
    let tree = Tree::new();
    tree.unpack(name);
    tree
}

fn check(tree: &Tree, name: &str) -> Value {
    tree.launch(&format!("check --json {name}")).cases().remove(0)
}

fn judged(name: &str) -> Value {
    check(&unpacked(name), name)
}

/// A capture of rocprof-sys 1.2.0, with what today's case `id` expects of that version.
fn as_case(name: &str, id: &str) -> Tree {
    let plan = rocm("1.0.0", "1.2.0").launch(&format!("run -n --json -k {id}"));
    let (tree, file) = (unpacked(name), format!("{name}/case.json"));
    let mut record: Value = serde_json::from_str(&tree.read(&file)).unwrap();
    record["expectations"] = plan.case(id)["expectations"].clone();
    // Some were run with other arguments.
    record["expectations"]["invocation"].take();
    tree.write(&file, record.to_string());
    tree
}

#[test]
fn a_database_that_launch_cut_short_is_not_judged() {
    let case = judged("fork-under-launch");
    let file = case["cut_short"][0].as_str().unwrap();
    assert!(file.ends_with("out_results.db"), "{case:#}");
    assert!(case["findings"].as_array().unwrap().iter().all(|finding| finding["file"] != file));
}

#[test]
fn a_crash_shows_its_error_line_and_its_known_defect() {
    let case = judged("names-abort");
    assert_eq!(
        (&case["blame"], &case["problems"][0]["kind"]),
        (&json!("profiler"), &json!("crash"))
    );
    assert_eq!(
        (&case["findings"][0]["defect"], &case["compared"]),
        (&json!("rocprofv3/rocpd-abort"), &json!(212))
    );
    assert!(case["reasons"].to_string().contains("SQLite3 error 1"), "{case:#}");

    let case = judged("rewrite-open-regions");
    assert!(case["reasons"].to_string().contains("pushed: 1313 vs. popped: 1311"), "{case:#}");
    assert!(!case["log_tail"].to_string().contains("\\u001b"));
}

#[test]
fn a_wrong_result_matters_more_than_the_signal() {
    let case = judged("rewrite-lu-wrong-result");
    assert_eq!(
        (&case["blame"], &case["problems"][0]["kind"]),
        (&json!("profiler"), &json!("wrong-result"))
    );
}

#[test]
fn an_option_that_the_version_lacks_and_an_absent_library_are_the_set_ups() {
    for (name, line) in
        [("unknown-option", "--rocshmem-trace"), ("rewrite-no-library", "librocprof-sys-rt.so")]
    {
        let case = judged(name);
        assert!(case["blame"] == "setup" && case["reasons"].to_string().contains(line), "{case:#}");
        assert!(!case["log_tail"].to_string().contains("Primary job"));
    }
}

#[test]
fn a_report_that_cannot_be_read_gives_no_verdict() {
    let tree = profiled(r#""$@"; cp "$T"/mpip-blamed/out/*.mpiP ."#, "", "");
    tree.unpack("mpip-blamed").run(DATA).exits(1).blames(CASE, "setup").says(".mpiP");
}

#[test]
fn the_built_in_files_know_the_messages_of_a_broken_installation() {
    for (profiler, log) in [("nsys", "nsys-no-importer"), ("perf", "perf-nonroot")] {
        let tree = Tree::with_programs();
        let script = format!(
            r#"case $* in *--version|*/dev/null*) echo 1.0;; *) cat "$T/blame-logs/{log}.log"; exit 1;; esac"#
        );
        tree.unpack("blame-logs").program(&format!("bin/{profiler}"), &script);
        tree.script("a", "true", &format!("profiler: {profiler}"));
        let done = tree.run(&format!("--profiler {profiler}")).exits(1);
        assert_eq!(done.cases()[0]["blame"], "setup");
    }
}

#[test]
fn sound_runs_of_rocprof_sys_pass_todays_cases() {
    assert_eq!(judged("expect-none-duration")["outcome"], "passed");
    for (name, id) in [
        ("fortran-host", "openmp/fortran-host/rocprof-sys-sys_run-t2"),
        ("runtime-fortran-host", "openmp/fortran-host/rocprof-sys-runtime_instrument-t2"),
        ("rewrite-flat", "mpi/flat/rocprof-sys-binary_rewrite-np2"),
    ] {
        let case = check(&as_case(name, id), name);
        assert!(case["outcome"] == "passed" && case["compared"].as_u64() > Some(0), "{case:#}");
    }
}

#[test]
fn a_rewrite_that_instrumented_nothing_fails() {
    let name = "rewrite-nothing-instrumented";
    let case = check(&as_case(name, "mpi/flat/rocprof-sys-binary_rewrite-np2"), name);
    assert_eq!(case["problems"][0]["kind"], "pattern", "{case:#}");
}

#[test]
fn the_merge_case_needs_a_file_with_every_rank() {
    let name = "merged-perfetto";
    let tree = as_case(name, "mpi/perfetto-merge/rocprof-sys-sys_run-np2");
    assert_eq!(check(&tree, name)["outcome"], "passed");
    let [one, merged] =
        ["perfetto-trace-0", "merged"].map(|file| tree.path(&format!("{name}/out/{file}.proto")));
    std::fs::copy(one, &merged).unwrap();
    assert_eq!(check(&tree, name)["outcome"], "failed");
    std::fs::remove_file(merged).unwrap();
    assert_eq!(check(&tree, name)["problems"][0]["kind"], "missing-file");
}

#[test]
fn the_crash_on_tasks_is_the_defect_that_its_case_provokes() {
    let name = "ompt-tasks-crash";
    let case = check(&as_case(name, "qualify/tasks/rocprof-sys-sys_run-t2"), name);
    assert_eq!(case["problems"][0]["defect"], "rocprof-sys/ompt-tasks", "{case:#}");
}
