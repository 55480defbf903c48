//! Real workloads under real MPIs and profilers. `make test-matrix` runs these.

use crate::running::{AWKWARD, AWKWARD_OUTPUT};
use crate::support::{Tree, finish, is_alive, signal};

const ALLREDUCE: &str = "workload: allreduce\nranks: 2\nexpect: mpi\nmode: trace";

#[test]
#[ignore = "needs the workloads, MPI and profilers"]
fn the_right_party_is_blamed() {
    let tree = Tree::new();
    tree.case("lost", &format!("{ALLREDUCE}\nprofiler: uftrace\noptions: [-N, MPI_Reduce]"));
    tree.case("crash", &format!("{ALLREDUCE}\nprofiler: eztrace\noptions: [-t, no-such-module]"));
    tree.case("usage", &format!("{ALLREDUCE}\nprofiler: uftrace\nargs: [--no-such-option]"));
    tree.case("idle", &ALLREDUCE.replace("expect: mpi", "expect: openmp\nprofiler: uftrace"));
    // uftrace turns every exit code into 1.
    tree.script("absent", "echo no device; exit 77", "profiler: uftrace\nmode: trace");
    let done = tree.run("").exits(1).has("lost/uftrace-trace-np2", "failed", "error[missing]");
    let ids = ["lost/uftrace", "crash/eztrace", "usage/uftrace"];
    assert_eq!(
        ids.map(|id| done.case(&format!("{id}-trace-np2"))["blame"].clone()),
        ["profiler", "setup", "workload"]
    );
    done.has("absent/uftrace-trace", "skipped", "no device").has(
        "idle/uftrace-trace-np2",
        "failed",
        "",
    );
}

#[test]
#[ignore = "needs the workloads, MPI and profilers"]
fn a_known_defect_excuses_only_its_finding_in_its_versions() {
    let tree = Tree::new();
    let rows = [
        (
            "known",
            "MPI_Reduce",
            "finding: missing, versions: 0.1 to 9, name: MPI_Reduce",
            "xfailed",
            "MPI_Reduce",
        ),
        (
            "more",
            "MPI_(Reduce|Barrier)",
            "finding: missing, versions: 0.1 to 9, name: MPI_Reduce",
            "failed",
            "MPI_Barrier",
        ),
        ("racy", "MPI_Send", "finding: missing, versions: 0.1 to 9, sometimes: true", "passed", ""),
        (
            "raced",
            "MPI_Reduce",
            "finding: missing, versions: 0.1 to 9, sometimes: true",
            "xfailed",
            "",
        ),
        (
            "steady",
            "MPI_Send",
            "finding: missing, versions: 0.1 to 9, sometimes: {min_ranks: 2}",
            "xpassed",
            "",
        ),
        ("kind", "MPI_Reduce", "finding: time, versions: 0.1 to 9", "failed", "missing"),
        ("version", "MPI_Reduce", "finding: missing, versions: 0.1", "failed", "missing"),
        ("mended", "MPI_Send", "finding: missing, versions: 0.1 to 9", "xpassed", "did not show"),
    ];
    for (id, hidden, defect, ..) in rows {
        tree.case(id, &format!("{ALLREDUCE}\nprofiler: uftrace\noptions: [-N, '{hidden}']\nxfail: {{profiler: uftrace, {defect}}}"));
    }
    let done = tree.run("--ranks 1").says("known defects of other versions");
    rows.iter()
        .fold(done, |done, row| done.has(&format!("{}/uftrace-trace-np1", row.0), row.3, row.4));
}

#[test]
#[ignore = "needs the workloads, MPI and profilers"]
fn a_trace_that_was_damaged_later_fails_the_next_check() {
    let tree = Tree::new();
    tree.case("a", &format!("{ALLREDUCE}\nprofiler: uftrace"));
    tree.write(
        "cases/rules.json",
        r#"{"required_tables":[{"name":"regions","required_columns":[]}]}"#,
    );
    tree.case("rules", "depends_on: a\nrules: rules.json");
    tree.run("").has("a/uftrace-trace-np2", "passed", "").has(
        "rules/uftrace-trace-np2",
        "failed",
        "rocpd",
    );
    let dir = "launch-run/cases/a/uftrace-trace-np2.d";
    tree.launch(&format!("check {dir}")).exits(0).says("14 events compared");
    let trace = format!("{dir}/out/rank.1/trace.json");
    tree.write(&trace, tree.read(&trace).replace("MPI_Barrier", "other"));
    tree.launch(&format!("check {dir}")).exits(1).says("error[missing] rank 1");
}

#[test]
#[ignore = "needs the workloads, MPI and profilers"]
fn a_hang_names_the_phase_and_no_rank_survives() {
    let tree = Tree::new();
    let prefix = r#"prefix: [sh, -c, 'echo $$ > "$T/pid{rank}"; exec "$@"', sh]"#;
    tree.case("a", &format!("workload: openmp-cg\nargs: [--class, S, --min-time, 600, --threads, 1]\nranks: 2\n{prefix}"));
    let child = tree.start("run --cases cases");
    let ledger = tree.path("launch-run/cases/a/np2.d/out/rank.1/ledger.jsonl");
    crate::support::wait_until("the solver", || {
        std::fs::read_to_string(&ledger).is_ok_and(|text| text.contains("solve"))
    });
    signal(&child, libc::SIGTERM);
    finish(child).exits(130).says(r#"in phase "solve""#);
    assert!(!is_alive(&tree.read("pid0")) && !is_alive(&tree.read("pid1")));
}

#[test]
#[ignore = "needs the workloads, MPI and profilers"]
fn arguments_pass_through_each_launcher_and_a_profiler() {
    for mpirun in ["mpirun", "mpirun.mpich"] {
        let tree = Tree::new();
        tree.case(
            "a",
            &format!("workload: printf\nledger: false\nranks: 1\nprofiler: uftrace\n{AWKWARD}"),
        );
        tree.run(&format!("--workloads cases --mpirun {mpirun}"));
        for label in ["baseline", "uftrace-trace"] {
            let log = tree.read(&format!("launch-run/cases/a/{label}-np1.d/log"));
            assert!(log.starts_with(AWKWARD_OUTPUT), "{mpirun}: {log}");
        }
    }
}

#[test]
#[ignore = "needs the workloads, MPI and profilers"]
fn the_other_mpis_launcher_is_noticed() {
    let tree = Tree::new();
    let other = if tree.launch("doctor").stdout.contains(" MPICH ") {
        "mpirun.openmpi"
    } else {
        "mpirun.mpich"
    };
    tree.launch(&format!("doctor --mpirun {other}")).says(&format!("but {other} belongs to"));
    tree.case("a", "workload: allreduce\nranks: 2")
        .run(&format!("--mpirun {other} --require mpi"))
        .exits(1);
    // A site that hides it from launch must not get a pass from two runs of one rank.
    tree.write("site.yaml", format!("site: 1\nextends: mpirun\nmpi: {{command: [{other}, -n, '{{ranks}}'], rank_variable: PMI_RANK}}"));
    tree.run("--site site.yaml").exits(1);
}

#[test]
#[ignore = "needs the workloads, MPI and profilers"]
fn pasted_commands_make_a_run_that_verifies() {
    let tree = Tree::new();
    let script =
        tree.launch("run -n -k small/allreduce --profiler uftrace,rocprofv3 -o pasted").stdout;
    assert!(
        std::process::Command::new("sh").args(["-c", &script]).output().unwrap().status.success()
    );
    tree.launch("checker verify --json pasted/cases/mpi/small/allreduce-uftrace-trace-np2.d/out")
        .exits(0)
        .says(r#""compared":14"#);
}
