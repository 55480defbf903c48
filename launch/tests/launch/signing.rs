//! The report to sign: its lists, its conditions, its order and its size.

use serde_json::{Value, json};

use crate::blame::{CASE, DATA, profiled};
use crate::support::Tree;

#[track_caller]
fn in_order(text: &str, parts: &[&str]) {
    let places: Vec<_> = parts.iter().map(|part| text.find(part).ok_or(part).unwrap()).collect();
    assert!(places.is_sorted(), "{places:?}");
}

#[test]
fn lost_calls_come_before_clock_skew_and_each_cause_comes_once() {
    let tree = Tree::new();
    tree.unpack("release-0.1");
    let done = tree.launch("check qualified --html page.html --junit junit.xml").exits(1);
    let last = done.stdout.lines().last().unwrap();
    assert!(
        last.ends_with("s: 80 missing events, wrong or absent arguments, clock skew"),
        "{last}"
    );
    assert!(tree.read("junit.xml").contains("<failure message=\"error[missing]"));
    let page = tree.read("page.html");
    let lists = ["Trust it for", "Do not trust it for", "MPI_Mprobe", "Times across", "Not tested"];
    let causes = ["never-recorded", "no-arguments", "taken-for-world", "ranks-offset"];
    let conditions = [" UTC", "Open MPI", "on a run of an earlier release", "Coverage of"];
    in_order(&page, &[&lists[..], &conditions, &causes].concat());
    assert!(causes.iter().all(|cause| page.matches(cause).count() == 1));

    // That release stored no coverage, so its runs earn no trust until they are judged again.
    tree.launch("report qualified").exits(1).says("Trust it for\n      Nothing.\n");
}

#[test]
fn junit_and_the_page_of_a_single_case_have_the_versions() {
    let tree = profiled(r#""$@"; trace"#, "", "");
    tree.run(DATA).exits(0);
    tree.launch(&format!("report launch-run/cases/{CASE}.d --html a.html --junit a.xml")).exits(0);
    for junit in [tree.read("launch-run/junit.xml"), tree.read("a.xml")] {
        for (name, value) in [("tracewitness", env!("CARGO_PKG_VERSION")), ("profiler.mine", "1.0")]
        {
            assert!(junit.contains(&format!(r#"name="{name}" value="{value}""#)), "{junit}");
        }
        assert!(junit.contains(" timestamp=\"20") && junit.contains(" hostname=\""), "{junit}");
    }
    in_order(&tree.read("a.html"), &["of MPI_Barrier", " UTC", "<dd>mine 1.0</dd>"]);
}

#[test]
fn a_job_that_crashes_earns_no_trust() {
    let tree = profiled(r#""$@"; trace; kill -SEGV $$"#, "", "marks: qualify");
    let done = tree.launch(&format!("qualify --cases cases --profiler mine {DATA}")).exits(1);
    done.says("Nothing.\n").says("Running without a crash").says(" s: a crash\n");
}

#[test]
fn a_hundred_thousand_faulty_ranks_make_a_small_page_and_a_few_lines() {
    const RANKS: usize = 100_000;
    let tree = profiled(r#""$@""#, "", "marks: qualify");
    let mut run =
        tree.launch(&format!("qualify --cases cases --profiler mine {DATA} --json")).json();
    let finding = |rank: usize| {
        let (cause, name) = (["lost", "gap"][rank % 2], format!("MPI_{}", rank % 300));
        json!({"kind": "missing", "severity": "error", "message": "", "cause": cause,
               "rank": rank, "count": 1, "name": name})
    };
    run["cases"][0]["findings"] = (0..RANKS).map(finding).collect();
    run["cases"][0]["reasons"] = (0..RANKS).map(|rank| format!("rank {rank} is wrong")).collect();
    tree.write("launch-run/run.json", run.to_string());
    let file = format!("launch-run/cases/{CASE}.d/case.json");
    let mut record: Value = serde_json::from_str(&tree.read(&file)).unwrap();
    record["job"]["rank_dirs"] = (0..RANKS).map(|rank| format!("rank.{rank}")).collect();
    tree.write(&file, record.to_string());

    let done = tree.launch("report --html page.html --junit junit.xml").exits(1);
    let done = done.says("ranks 1, 3, 5, 7, and 49996 more").says("100000 missing events\n");
    assert!(done.stdout.len() < 4000, "{}", done.stdout);
    assert!(tree.read("page.html").contains("/rank.1"));
    assert!(tree.read("page.html").len() < 50_000 && tree.read("junit.xml").len() < 5000);
}

#[test]
fn a_profiler_joins_through_a_converter_that_runs_once() {
    let report = |calls: u32| {
        format!(
            "@ mpiP\n@ Version : 3.5.0\n@ MPI Task Assignment : 0 h\n\
             @--- Callsite Time statistics (all, milliseconds): 1 ---\n\
             Barrier 1 0 {calls} 1 1 1 1 1\nBarrier 1 * {calls} 1 1 1 1 1\n@--- End of Report ---\n"
        )
    };
    let convert =
        r#"modes.trace.convert = { run = ["{checker}", "counts", "."], stdout = "counts.txt" }"#;
    for (calls, outcome, reason) in [(1, "passed", ""), (2, "failed", "the profile counts 2")] {
        let tree = profiled(r#""$@"; cp "$T/report" app.mpiP"#, convert, "");
        tree.write("mine.toml", tree.read("mine.toml").replace("chrome", "counts"));
        tree.write("report", report(calls)).run(DATA).has(CASE, outcome, reason);
    }
    let plan = Tree::new().launch("run -n --json --profiler mpip -k mpi/small/bcast --ranks 8");
    let steps = plan.cases()[0]["job"]["steps"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(steps.iter().map(|step| &step["role"])), ["run", "convert"]);
}
