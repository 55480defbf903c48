//! `launch qualify`, `launch compare` and the HTML page.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::blame::{CASE, DATA, profiled};
use crate::support::{LAUNCH, Tree};

fn changes(tree: &Tree, line: &str, code: i32) -> Vec<String> {
    let done = tree.launch(&format!("compare --json {line}")).exits(code);
    let report: Value = serde_json::from_str(&done.stdout).unwrap();
    let word = |change: &Value| format!("{} {}", change["kind"], change["id"]).replace('"', "");
    report["changes"].as_array().unwrap().iter().map(word).collect()
}

#[test]
fn compare_shows_what_broke_was_fixed_or_began_to_skip() {
    let tree = Tree::new();
    for (run, codes) in [("old", [0, 1, 0, 1]), ("new", [1, 0, 77, 1])] {
        for (name, code) in ["a", "b", "c", "d"].into_iter().zip(codes) {
            tree.script(name, &format!("exit {code}"), "");
        }
        tree.run(&format!("--out {run}")).exits(1);
    }
    assert_eq!(changes(&tree, "old new", 1), ["broke a", "skipped c", "fixed b"]);
    assert_eq!(changes(&tree, "old old", 0), [""; 0]);
    tree.launch("compare old new").exits(1).says("FAIL: 2 regressions");
    tree.launch("compare old absent").exits(2);
}

#[test]
fn a_cost_has_risen_only_beyond_the_spread_of_its_rounds() {
    let tree = Tree::new();
    tree.script("a", "true", "").run("--out run").exits(0);
    let rows = [
        ("old", [1.4, 1.5, 1.6]),
        ("noisy", [1.5, 2.4, 2.6]),
        ("close", [1.61, 1.62, 1.63]),
        ("slow", [2.3, 2.4, 2.6]),
    ];
    for (name, [low, median, high]) in rows {
        let mut run: Value = serde_json::from_str(&tree.read("run/run.json")).unwrap();
        let slowdown = json!({"low": low, "median": median, "high": high});
        run["cases"][0]["cost"] =
            json!({"rounds": 5, "events_per_second": 1e5, "slowdown": slowdown});
        tree.write(&format!("{name}/run.json"), run.to_string());
    }
    assert_eq!([changes(&tree, "old noisy", 0), changes(&tree, "old close", 0)].concat(), [""; 0]);
    assert_eq!(changes(&tree, "old slow", 1), ["slowed a"]);
    assert_eq!(changes(&tree, "slow old", 0), ["cheaper a"]);
}

#[test]
fn a_loss_that_grows_manifold_is_a_regression() {
    let tree = Tree::new();
    tree.script("a", "true", "").run("--out run").exits(0);
    for (name, count) in [("few", 10), ("more", 30), ("most", 1900)] {
        let mut run: Value = serde_json::from_str(&tree.read("run/run.json")).unwrap();
        let finding =
            json!({"kind": "missing", "severity": "error", "message": "", "count": count});
        (run["cases"][0]["outcome"], run["cases"][0]["findings"]) =
            ("failed".into(), json!([finding]));
        tree.write(&format!("{name}/run.json"), run.to_string());
    }
    assert_eq!(changes(&tree, "few more", 0), [""; 0]);
    assert_eq!(changes(&tree, "few most", 1), ["broke a"]);
}

#[test]
fn parts_that_do_not_make_one_run_are_not_merged_in_silence() {
    let tree = Tree::new();
    for name in ["a", "b", "c", "d", "e", "f"] {
        tree.script(name, "true", "");
    }
    for part in 1..=2 {
        tree.run(&format!("--shard {part}/2 --out part{part}"));
    }
    tree.launch("report part1").exits(2).says("only 1 of the run's 2 shards");
    assert_eq!(tree.launch("report part1 part2").exits(0).stderr, "");
    for part in 1..=2 {
        let file = format!("part{part}/run.json");
        tree.write(
            &file,
            tree.read(&file)
                .replace("\"profilers\": {}", &format!("\"profilers\": {{\"p\": \"{part}\"}}")),
        );
    }
    tree.launch("report part1 part2").exits(2).says("another version of p");
}

#[test]
fn the_page_keeps_text_as_text_and_holds_no_environment() {
    let mut tree = Tree::new();
    tree.env("SECRET", "swordfish").script("a", "echo '<script>alert(1)</script>'; exit 1", "");
    tree.run("--out run").exits(1);
    tree.launch("report run --html page.html").exits(1);
    let page = tree.read("page.html");
    assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("again=$(mktemp -d)"));
    assert!(!page.contains("<script") && !page.contains("swordfish"));
    tree.launch("report run --junit run/run.json").exits(2).says("will not be replaced");
    tree.run("--junit cases/a.yaml").exits(2).says("will not be replaced");
    tree.launch("report run --html run/run.json").exits(2).says("will not be replaced");
}

#[test]
fn qualify_needs_a_profiler_that_is_there() {
    let mut tree = Tree::new();
    let empty = tree.path("empty");
    tree.launch("qualify").exits(2).says("--profiler NAME");
    tree.env("PATH", empty)
        .launch("qualify --profiler rocprofv3 -k names")
        .exits(1)
        .says("rocprofv3 was not found");
}

/// Real workloads under real profilers. `make test-matrix` runs these.
mod live {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn eztraces_defects_are_found_unaided() {
        let tree = Tree::new();
        let data = include_str!("../../../profile/profilers/eztrace.toml");
        tree.write("plain.toml", &data[..data.find("[[defects]]").unwrap()]);
        let line = "qualify --profiler eztrace --profiler-data plain.toml -k rest-of-mpi --json";
        let done = tree.launch(line).exits(1);
        let case = &done.cases()[0];
        let errors =
            case["findings"].as_array().unwrap().iter().filter(|f| f["severity"] == "error");
        let mut found: Vec<String> =
            errors.map(|f| format!("{} {}", f["kind"], f["name"]).replace('"', "")).collect();
        found.sort();
        found.dedup();
        // Two ranks can start within 10 µs of each other, and their clocks then agree.
        found.retain(|finding| finding != "clock-skew null");
        let calls = ["Barrier", "Iallreduce", "Irecv", "Sendrecv"]
            .map(|call| format!("wrong-argument MPI_{call}"));
        assert_eq!(
            found,
            [&["missing MPI_Mprobe".into(), "missing MPI_Mrecv".into()], &calls[..]].concat()
        );
        assert_eq!(case["blame"], "profiler");
        tree.launch("run --rerun-failed").exits(2).says("a run of `launch qualify`");
        assert!(done.stderr.contains("not for it: ") && done.stderr.contains("qualify/burst, "));
        assert!(
            tree.read("launch-run/report.html").contains("<g class=\"lost\"><title>MPI_Mprobe")
        );
    }

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn an_installed_tree_qualifies_uftrace_from_wherever_it_lies() {
        // uftrace records nothing of a program whose path has a space, as a `Tree`'s has.
        let tree = tempfile::tempdir().unwrap();
        let path = |name: &str| tree.path().join(name);
        let read = |name: &str| std::fs::read_to_string(path(name)).unwrap();
        let install = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../ci/install.sh"))
            .args([Path::new(LAUNCH).parent().unwrap(), &path("prefix")])
            .status();
        assert!(install.unwrap().success());
        std::fs::rename(path("prefix"), path("moved")).unwrap();
        assert!(read("moved/share/bash-completion/completions/launch").contains("qualify"));
        let output = Command::new(path("moved/bin/launch"))
            .args(["qualify", "--profiler", "uftrace", "--rounds", "2", "--json"])
            .args(["-k", "qualify/ and not (cost and not step-4) and not (burst and step-4)"])
            .current_dir(path(""))
            .env_remove("MPIRUN")
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && text.contains("Nothing was lost, up to"), "{text}");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let cases = report["cases"].as_array().unwrap();
        assert!(
            !cases.is_empty() && cases.iter().all(|case| case["compared"].as_u64() > Some(0)),
            "{text}"
        );
        let rows = || cases.iter().flat_map(|case| case["coverage"].as_array().unwrap());
        let is_verified =
            |row: &Value, property: &str| row["verified"].to_string().contains(property);
        let calls = rows().filter(|row| row["layer"] == "mpi" && is_verified(row, "count"));
        let calls: BTreeSet<_> = calls.map(|row| row["name"].as_str()).collect();
        assert!(calls.len() >= 120, "{calls:?}");
        for call in ["MPI_Ssend", "MPI_Allreduce", "omp_barrier"] {
            assert!(
                rows().any(|row| row["name"] == call && is_verified(row, "duration")),
                "{call}"
            );
        }
        // It writes 16 bytes when a call begins and 16 when it ends, and a few files besides.
        let cost = &cases.iter().find(|case| !case["cost"].is_null()).unwrap()["cost"];
        assert!((32.0..100.0).contains(&cost["bytes_per_event"]["median"].as_f64().unwrap()));
        assert!(cost["rounds"] == 2 && cost["peak_mb"]["low"].as_f64() > Some(1.0), "{cost}");
        assert!(read("launch-run/report.html").contains("<polyline"));
    }

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn a_crash_while_measuring_and_a_shrunken_team_stay_failures() {
        let mut tree = Tree::new();
        let keys = "workload: stress-openmp\nargs: last-region\nthreads: 2\nexpect: openmp\nprofiler: uftrace";
        let dies =
            "prefix: [sh, -c, 'case $PWD in */cost/with/*) exit 139;; esac; exec \"$@\"', sh]";
        tree.case("a", &format!("{keys}\nmarks: [qualify, cost]\n{dies}"));
        tree.launch("qualify --cases cases --profiler uftrace")
            .exits(1)
            .says("crash, in a/uftrace-trace-t2");
        tree.launch("check").exits(1).says("measures its cost failed");

        let done = tree
            .env("OMP_THREAD_LIMIT", "1")
            .launch("qualify --cases cases --profiler uftrace --rounds 0");
        let done =
            done.exits(1).says("had a team of 1, but 2 threads").says("1 case could not be judged");
        assert!(!done.stdout.contains("No fault"));
    }

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn the_rate_at_which_loss_begins_is_reported() {
        let tree = Tree::new();
        let keys = "workload: stress\nmarks: [qualify, burst]\nexpect: mpi\nprofiler: uftrace";
        tree.case("slow", &format!("{keys}\nargs: [burst, --ranges, 3, --gap, 200000000]"));
        tree.case(
            "fast",
            &format!("{keys}\nargs: [steady, --calls, 3000]\noptions: [-N, MPI_Barrier]"),
        );
        let done = tree.launch("qualify --cases cases --profiler uftrace").exits(1);
        done.says("3000 of 3002 were lost. Nothing was lost at ");

        // With nothing recorded its conversion fails, and that is no proof that nothing was lost.
        tree.case(
            "fast",
            &format!("{keys}\nargs: [burst, --ranges, 30]\noptions: [-N, MPI_Initialized]"),
        );
        let done = tree.launch("qualify --cases cases --profiler uftrace -k fast").exits(1);
        assert!(!done.stdout.contains("Nothing was lost"), "{}", done.stdout);
    }
}

mod perf {
    use super::*;

    #[test]
    #[ignore = "needs a perf that may sample"]
    fn its_samples_pass_and_a_wrong_split_does_not() {
        let tree = Tree::new();
        let done = tree.launch("qualify --profiler perf -k planted --json").exits(0);
        let case = &done.cases()[0];
        assert_eq!(case["compared"], 3);
        let file = format!("launch-run/{}/out/rank.0/perf.json", case["dir"].as_str().unwrap());
        let swapped = tree
            .read(&file)
            .replace("burn_fifth", "@")
            .replace("burn_three_tenths", "burn_fifth")
            .replace('@', "burn_three_tenths");
        tree.write(&file, swapped).launch("check").exits(1).says("error[sampling]");
    }
}

#[test]
fn noise_in_real_runs_is_no_regression_and_one_change_counts_once() {
    let tree = Tree::new();
    tree.unpack("cost").unpack("compare-noise").unpack("compare-same-profiler");
    for (a, b) in
        [("cost/aaa", "cost/aab"), ("compare-same-profiler/q1", "compare-same-profiler/q2")]
    {
        for line in [format!("{a} {b}"), format!("{b} {a}")] {
            assert_eq!(changes(&tree, &line, 0), [""; 0]);
        }
    }
    for line in ["cost/q23 cost/q26", "compare-noise/old compare-noise/new"] {
        let report = tree.launch(&format!("compare --json {line}")).exits(1).json();
        assert_eq!(report["regressions"], 1);
        assert!(report["changes"][0]["detail"].as_str().unwrap().starts_with("peak MB"));
        tree.launch(&format!("compare --faults-only {line}")).exits(0);
    }
    let other_mpi = tree.read("cost/aaa/run.json").replace("Open MPI 4.1.4", "MPICH 4.0");
    tree.write("cost/aab/run.json", other_mpi);
    tree.launch("compare cost/aaa cost/aab").exits(0).says("MPI: Open MPI 4.1.4, then MPICH 4.0");
}

#[test]
fn a_new_cause_is_a_regression_beside_an_old_one_of_its_kind() {
    let tree = Tree::new();
    tree.script("a", "true", "").script("b", "true", "").run("--out run").exits(0);
    for (name, cause) in [
        ("none", json!({"cause": "no-arguments"})),
        ("tag", json!({"cause": "wrong-value", "values": {"field": "tag"}})),
        ("bytes", json!({"cause": "wrong-value", "values": {"field": "bytes"}})),
    ] {
        let mut run: Value = serde_json::from_str(&tree.read("run/run.json")).unwrap();
        let mut finding = json!({"kind": "wrong-argument", "severity": "error", "message": "", "name": "MPI_Irecv"});
        finding.as_object_mut().unwrap().extend(cause.as_object().unwrap().clone());
        for case in run["cases"].as_array_mut().unwrap() {
            (case["outcome"], case["findings"]) = ("failed".into(), json!([finding]));
        }
        tree.write(&format!("{name}/run.json"), run.to_string());
    }
    for line in ["none tag", "tag bytes"] {
        assert_eq!(changes(&tree, line, 1), ["broke a", "broke b", "fixed a", "fixed b"]);
        assert_eq!(tree.launch(&format!("compare --json {line}")).json()["regressions"], 1);
    }
}

#[test]
fn the_scorecard_claims_only_what_was_verified() {
    let line = format!("qualify --json --cases cases --profiler mine {DATA}");
    let tree = profiled(r#""$@"; trace"#, "", "marks: qualify");
    let done =
        tree.launch(&line).exits(0).says("No fault was found").says("not verified: duration");
    let row = &done.case(CASE)["coverage"][0];
    assert!(row["verified"].as_array().unwrap().contains(&json!("time")), "{row}");
    assert!(
        row["skipped"]["duration"].is_string()
            && tree.read("launch-run/report.html").contains("not tested")
    );

    let (file, case) = ("cases/a.yaml", tree.read("cases/a.yaml"));
    let done = tree
        .write(file, format!("{case}ledger: false"))
        .launch(&line)
        .exits(0)
        .says("Nothing was verified");
    assert!(!done.stderr.contains("No fault was found"));
}

#[test]
fn the_scorecard_shows_what_the_profilers_data_excludes() {
    let rule = "[[unrecorded]]\nlayer = 'mpi'\nnames = ['MPI_Wtime']\nreason = 'too frequent'";
    let event = r#"{"layer":"mpi","name":"MPI_Wtime","tid":7,"t0":100,"t1":200}"#;
    let tree = profiled(
        &format!(r#""$@"; trace; sed -i '2a {event}' rank.0/ledger.jsonl"#),
        rule,
        "marks: qualify",
    );
    tree.launch(&format!("qualify --cases cases --profiler mine {DATA}"))
        .exits(0)
        .says("MPI_Wtime: too frequent");
    assert!(tree.read("launch-run/report.html").contains("MPI_Wtime: too frequent"));
}

#[test]
fn a_layer_is_expected_without_a_ledger_too() {
    let other = r#""$@"; trace; sed -i s/MPI_Barrier/other/ rank.0/trace.json"#;
    for (script, code) in [(r#""$@"; trace"#, 0), (other, 1)] {
        profiled(script, "", "ledger: false").run(DATA).exits(code);
    }
}
