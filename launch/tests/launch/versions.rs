//! Versions of profilers, and their listed defects.

use serde_json::{Value, json};

use crate::blame::{CASE, DATA, profiled};
use crate::support::Tree;

/// A machine with these versions of ROCm's profilers. rocprofv3 fails if its version is empty.
pub fn rocm(rocprofv3: &str, rocprof_sys: &str) -> Tree {
    let tree = Tree::new();
    tree.program(
        "rocm/bin/rocprofv3",
        &format!("echo version: {rocprofv3}; test -n '{rocprofv3}' || exit 2"),
    );
    for tool in ["run", "sample", "instrument"] {
        tree.program(&format!("rocm/bin/rocprof-sys-{tool}"), &format!("echo v{rocprof_sys}"));
    }
    tree
}

fn words(case: &Value) -> String {
    let words = case["job"]["steps"][0]["words"].as_array().unwrap();
    words.iter().map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn rocprofv3_is_asked_for_every_format_of_its_version_and_no_other() {
    for (rocm_version, printed, version, first, others) in [
        ("6.2.4", "", "0.4.0", "json", "csv pftrace"),
        ("6.4.1", "", "0.6.0", "json", "csv pftrace otf2"),
        ("7.0.0", "1.0.0", "1.0.0", "json rocpd", "csv pftrace otf2"),
    ] {
        let tree = rocm(printed, "1.2.0");
        let plan = tree
            .write("rocm/.info/version", rocm_version)
            .launch("qualify -n --json --profiler rocprofv3 -k names");
        for (mode, formats) in [("trace", first), ("other_formats", others)] {
            let case = plan.case(&format!("qualify/names/rocprofv3-{mode}"));
            assert!(
                words(&case).contains(&format!("-o out_%pid% --output-format {formats} -- ")),
                "{case}"
            );
            let args = case["expectations"]["verify"]["args"].as_array().unwrap();
            assert!(args.contains(&json!(format!("--profiler-version={version}"))));
        }
    }
}

#[test]
fn what_a_version_lacks_is_a_skip_even_if_the_profiler_is_required() {
    for (profiler, keys, old, new, reason) in [
        ("rocprofv3", "expect: openmp", "1.0.0", "1.3.5", "cannot trace the layer `openmp`"),
        ("rocprofv3", "expect: shmem", "1.3.0", "1.3.5", "cannot trace the layer `shmem`"),
        ("rocprofv3", "options: --ompt-trace", "1.0.0", "1.3.5", "has no option --ompt-trace"),
        ("rocprof-sys", "expect: shmem", "1.4.0", "1.5.0", "cannot trace the layer `shmem`"),
        ("rocprof-sys", "requires: {format: rocpd}", "1.1.0", "1.2.0", "writes no rocpd"),
        (
            "rocprof-sys",
            "requires: {profiler_min_version: 1.2.1}",
            "1.2.0",
            "1.10.0",
            "this is 1.2.0",
        ),
    ] {
        let (keys, options) =
            (format!("profiler: {profiler}\n{keys}"), format!("--profiler {profiler}"));
        rocm(old, old).script("a", "true", &keys).run(&options).exits(77).says(reason);
        assert!(
            rocm(new, new).script("a", "true", &keys).list(&options).cases()[0]["skip"].is_null()
        );
    }
    let mode = r#"modes.new = { versions = "from 2", run = ["mine"] }"#;
    let tree = profiled("", mode, "");
    tree.script("a", "true", "profiler: mine\nmode: new")
        .run(DATA)
        .exits(77)
        .says("mine 1.0 has no mode `new`");
}

#[test]
fn a_cases_keys_can_hold_for_some_versions() {
    for (version, legacy, database) in [("1.2.0", true, false), ("1.10.0", false, true)] {
        let plan = rocm("1.3.5", version).launch("run -n --json -k 'merge or last-region'");
        let merge = plan.case("mpi/perfetto-merge/rocprof-sys-binary_rewrite-np2");
        let env = &merge["job"]["env"];
        assert_eq!(env["ROCPROFSYS_TRACE_LEGACY"] == "ON", legacy);
        assert_eq!(env["ROCPROFSYS_MERGE_PERFETTO_FILES"] == "ON", !legacy);
        assert_eq!(merge["expectations"]["pass"] != json!([]), legacy);
        assert!(env["LD_LIBRARY_PATH"].as_str().unwrap().contains("/rocm/lib:"));

        let region = plan.case("qualify/last-region/rocprof-sys-sys_run-t2");
        assert_eq!(region["job"]["env"]["ROCPROFSYS_USE_ROCPD"] == "ON", database);
        let region = plan.case("qualify/last-region/rocprofv3-trace-t2");
        assert!(words(&region).contains("--ompt-trace --marker-trace -d"));
    }
}

#[test]
fn launch_refuses_a_profiler_file_that_the_checker_would() {
    let tree = profiled("", "", "");
    tree.write("mine.toml", tree.read("mine.toml").replace("clock =", "clok ="));
    tree.list(DATA).exits(2).says("clok");
}

#[test]
fn a_version_that_has_not_been_tried_is_said_to_be() {
    let mut tree = profiled(r#""$@"; trace"#, "", "");
    tree.write("mine.toml", format!("tried = [\"1.0\"]\n{}", tree.read("mine.toml")));
    assert_eq!(tree.run(DATA).exits(0).json()["version_notes"], json!({}));
    let done = tree.env("MINE", "3.1").run(DATA).exits(0).says("gets the rules of 1.0");
    assert_eq!(done.json()["version_notes"]["mine"]["cause"], "version-untried");
}

#[test]
fn a_provoked_defect_excuses_only_its_own_cause_in_its_own_versions() {
    let defects = r#"
        [[defects]]
        id = "late"
        versions = "1.0"
        causes = ["impossible-time"]
        text = "it is late"
        [[defects]]
        id = "abort"
        versions = "1.0"
        causes = ["crash"]
        log = "assertion"
        text = "it aborts"
        [[defects]]
        id = "stuck"
        versions = "1.0"
        causes = ["hang"]
        text = "it hangs""#;
    let late = r#""$@"; trace; sed -i 's/"dur":1000/"dur":90000/' rank.0/trace.json"#;
    let abort = r#""$@"; echo assertion; kill -ABRT $$"#;
    for (script, keys, version, outcome) in [
        (late, "provokes: mine/late", "1.0", "xfailed"),
        (late, "provokes: mine/late", "1.1", "failed"),
        (late, "provokes: mine/abort", "1.0", "failed"),
        (late, "provokes: {defect: mine/late, only_if: {min_ranks: 2}}", "1.0", "failed"),
        (
            late,
            "xfail: {profiler: mine, versions: 1.0, finding: time, says: '*impossible*'}",
            "1.0",
            "xfailed",
        ),
        (r#""$@"; trace"#, "provokes: mine/late", "1.0", "xpassed"),
        (r#""$@"; trace"#, "provokes: {defect: mine/late, sometimes: true}", "1.0", "passed"),
        (abort, "provokes: mine/abort", "1.0", "xfailed"),
        (r#""$@"; kill -SEGV $$"#, "provokes: mine/abort", "1.0", "failed"),
        (r#""$@"; sleep 100"#, "provokes: mine/stuck\ntimeout: 3", "1.0", "xfailed"),
    ] {
        profiled(script, defects, keys).env("MINE", version).run(DATA).has(CASE, outcome, "");
    }
    let tree = profiled(abort, defects, "provokes: mine/abort\nmarks: qualify");
    let done =
        tree.launch(&format!("qualify --json --cases cases --profiler mine {DATA}")).exits(1);
    assert_eq!(done.case(CASE)["problems"][0]["defect"], "mine/abort");
    profiled("", defects, "provokes: mine/abrot").list(DATA).exits(2).says("`mine/abort`?");
}
