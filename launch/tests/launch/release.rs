//! What users stored with release 0.1.0, whose own `launch` wrote these runs.

use serde_json::json;

use crate::support::Tree;

const FAULTY: &str = "qualify/rest-of-mpi/eztrace-trace-np2";

fn release() -> Tree {
    let tree = Tree::new();
    tree.unpack("release-0.1");
    tree
}

#[test]
fn its_runs_are_reported_and_judged_as_they_were() {
    let tree = release();
    for command in ["report", "check"] {
        let done = tree.launch(&format!("{command} --json plain")).exits(1);
        done.has("greet", "passed", "").has("grumble", "failed", "does not match `hello`");
        tree.launch(&format!("{command} --json defects")).exits(0).has(FAULTY, "xfailed", "");

        let line = format!("{command} --json qualified --html page.html --junit junit.xml");
        let done = tree.launch(&line).exits(1).blames(FAULTY, "profiler");
        let findings = done.case(FAULTY)["findings"].as_array().unwrap().clone();
        let lost = findings.iter().find(|finding| finding["name"] == "MPI_Mprobe").unwrap();
        assert!(lost["kind"] == "missing" && lost["known_defect"].is_string(), "{lost}");
        assert_eq!(done.case("qualify/cost/step-1/eztrace-trace-np1")["cost"]["rounds"], 3);
        assert!(tree.read("page.html").contains("<title>MPI_Mprobe"));
    }
}

#[test]
fn its_run_compares_with_the_same_run_judged_today() {
    let tree = release();
    tree.write("today/run.json", tree.launch("check --json qualified").stdout);
    for line in ["qualified today", "today qualified"] {
        assert_eq!(
            tree.launch(&format!("compare --json {line}")).exits(0).json()["changes"],
            json!([])
        );
    }
}

#[test]
fn its_cases_environments_and_sites_still_give_their_plans() {
    let mut tree = release();
    tree.env("PATH", "/absent");
    for (site, launcher) in
        [("mpirun", "mpirun"), ("oshrun", "oshrun"), ("srun", "srun"), ("sbatch", "srun")]
    {
        let plan = tree
            .launch(&format!("run -n --json --cases ci/cases --site ci/sites/{site}.yaml"))
            .exits(0);
        let job = &plan.case("mpi/flat/rocprof-sys-sampling-np2")["job"];
        assert_eq!(job["steps"][0]["words"][0], launcher);
        assert_eq!(job["env"]["ROCPROFSYS_FLAT_PROFILE"], "ON");
        assert_eq!(job["submit"].is_null(), site != "sbatch");
    }
}
