//! Requirements and `launch doctor`, on machines that the tests make up.

use crate::support::Tree;

/// Two MI300s and ROCm 6.4.1, and no other program on the PATH than `sh`.
fn rocm_machine() -> Tree {
    let mut tree = Tree::new();
    tree.program("rocm/bin/rocm_agent_enumerator", r"printf 'gfx000\n gfx942 \ngfx942\n'");
    tree.write("rocm/.info/version", "6.4.1-83\n").write("bin/.keep", "");
    std::os::unix::fs::symlink("/bin/sh", tree.path("bin/sh")).unwrap();
    let bin = tree.path("bin");
    tree.env("PATH", bin);
    tree
}

#[test]
fn each_requirement_skips_with_its_reason() {
    let tree = rocm_machine();
    let rows = [
        ("requires: [gpu, {multi_gpu: 2}, {rocm_min_version: 6.4}, {build_only: false}]", None),
        ("requires: {run_if_gpu_category: instinct and not apu, succeeds: [sh, -c, ':']}", None),
        ("requires: {gpu: nvidia}", Some("no NVIDIA GPU")),
        ("requires: {multi_gpu: 3}", Some("3 GPUs, and there are 2")),
        ("requires: {rocm_min_version: 6.10}", Some("ROCm 6.10 or later, and this is 6.4.1")),
        ("requires: {rocprofiler_sdk_min_version: 1.0}", Some("none was found")),
        ("requires: {oshrun_min_version: 5.0}", Some("oshrun 5.0")),
        ("requires: {run_if_gpu_category: radeon or apu}", Some("radeon or apu")),
        ("requires: check_target_arch", Some("no code for this GPU")),
        ("requires: {links: libomp}", Some("not linked to libomp")),
        ("requires: build_only", Some("build tree")),
        ("requires: {mpi_implementation: mpich}", Some("needs MPICH")),
        ("requires: mpi", Some("mpirun was not found")),
        ("requires: {succeeds: [sh, -c, 'echo why; exit 1']}", Some("why")),
        ("ranks: 2", Some("mpirun was not found")),
        ("ranks: 2\nlauncher: shmem", Some("oshrun was not found")),
        ("ranks: 2\nrequires: mpi_optional", None),
        ("profiler: nsys\nmode: trace", Some("nsys was not found")),
        ("marks: skip-gfx942", Some("marked `skip`")),
        ("marks: skip-gfx90a", None),
    ];
    rows.iter()
        .enumerate()
        .for_each(|(n, (keys, _))| _ = tree.script(&format!("{n:02}"), ":", keys));
    let cases = tree.list("--workloads bin").cases();
    assert_eq!(cases.len(), rows.len());
    for (case, (keys, reason)) in cases.iter().zip(rows) {
        assert_eq!(case["skip"].is_null(), reason.is_none(), "{keys}: {case}");
        assert!(
            case["skip"].as_str().unwrap_or("").contains(reason.unwrap_or("")),
            "{keys}: {case}"
        );
    }
    tree.run("--workloads bin -m mpi_optional").exits(0).says("ran as one process, not 2 ranks");
}

#[test]
fn require_turns_only_its_own_skips_into_failures() {
    let mut tree = rocm_machine();
    tree.script("gpu", ":", "requires: gpu").script(
        "v3",
        ":",
        "profiler: rocprofv3\nmode: trace\nrequires: gpu",
    );
    tree.script("disabled", ":", "requires: gpu").case("check", "depends_on: gpu\nfail: x");
    tree.run("--require gpu").exits(0).has("v3/rocprofv3-trace", "skipped", "rocprofv3");
    tree.run("--require gpu,rocprofv3").exits(1).has(
        "v3/rocprofv3-trace",
        "failed",
        "`rocprofv3` is required",
    );

    tree.env("TENSILE_ROCM_PATH", "/absent");
    tree.run("").exits(77);
    let done = tree.run("--require gpu").exits(1).has("gpu", "failed", "no GPU was found");
    done.has("v3/rocprofv3-trace", "failed", "`gpu`")
        .has("disabled", "skipped", "")
        .has("check", "failed", "");
}

#[test]
fn doctor_shows_what_is_there_and_how_to_get_the_rest() {
    let tree = rocm_machine();
    tree.program("bin/nvidia-smi", "echo 9.0");
    let done = tree
        .launch("doctor --workloads bin")
        .exits(0)
        .says("gfx942, gfx942, sm_90")
        .says("6.4.1 in ");
    done.says("install Open MPI or MPICH")
        .says("install the package uftrace")
        .says("run `make`")
        .says(" GiB");
    tree.program("bin/nvidia-smi", "echo driver mismatch; exit 1");
    tree.launch("sysinfo --json")
        .says(r#""gpus":["gfx942","gfx942"]"#)
        .says("failed: driver mismatch");
}
