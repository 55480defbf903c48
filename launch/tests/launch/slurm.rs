//! The sites srun and sbatch. `make test-slurm` runs these, one at a time, inside ci/slurm.sh.

use std::process::Command;

use crate::running::{AWKWARD, AWKWARD_OUTPUT};
use crate::support::{LAUNCH, Tree, finish, is_alive, signal, wait_until};

const SELECTION: &str =
    "-k 'small/allreduce or fortran-host' --profiler baseline,uftrace,eztrace --require all";

/// Other people's jobs must never be touched, so this refuses any other cluster.
pub fn slurm(line: &str) -> String {
    let conf =
        std::fs::read_to_string(std::env::var("SLURM_CONF").expect("ci/slurm.sh sets it")).unwrap();
    assert!(conf.contains("ClusterName=tracewitness"));
    let output = Command::new("sh").args(["-c", line]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub fn tree() -> Tree {
    wait_until("an empty queue", || slurm("squeue -h").is_empty());
    Tree::new()
}

/// A job that takes the whole node.
fn occupy() -> String {
    slurm("sbatch --parsable --exclusive --output=/dev/null --wrap 'sleep 600'")
}

#[test]
#[ignore = "needs ci/slurm.sh"]
fn cases_pass_as_jobs_and_as_steps_of_an_allocation() {
    let tree = tree();
    tree.launch(&format!("run --site sbatch {SELECTION}"))
        .exits(0)
        .says("5 passed, 1 failed as expected");
    let out = shell_words::quote(tree.path("steps").to_str().unwrap()).into_owned();
    slurm(&format!("salloc -n 4 '{LAUNCH}' run -o {out} {SELECTION}"));
    tree.launch("report --json steps").says(r#""site":"srun""#).says(r#""passed":5,"xfailed":1"#);
    let small = slurm(&format!("salloc -n 2 '{LAUNCH}' list -k communicators/baseline"));
    assert!(small.contains("it needs 4 cores, and there are 2"), "{small}");
}

#[test]
#[ignore = "needs ci/slurm.sh"]
fn a_jobs_output_exit_code_and_refusal_come_back() {
    let tree = tree();
    tree.case("words", &format!("workload: printf\nledger: false\nranks: 1\n{AWKWARD}"));
    tree.script("exit", "exit 3", "").script("huge", "true", "ranks: 2\nxfail: true");
    tree.write("site.yaml", "site: 1\nextends: sbatch\nenv: {SLURM_MPI_TYPE: none}");
    tree.run("--site site.yaml -k 'not huge'").has("exit", "failed", "exit code 3").has(
        "words/np1",
        "passed",
        "",
    );
    assert!(tree.read("launch-run/cases/words/np1.d/log").ends_with(AWKWARD_OUTPUT));
    let mut tree = tree;
    tree.env("SBATCH_PARTITION", "absent").run("--site sbatch -k huge").exits(1).has(
        "huge/np2",
        "failed",
        "partition",
    );
}

#[test]
#[ignore = "needs ci/slurm.sh"]
fn time_in_the_queue_does_not_count_but_time_on_the_node_does() {
    let tree = tree();
    tree.script("quick", "true", "timeout: 8").script(
        "hang",
        r#"echo $$ > "$T/pid"; exec sleep 600"#,
        "timeout: 8",
    );
    let blocker = occupy();
    let child = tree.start("run --cases cases --json --site sbatch");
    wait_until("two jobs to wait", || slurm("squeue -h -n tracewitness").lines().count() == 2);
    std::thread::sleep(std::time::Duration::from_secs(9));
    slurm(&format!("scancel {blocker}"));
    let done = finish(child).has("quick", "passed", "").has("hang", "timeout", "");
    assert!(done.case("quick")["queued_seconds"].as_f64() > Some(8.0));
    assert!(!is_alive(&tree.read("pid")) && slurm("squeue -h -n tracewitness -t PD,R").is_empty());
}

#[test]
#[ignore = "needs ci/slurm.sh"]
fn an_interrupt_cancels_running_and_waiting_jobs() {
    let tree = tree();
    let script = r#"echo $$ > "$T/pid"; exec sleep 600"#;
    let child = tree
        .script("a", script, "threads: 8")
        .script("b", script, "threads: 8")
        .start("run --cases cases --site sbatch");
    let pid = tree.await_file("pid");
    wait_until("a job to wait", || !slurm("squeue -h -t PD").is_empty());
    signal(&child, libc::SIGINT);
    finish(child).exits(130).says("2 interrupted");
    assert!(slurm("squeue -h").is_empty() && !is_alive(&pid));
}

#[test]
#[ignore = "needs ci/slurm.sh"]
fn running_and_waiting_jobs_end_after_launch_is_killed() {
    let tree = tree();
    let script = r#"echo $$ > "$T/pid"; exec sleep 600"#;
    tree.script("a", script, "threads: 8").script("b", script, "threads: 8");
    let child = tree.start("run --cases cases --site sbatch");
    let pid = tree.await_file("pid");
    wait_until("a job to wait", || !slurm("squeue -h -t PD").is_empty());
    signal(&child, libc::SIGKILL);
    finish(child);
    wait_until("both to end", || slurm("squeue -h").is_empty() && !is_alive(&pid));
}

#[test]
#[ignore = "needs ci/slurm.sh"]
fn a_job_that_somebody_cancels_is_a_failure() {
    let tree = tree();
    let blocker = occupy();
    let child = tree.script("a", "true", "xfail: true").start("run --cases cases --site sbatch");
    wait_until("the job", || !slurm("squeue -h -n tracewitness").is_empty());
    slurm(&format!("scancel -n tracewitness && scancel {blocker}"));
    finish(child).exits(1).says("left the queue without a result");
}
