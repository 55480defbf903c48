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
    tree.script("disabled", ":", "requires: gpu\nmarks: skip")
        .case("check", "depends_on: gpu\nfail: x");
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
    tree.launch("doctor --json")
        .says(r#""gpus":["gfx942","gfx942"]"#)
        .says("failed: driver mismatch");
}

#[test]
fn rocm_is_found_in_each_of_its_layouts() {
    for (file, version) in [("rocm/.info/version", "6.2.4"), ("rocm/core/.info/version", "7.14.0")]
    {
        let tree = Tree::new();
        tree.write(file, format!("{version}\n"))
            .launch("doctor --quick")
            .says(&format!("{version} in "));
    }
    let tree = Tree::new();
    tree.program("rocm/core/bin/rocprofv3", r"printf 'version: 1.3.5\nrocm_version: 10.0.0\n'");
    tree.launch("doctor --quick").says("10.0.0 in ").says("1.3.5, ");
}

#[test]
fn an_mi300a_is_an_apu_and_an_mi300x_is_not() {
    let tree = rocm_machine();
    tree.script("a", ":", "requires: {run_if_gpu_category: apu and instinct}");
    for (name, code) in [("MI300X", 77), ("MI300A", 0)] {
        tree.program("rocm/bin/rocminfo", &format!("echo 'Marketing Name: AMD Instinct {name}'"));
        tree.run("").exits(code);
    }
    tree.run("--arch gfx942").exits(77);
    tree.run("--arch gfx942:apu").exits(0);
}

#[test]
fn hips_selectors_narrow_the_gpus_and_do_not_reach_a_case() {
    for selector in ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"] {
        let mut tree = Tree::new();
        let script = format!("echo $ROCR_VISIBLE_DEVICES/${selector}");
        tree.script("one", &script, "requires: gpu\npass: ^3/$");
        tree.script("two", "true", "requires: {multi_gpu: 2}");
        tree.env("ROCR_VISIBLE_DEVICES", "1,3").env(selector, "1,7,0");
        let done = tree.run("--arch gfx942,gfx942,gfx942,gfx942");
        done.has("one", "passed", "").has("two", "skipped", "there are 1");
    }
}

#[test]
fn slurms_mpi_plugin_is_left_alone_for_cray_and_to_the_shell() {
    let mut tree = Tree::with_programs();
    tree.script("a", "true", "ranks: 2");
    let plugin = |tree: &Tree, library: &str| {
        tree.program("bin/ldd", &format!("echo '{library} => /lib/{library}'"));
        let job = tree.run("--site srun --dry-run").case("a/np2")["job"].clone();
        assert!(job["steps"][0]["words"].to_string().contains("--export=ALL"));
        job["env"]["SLURM_MPI_TYPE"].clone()
    };
    assert_eq!(plugin(&tree, "libmpich.so.12"), "pmi2");
    assert!(plugin(&tree, "libmpi_gnu_123.so.12").is_null());
    assert!(plugin(tree.env("SLURM_MPI_TYPE", "pmix"), "libmpich.so.12").is_null());
}

#[test]
fn under_flux_and_pals_a_workload_is_told_its_rank() {
    for (site, program, variable) in
        [("flux", "flux", "FLUX_TASK_RANK"), ("pals", "mpiexec", "PALS_RANKID")]
    {
        let tree = Tree::with_programs();
        let launcher = format!(
            r#"while [ $# -gt 0 ] && [ "$1" != sh ]; do shift; done; for r in 0 1; do {variable}=$r "$@" || exit; done"#
        );
        tree.program(&format!("bin/{program}"), &launcher);
        tree.write("site.yaml", format!("site: 1\nextends: {site}\ncores: 2"));
        tree.script("a", "echo $TRACEWITNESS_RANK/$TRACEWITNESS_SIZE", "ranks: 2\npass: 0/2.1/2");
        tree.run("--site site.yaml").exits(0);
    }
}
