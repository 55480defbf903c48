//! Processes, parallelism and the run directory.

use std::process::Command;

use crate::support::{Tree, finish, is_alive, signal, wait_until};

/// Leaves a process that has its own session and no environment, and one that ignores SIGTERM.
const STUBBORN: &str = r#"echo partial
    env -i "$(command -v setsid)" sleep 300 & a=$!
    (trap '' TERM; exec setsid sleep 300) & echo $a $! $$ > "$T/pids"; wait"#;

#[test]
fn a_timeout_ends_every_process_and_keeps_the_output() {
    let tree = Tree::new();
    tree.script("a", STUBBORN, "timeout: 500").run("--timeout 3").exits(1).has("a", "timeout", "");
    assert!(!tree.read("pids").split(' ').any(is_alive));
    assert_eq!(tree.read("launch-run/cases/a.d/log"), "partial\n");
}

#[test]
fn an_interrupt_ends_every_process_and_still_writes_the_reports() {
    let tree = Tree::new();
    tree.script("a", "true", "").script("b", STUBBORN, "").script("c", "true", "");
    let child = tree.start("run --cases cases -j 1");
    let pids = tree.await_file("pids");
    tree.run("").exits(2).says("another run is using it");
    signal(&child, libc::SIGINT);
    finish(child).exits(130).says("| partial");
    assert!(!pids.split(' ').any(is_alive));
    tree.launch("report --json").has("a", "passed", "").has("b", "interrupted", "").has(
        "c",
        "interrupted",
        "",
    );
    assert!(tree.read("launch-run/junit.xml").contains(r#"errors="2""#));
}

#[test]
fn a_killed_run_keeps_its_results_and_leaves_no_old_pass() {
    let tree = Tree::new();
    tree.script("a", "true", "").script("b", "true", "").script("c", "true", "").run("").exits(0);
    let child = tree
        .script("b", r#"echo $$ > "$T/pid"; exec sleep 300"#, "")
        .start("run --cases cases -j 1");
    let pid = tree.await_file("pid");
    signal(&child, libc::SIGKILL);
    finish(child);
    wait_until("the case to end", || !is_alive(&pid));
    tree.launch("report --json").exits(130).has("a", "passed", "").has("b", "interrupted", "").has(
        "c",
        "interrupted",
        "",
    );
}

#[test]
fn a_killed_run_leaves_no_process() {
    let tree = Tree::new();
    let child = tree.script("a", STUBBORN, "").start("run --cases cases");
    let pids = tree.await_file("pids");
    signal(&child, libc::SIGKILL);
    finish(child);
    wait_until("its processes to end", || !pids.split(' ').any(is_alive));
}

#[test]
fn a_daemon_that_a_case_leaves_is_ended() {
    let tree = Tree::new();
    tree.script("a", r#"setsid sleep 300 & echo $! > "$T/pid""#, "")
        .run("")
        .exits(0)
        .says("outlived the job");
    assert!(!is_alive(&tree.read("pid")));
}

/// Passes only if the case `other` runs at the same time.
fn meeting(own: &str, other: &str) -> String {
    format!(r#"touch "$T/{own}"; until [ -e "$T/{other}" ]; do sleep 0.05; done"#)
}

#[test]
fn cases_share_the_cores_and_serialized_or_wide_ones_run_alone() {
    let tree = Tree::new();
    tree.script("a", &meeting("a", "b"), "")
        .script("b", &meeting("b", "a"), "")
        .run("-j 2 --timeout 100")
        .exits(0);

    let tree = Tree::new();
    let script =
        r#"touch "$T/in/$$"; sleep 0.2; n=$(ls "$T/in" | wc -l); rm "$T/in/$$"; echo with $n"#;
    for (id, keys) in [
        ("a", ""),
        ("b", "marks: serialize"),
        ("c", ""),
        ("d", "threads: 2"),
        ("e", "threads: 9"),
        ("f", ""),
        ("g", ""),
    ] {
        tree.script(
            id,
            script,
            &format!("{keys}\npass: with {}", if keys.is_empty() { "[12]" } else { "1" }),
        );
    }
    std::fs::create_dir(tree.path("in")).unwrap();
    tree.run("-j 2").exits(0);
}

#[test]
fn each_case_has_its_gpu_to_itself() {
    let mut tree = Tree::new();
    let script = r#"cd "$T"; mkdir gpu$ROCR_VISIBLE_DEVICES && sleep 0.2 && rmdir gpu$ROCR_VISIBLE_DEVICES && echo $ROCR_VISIBLE_DEVICES"#;
    for id in ["a", "b", "c", "d"] {
        tree.script(id, script, "requires: gpu\npass: ^[13]$");
    }
    tree.script("both", script, "requires: {multi_gpu: 2}\npass: '^(1,3|3,1)$'");
    tree.env("ROCR_VISIBLE_DEVICES", "1,3")
        .run("-j 8 --arch gfx942,gfx942,gfx942,gfx942")
        .exits(0)
        .says("5 passed");
}

pub const AWKWARD: &str =
    r#"args: ['<%s>', a b, "it's", '"q"', '', $HOME, '*', '{out}', ':', --mca, x, y, "l\nf", 007]"#;
pub const AWKWARD_OUTPUT: &str = "<a b><it's><\"q\"><><$HOME><*><{out}><:><--mca><x><y><l\nf><007>";

#[test]
fn arguments_reach_the_program_unchanged_and_so_do_pasted_ones() {
    let tree = Tree::new();
    tree.case("a", &format!("workload: printf\nledger: false\n{AWKWARD}")).script(
        "b",
        "echo\necho no",
        "marks: skip",
    );
    let pasted = tree.launch("run --cases cases --dry-run").exits(0).stdout;
    assert!(!tree.path("launch-run").exists());
    tree.run("-o real").exits(0);
    assert_eq!(tree.read("real/cases/a.d/log"), AWKWARD_OUTPUT);
    for script in [pasted, tree.read("real/cases/a.d/command.sh")] {
        assert_eq!(
            Command::new("sh").args(["-c", &script]).output().unwrap().stdout,
            AWKWARD_OUTPUT.as_bytes()
        );
    }
}

#[test]
fn repeats_keep_every_attempt_and_a_rerun_takes_only_the_failures() {
    let tree = Tree::new();
    tree.script("flaky", r#"echo >> "$T/flaky"; test $(wc -l < "$T/flaky") != 2"#, "").script(
        "good",
        r#"echo >> "$T/good""#,
        "",
    );
    tree.run("--rerun-failed").exits(2).says("run.json");
    tree.run("--repeat 3 -j 1").exits(1).says("FAIL    flaky #2").says("5 passed, 1 failed");
    assert!(
        tree.read("launch-run/cases/flaky.2.d/verdict.json").contains(r#""outcome": "failed""#)
    );
    tree.run("--rerun-failed").exits(0).says("4 passed");
    tree.launch("check launch-run/earlier/1").exits(1).says("2 passed, 1 failed");
    assert_eq!((tree.read("flaky").len(), tree.read("good").len()), (4, 3));
    tree.run("--rerun-failed").exits(2).says("no case failed");
}

#[test]
fn old_output_is_never_judged_and_foreign_files_are_never_touched() {
    let tree = Tree::new();
    tree.script("a", "echo > f", "files: f").script("a/b", "true", "").run("").exits(0);
    tree.script("a", "true", "files: f").run("-k 'not a/b'").exits(1);
    assert!(tree.path("launch-run/earlier/1/cases/a/b.d/log").exists());
    tree.launch("report launch-run/earlier/1").exits(0).says("2 passed");
    tree.write("mine/cases/a.d/notes", "keep").run("-o mine").exits(2).says("no run's");
    assert_eq!(tree.read("mine/cases/a.d/notes"), "keep");
}

#[test]
fn a_users_own_launcher_gives_each_rank_its_directory() {
    let tree = Tree::new();
    tree.program(
        "spawn",
        r#"n=$1; shift; for r in $(seq 0 $((n - 1))); do MY_RANK=$r "$@" || exit; done"#,
    );
    tree.write(
        "site.yaml",
        "site: 1\nmpi: {command: [./spawn, '{ranks}'], rank_variable: MY_RANK}",
    );
    tree.script(
        "a",
        "echo $TRACEWITNESS_SIZE > rank.$TRACEWITNESS_RANK/size",
        "ranks: 3\nfiles: 'rank.{rank}/size'",
    );
    tree.run("--site site.yaml").exits(0);
    assert_eq!(tree.read("launch-run/cases/a/np3.d/out/rank.2/size"), "3\n");
    tree.write("site.yaml", "site: 1\nmpich:\n  mpi: {command: [spawn], rank_variable: R}");
    tree.run("--site site.yaml").exits(2).says("site.yaml:3").says("{ranks}");
    tree.write("site.yaml", "site: 2").run("--site site.yaml").exits(2).says("version 2 is newer");
    tree.run("--site sbach").exits(2).says("`sbatch`?");
}

#[test]
fn a_child_that_is_still_at_work_may_finish_and_one_that_never_does_is_a_timeout() {
    let tree = Tree::new();
    let busy = |seconds| format!("(timeout {seconds} sh -c 'while :; do :; done'; echo > late) &");
    tree.script("slow", &busy(4), "files: late").script("endless", &busy(100), "timeout: 1");
    let done = tree.run("-j 2").has("slow", "passed", "").has("endless", "timeout", "");
    assert_eq!(done.case("slow")["notes"], serde_json::json!([]));
}

#[test]
fn the_commands_of_the_page_leave_the_evidence_alone() {
    let tree = Tree::new();
    tree.script("a", r#"echo "$PWD" >> "$T/places"; echo $$ > pid; exit 1"#, "").run("").exits(1);
    let (page, pid) =
        (tree.read("launch-run/report.html"), tree.read("launch-run/cases/a.d/out/pid"));
    let script = page[page.find("again=").unwrap()..].split("</pre>").next().unwrap();
    let script = script.replace("&quot;", "\"").replace("&gt;", ">").replace("&amp;", "&");
    for _ in 0..2 {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script])
            .env("T", tree.path(""))
            .env("TMPDIR", tree.path(""))
            .status()
            .unwrap();
    }
    let places = tree.read("places");
    assert_eq!(places.lines().collect::<std::collections::BTreeSet<_>>().len(), 3, "{places}");
    assert_eq!(tree.read("launch-run/cases/a.d/out/pid"), pid);
}
