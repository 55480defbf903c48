//! The site sbatch, against programs that stand in for Slurm's.

use crate::support::{Tree, finish, signal};

/// A queue on the cluster `far` that never starts a job. It notes each call's variables.
fn queue(squeue: &str) -> Tree {
    let mut tree = Tree::with_programs();
    let note = |name: &str| {
        format!(r#"echo "$* $SLURM_CLUSTERS/$SQUEUE_STATES$SCANCEL_USER" > "$T/{name}""#)
    };
    tree.program("bin/sbatch", "echo '41;far'").program("bin/srun", "exit 1");
    tree.program("bin/squeue", &format!("{}; {squeue}", note("asked")));
    tree.program("bin/scancel", &note("cancelled")).script("a", "true", "");
    tree.env("SQUEUE_STATES", "R").env("SCANCEL_USER", "nobody");
    tree
}

#[test]
fn a_job_is_followed_on_its_own_cluster_and_cancelled_when_it_seems_gone() {
    let tree = queue("true");
    tree.run("--site sbatch").has("a", "failed", "job 41 left the queue").blames("a", "setup");
    assert_eq!(tree.read("asked"), "--noheader --jobs=41 --format=%T far/\n");
    assert_eq!(tree.read("cancelled"), "41 far/\n");
}

#[test]
fn a_job_is_cancelled_after_launch_is_killed() {
    let tree = queue("echo PENDING");
    let child = tree.start("run --cases cases --site sbatch");
    tree.await_file("asked");
    signal(&child, libc::SIGKILL);
    finish(child);
    assert_eq!(tree.await_file("cancelled"), "41 far/\n");
}

#[test]
fn a_job_that_slurm_has_purged_is_gone() {
    let tree = queue("echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1");
    tree.run("--site sbatch").has("a", "failed", "job 41 left the queue");
}
