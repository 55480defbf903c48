//! `ci/amd.sh`, without a GPU.

use std::fs::{self, File};
use std::process::Command;

use crate::archives::{holds, members, project};
use crate::support::{Done, LAUNCH, Tree};

const SECRET: &str = "s3cr3t";

/// Runs `ci/amd.sh` beside workloads that are scripts, on a machine with these GPUs.
fn test_amd(gpus: &str) -> (Tree, Done) {
    let tree = Tree::new();
    tree.program("rocm/bin/rocm_agent_enumerator", &format!("echo {gpus}"));
    tree.program("bin/amd.sh", &fs::read_to_string(project().join("ci/amd.sh")).unwrap());
    tree.program("bin/checker", "exit 2");
    tree.program("bin/openmp-target", "echo $MY_TOKEN; exit 1");
    tree.program("bin/openmp-fortran-offload", "exit 77").program("bin/lds-latency", "echo fine");
    // Each run is of one small case, in place of the built-in ones.
    tree.script("small", "true", "");
    let script = r#"case $1 in run | qualify) set -- run --cases "$T/cases" --out run ;; esac"#;
    tree.program("bin/launch", &format!("{script}\nexec \"$LAUNCH\" \"$@\""));
    let mut command = Command::new(tree.path("bin/amd.sh"));
    command.arg(tree.path("results")).env("ROCM_PATH", tree.path("rocm")).env("MY_TOKEN", SECRET);
    command.env("T", tree.path("")).env("LAUNCH", LAUNCH).env("PATH", "/usr/bin:/bin");
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        tree,
        Done {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        },
    )
}

#[test]
fn without_an_amd_gpu_its_script_claims_no_pass() {
    let (tree, done) = test_amd("gfx000");
    done.exits(77);
    assert!(!tree.path("results").exists());
}

#[test]
fn the_script_for_an_amd_gpu_goes_on_after_failures_and_leaves_one_bundle() {
    let (tree, done) = test_amd("gfx942");
    done.exits(1).says("8 passed, 4 failed, 1 skipped");
    let results = tree.path("results").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let [archive] = &results.filter(|path| path.is_file()).collect::<Vec<_>>()[..] else {
        panic!()
    };
    let members = members(flate2::read::GzDecoder::new(File::open(archive).unwrap()));
    assert!(members.keys().any(|name| name.ends_with("qualify-rocprof-sys/run/report.html")));
    assert!(members.keys().any(|name| name.ends_with("vmul-hip/log")));
    assert!(members.values().all(|bytes| !holds(bytes, SECRET)));
}
