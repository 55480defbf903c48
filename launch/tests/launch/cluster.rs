//! Cases across two nodes. `make test-slurm` runs these, one at a time, inside `ci/slurm.sh --nodes 2`.

use serde_json::{Value, json};

use crate::slurm::{slurm, tree};
use crate::support::{LAUNCH, Tree, finish, signal, wait_until};

const LARGE: &str = "check_on_nodes: {ranks: 4, megabytes: 1000}";

/// Runs a command on the login node, with both nodes allocated.
fn allocated(tree: &Tree, dir: &str, line: &str) -> String {
    let dir = shell_words::quote(tree.path(dir).to_str().unwrap()).into_owned();
    slurm(&format!("cd {dir} && salloc --nodes=2 --ntasks=8 {line}"))
}

fn header(tree: &Tree, id: &str, rank: u32) -> Value {
    let ledger = tree.read(&format!("launch-run/cases/{id}.d/out/rank.{rank}/ledger.jsonl"));
    serde_json::from_str(ledger.lines().next().unwrap()).unwrap()
}

#[test]
#[ignore = "needs ci/slurm.sh --nodes 2"]
fn the_built_in_cases_give_no_false_alarm_across_nodes() {
    let tree = tree();
    let cases = "small/allreduce or small/send-recv or calls/collectives or calls/one-sided";
    let options = format!("-k '{cases}' --profiler uftrace,eztrace --require all");
    allocated(&tree, "", &format!("'{LAUNCH}' run {options}"));
    let done = tree.launch("report --json").exits(0);
    assert_eq!(done.ids().len(), 8);
    for id in done.ids() {
        let [first, second] = [0, 1].map(|rank| header(&tree, &id, rank));
        assert!(first["host"] != second["host"] && first["clock_id"] != second["clock_id"], "{id}");
        assert!(done.case(&id)["compared"].as_u64() > Some(0), "{id}");
    }
    let gaps = &done.case("mpi/small/allreduce-eztrace-trace-np2")["not_checked"];
    assert!(gaps.to_string().contains("skew-across-hosts"), "{gaps:#}");
}

#[test]
#[ignore = "needs ci/slurm.sh --nodes 2"]
fn a_large_case_is_checked_in_its_own_job_as_one_checker_would() {
    let mut tree = tree();
    tree.write("site.yaml", format!("site: 1\nextends: sbatch\n{LARGE}"));
    let options = "-k small/send-recv --ranks 4 --profiler uftrace,eztrace --require all";
    tree.env("SBATCH_SPREAD_JOB", "1");
    let sharded = tree.launch(&format!("run --json --site site.yaml {options}")).exits(0);
    let whole = tree.launch("check --json").exits(0);
    assert_eq!(sharded.ids().len(), 2);
    for id in sharded.ids() {
        let (sharded, whole) = (sharded.case(&id), whole.case(&id));
        assert_eq!(sharded["notes"], json!(["checked on its nodes, in 4 shards"]));
        assert_ne!(header(&tree, &id, 0)["host"], header(&tree, &id, 3)["host"]);
        for key in ["outcome", "compared", "findings", "coverage", "not_checked"] {
            assert_eq!(sharded[key], whole[key], "{id}: {key}");
        }
    }
}

#[test]
#[ignore = "needs ci/slurm.sh --nodes 2"]
fn shards_under_srun_merge_to_the_report_of_one_checker() {
    let tree = tree();
    tree.write("site.yaml", format!("site: 1\nextends: srun\n{LARGE}"));
    let options = "--site site.yaml -k communicators/eztrace --ranks 4 --require all";
    let run = allocated(&tree, "", &format!("'{LAUNCH}' run {options}"));
    assert!(run.contains("checked on its nodes, in 4 shards"), "{run}");

    let out = "launch-run/cases/mpi/communicators/eztrace-trace-np4.d/out";
    let verify = format!("'{LAUNCH}' checker verify {out}");
    allocated(
        &tree,
        "",
        &format!("srun --ntasks=3 {verify} --shard auto --part parts/%rank%.part"),
    );
    let merge = "checker merge --json parts/0.part parts/1.part";
    let whole = tree.launch(&format!("checker verify --json {out}")).exits(1).says("clock-skew");
    assert_eq!(tree.launch(&format!("{merge} parts/2.part")).exits(1).json(), whole.json());
    tree.launch(merge).exits(2);
}

#[test]
#[ignore = "needs ci/slurm.sh --nodes 2"]
fn ranks_on_other_nodes_end_after_launch_is_killed() {
    let mut tree = tree();
    let job = slurm("sbatch --parsable --nodes=2 --ntasks=2 --output=/dev/null --wrap 'sleep 600'");
    wait_until("the allocation", || !slurm("squeue -h -t R").is_empty());
    tree.script("a", r#"hostname > "$T/host.$SLURM_PROCID"; exec sleep 600"#, "ranks: 2");
    let child = tree.env("SLURM_JOB_ID", &job).start("run --cases cases --site srun");
    assert_ne!(tree.await_file("host.0"), tree.await_file("host.1"));
    let has_step = || slurm("squeue -h --steps --format=%i").contains(&format!("{job}.0"));
    assert!(has_step());
    signal(&child, libc::SIGKILL);
    finish(child);
    wait_until("the step to end", || !has_step());
    slurm(&format!("scancel {job}"));
}
