//! The witness on programs as they are, and real modules. `make test-applications` runs these.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::support::{Done, Tree};

pub const LAMMPS: &str = "lmp -in in.melt";
/// It fails under the witness if it is given an argument.
const BARRIER: &str = r#"#include <mpi.h>
    #include <stdlib.h>
    int main(int count, char **words) {
        if (count > 1 && getenv("LD_PRELOAD")) return 3;
        MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize();
    }"#;

pub fn users_directory() -> Tree {
    let mut tree = Tree::with_programs();
    tree.write("in.melt", include_str!("../../../witness/tests/programs/in.melt"));
    // One host needs no network, and probing for one takes most of a small job's time.
    tree.env("OMPI_MCA_pml", "ob1").env("OMPI_MCA_btl", "self,vader");
    tree.env("OMPI_MCA_mpi_yield_when_idle", "1").env("MPIRUN", "mpirun.openmpi");
    tree
}

pub fn qualify(tree: &Tree, line: &str) -> Done {
    tree.launch(&format!("qualify --json {line}"))
}

fn sh(tree: &Tree, line: &str) {
    let output = Command::new("sh").args(["-c", line]).current_dir(tree.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn errors(case: &Value) -> Vec<&Value> {
    case["findings"].as_array().unwrap().iter().filter(|own| own["severity"] == "error").collect()
}

#[test]
#[ignore = "needs LAMMPS, EZTrace and uftrace"]
fn lammps_shows_eztraces_faults_and_none_of_uftrace() {
    let tree = users_directory();
    tree.write("log.lammps", "mine");
    let done = qualify(&tree, &format!("--profiler eztrace,uftrace --rounds 1 -- {LAMMPS}"));
    let done = done.exits(1).blames("lmp/eztrace-trace-np2", "profiler");
    let done = done.has("lmp/alone-np2", "passed", "").has("lmp/witness-np2", "passed", "");
    assert_eq!(tree.read("log.lammps"), "mine");
    assert!(tree.read("launch-run/report.html").contains("/lmp -in in.melt</dd>"));

    let eztrace = done.case("lmp/eztrace-trace-np2");
    let mut defects: BTreeSet<_> = errors(&eztrace).iter().map(|e| e["defect"].as_str()).collect();
    // The ranks may happen to start together.
    defects.remove(&Some("eztrace/clock-skew"));
    let expected = [
        "eztrace/calls-without-records",
        "eztrace/collectives-without-records",
        "eztrace/wait-without-message",
    ];
    assert_eq!(defects, expected.map(Some).into(), "{eztrace:#}");

    let uftrace = done.case("lmp/uftrace-trace-np2");
    assert!(uftrace["outcome"] == "passed" && uftrace["compared"].as_u64().unwrap() > 1000);
    assert!(
        uftrace["coverage"].as_array().unwrap().iter().any(|row| row["name"] == "MPI_Cart_shift")
    );
    for figure in ["slowdown", "seconds", "baseline_seconds", "trace_mb", "peak_mb"] {
        assert!(uftrace["cost"][figure]["low"].as_f64().unwrap() > 0.0, "{uftrace:#}");
    }
    let dir = "launch-run/cases/lmp/uftrace-trace-np2.d";
    for round in ["with", "without"] {
        assert!(!tree.read(&format!("{dir}/cost/{round}/command.sh")).contains("/witness"));
        assert!(!tree.path(&format!("{dir}/cost/{round}/out/rank.0/ledger.jsonl")).exists());
    }

    tree.launch("compare launch-run launch-run").exits(0);
    tree.launch("bundle launch-run -o sent.tar.gz").exits(0);
    sh(&tree, "tar -xf sent.tar.gz && ! tar -tf sent.tar.gz | grep -e in.melt -e log.lammps");
    tree.launch("check --json sent").blames("lmp/eztrace-trace-np2", "profiler");

    let trace = format!("{dir}/out/rank.1/trace.json");
    let (text, mut seen) = (tree.read(&trace), 0);
    let is_kept = |line: &&str| {
        seen += usize::from(line.contains("MPI_Allreduce"));
        !(line.contains("MPI_Allreduce") && (5..=6).contains(&seen))
    };
    tree.write(&trace, text.split_inclusive('\n').filter(is_kept).collect::<String>());
    let case = tree.launch(&format!("check --json {dir}")).exits(1).case("lmp/uftrace-trace-np2");
    let is_it = |own: &Value| own["name"] == "MPI_Allreduce" && own["count"] == 1;
    assert!(matches!(errors(&case)[..], [only] if is_it(only)), "{case:#}");
}

#[test]
#[ignore = "needs Open MPI and uftrace"]
fn no_profiler_is_blamed_for_the_program_or_the_witness() {
    let tree = users_directory();
    sh(tree.write("barrier.c", BARRIER), "mpicc.openmpi -o barrier barrier.c");
    let tiny_mpi =
        "int MPI_Init(void *c, void *v) { return 0; } int MPI_Finalize(void) { return 0; }";
    let user = "int MPI_Init(void *, void *), MPI_Finalize(void);
        int main(void) { return MPI_Init(0, 0) + MPI_Finalize(); }";
    tree.write("tiny.c", tiny_mpi).write("user.c", user).program("skips", "exit 77");
    sh(&tree, "cc -o static user.c tiny.c && cc -shared -fPIC -o libtiny.so tiny.c");
    sh(&tree, "cc -o foreign user.c ./libtiny.so");
    for (command, case, party, reason) in [
        ("./skips", "skips/alone", "workload", "exit code 77"),
        ("./static", "static/witness", "setup", "linked statically"),
        ("./foreign", "foreign/witness", "setup", "ABI"),
        ("./barrier shy", "barrier/witness", "setup", "passes without the witness"),
    ] {
        let done = qualify(&tree, &format!("--profiler uftrace --ranks 1 -- {command}")).exits(1);
        let (id, name) = (format!("{case}-np1"), case.split('/').next().unwrap());
        let done = done.has(&id, "failed", reason).blames(&id, party);
        done.has(&format!("{name}/uftrace-trace-np1"), "blocked", "");
    }
}

#[test]
#[ignore = "needs LAMMPS and uftrace"]
fn a_crash_is_the_profilers_only_if_it_comes_without_the_witness_too() {
    let real = which::which("uftrace").unwrap();
    for (pattern, party) in [("record*witness*--out*", "setup"), ("record*", "profiler")] {
        let tree = users_directory();
        let crash = format!("case $* in {pattern}) exit 134; esac");
        tree.program("bin/uftrace", &format!("'{}' \"$@\"; {crash}", real.display()));
        let done = qualify(&tree, &format!("--profiler uftrace --ranks 1 -- {LAMMPS}")).exits(1);
        done.blames("lmp/uftrace-trace-np1", party);
        tree.launch("check --json").blames("lmp/uftrace-trace-np1", party);
    }
}

#[test]
#[ignore = "needs LAMMPS and uftrace"]
fn a_case_has_a_key_for_the_witness() {
    let tree = users_directory();
    let keys = "workload: lmp\nargs: [-in, in.melt]\ninputs: ../in.melt\nranks: 1\nexpect: mpi
mode: trace\nprofiler: uftrace\ncontains: {file: '{work}/log.lammps', pattern: Loop time}";
    tree.case("all", &format!("{keys}\nwitness: true"));
    tree.case("cut", &format!("{keys}\nwitness: [--max-size, 8K]"));
    let done = tree.run("").exits(0);
    let [all, cut] = ["all", "cut"].map(|name| done.case(&format!("{name}/uftrace-trace-np1")));
    assert!(all["compared"].as_u64() > cut["compared"].as_u64() && cut["compared"] != 0);
    assert!(all["notes"] == serde_json::json!([]) && cut["notes"].to_string().contains("limit"));
}

#[test]
#[ignore = "needs LAMMPS, EZTrace and uftrace"]
fn a_planted_argument_is_in_no_page_junit_or_bundle() {
    const PLANTED: &str = "project-x7-Zq81";
    let tree = users_directory();
    let line =
        format!("--profiler eztrace,uftrace --rounds 1 --hide-args -- {LAMMPS} -var a {PLANTED}");
    qualify(&tree, &line).exits(1).blames("lmp/eztrace-trace-np2", "profiler");
    assert!(tree.read("launch-run/cases/lmp/eztrace-trace-np2.d/command.sh").contains(PLANTED));
    tree.launch("report --html again.html --junit again.xml").exits(1);
    tree.launch("bundle launch-run -o sent.tar.gz").exits(0);
    let shown = "launch-run/report.html launch-run/junit.xml again.html again.xml sent";
    sh(
        &tree,
        &format!("tar -xf sent.tar.gz; grep -r -l -e {PLANTED} -e in.melt {shown}; [ $? = 1 ]"),
    );
    assert!(tree.read("launch-run/report.html").contains("lmp XXX XXXXXXX XXXX X XXX"));
    let sent = tree.launch("check --json sent").has("lmp/uftrace-trace-np2", "passed", "");
    sent.blames("lmp/eztrace-trace-np2", "profiler");
}

#[test]
#[ignore = "needs LAMMPS, uftrace, and Lmod or Environment Modules"]
fn a_program_is_checked_on_its_nodes_with_the_sites_modules() {
    let mut tree = users_directory();
    let modules = tempfile::tempdir().unwrap();
    std::fs::write(modules.path().join("tool"), "#%Module\nsetenv LOADED yes").unwrap();
    tree.env("MODULEPATH", modules.path());
    // Each task notes whether it has the module. The queue's node has not, by itself.
    tree.program("bin/spawn", r#"echo "$LOADED $*" >> "$T/launched"; exec mpirun.openmpi "$@""#);
    tree.program("bin/submit", r#"env -u LOADED -u LOADEDMODULES -u _LMFILES_ sh "$1"; echo 7"#);
    let site = r#"site: 1
modules: tool
env: {OMPI_ALLOW_RUN_AS_ROOT: 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1}
mpi: {command: [spawn, --oversubscribe, -np, "{ranks}"], rank_variable: OMPI_COMM_WORLD_RANK}
check_on_nodes: {ranks: 2, megabytes: 100}
batch: {submit: [submit, "{script}"], status: [true, "{job}"], cancel: [true, "{job}"]}"#;
    tree.write("site.yaml", site);
    let done =
        qualify(&tree, &format!("--site site.yaml --profiler uftrace --rounds 0 -- {LAMMPS}"));
    let case = done.exits(0).case("lmp/uftrace-trace-np2");
    assert!(case["notes"].to_string().contains("in 2 shards"), "{case:#}");
    let launched = tree.read("launched");
    assert!(launched.contains("--shard") && launched.lines().all(|line| line.starts_with("yes")));
}

/// The queue's node has none of the variables of the shell that submits, but for where modules are.
#[test]
#[ignore = "needs Lmod or Environment Modules"]
fn a_sites_modules_are_loaded_here_and_in_a_batch_job() {
    let mut tree = Tree::with_programs();
    let module = r#"#%Module
        prepend-path PATH $env(T)/opt
        setenv GREETING "good day""#;
    // Lmod reads no Tcl from a path with a space in it.
    let modules = tempfile::tempdir().unwrap();
    std::fs::create_dir(modules.path().join("tool")).unwrap();
    std::fs::write(modules.path().join("tool/1.0"), module).unwrap();
    tree.program("opt/tool", r#"echo "$GREETING""#);
    tree.case("a", "workload: tool\nledger: false\npass: good day");
    let node = r#"env -i PATH=/usr/bin:/bin T="$T" MODULESHOME="$MODULESHOME" MODULEPATH="$NODE""#;
    tree.program("bin/submit", &format!("{node} sh \"$1\"; echo 7"));
    let batch = r#"batch: {submit: [submit, "{script}"], status: [true, "{job}"], cancel: [true, "{job}"]}"#;
    tree.write("here.yaml", "site: 1\nmodules: tool/1.0");
    tree.write("queue.yaml", format!("site: 1\nmodules: [tool]\n{batch}"));
    tree.write("wrong.yaml", "site: 1\nmodules: [tool, absent]");
    tree.env("MODULEPATH", modules.path()).env("NODE", modules.path());

    tree.run("--site here.yaml").exits(0);
    tree.run("--site queue.yaml").exits(0);
    tree.run("--site wrong.yaml").exits(1).has("a", "failed", "module absent").blames("a", "setup");
    tree.launch("doctor --quick --site wrong.yaml").says("cannot load the module absent");
    tree.env("NODE", "/absent")
        .run("--site queue.yaml")
        .has("a", "failed", "module tool")
        .blames("a", "setup");
}
