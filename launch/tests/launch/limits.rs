//! Input that could hang `launch`, or fill the memory.

use std::process::Command;

use wait4::Wait4;

use crate::support::Tree;

const TRUE: &str = "workload: 'true'\nledger: false";

fn axis(name: &str, values: u32) -> String {
    format!("{name}: {:?}\n", Vec::from_iter(1..=values))
}

fn fifo(tree: &Tree, name: &str) {
    let _ = std::fs::remove_file(tree.path(name));
    assert!(Command::new("mkfifo").arg(tree.path(name)).status().unwrap().success());
}

#[test]
fn axes_may_give_thousands_of_cases_but_not_millions() {
    let tree = Tree::new();
    let square = format!("{TRUE}\n{}{}", axis("ranks", 100), axis("threads", 100));
    assert_eq!(tree.case("a", &square).list("-k np7-t100").exits(0).ids(), ["a/np7-t100"]);
    tree.case("a", &(square.clone() + &axis("backend", 100)));
    tree.list("").exits(2).says("a.yaml:5").says("more than 100000 cases");
    tree.case("a", &format!("{square}args: [{}]", "x".repeat(100_000)));
    tree.list("").exits(2).says("more than 256 MiB");
}

#[test]
fn the_limit_is_for_all_files_together() {
    let tree = Tree::new();
    let keys = format!("{TRUE}\n{}args: [{}]", axis("ranks", 1500), "x".repeat(100_000));
    tree.case("a", &keys).list("-k np1500").exits(0);
    tree.case("b", &keys).list("").exits(2).says("more than 256 MiB");
}

#[test]
fn a_fifo_among_the_cases_or_in_a_stored_run_is_refused() {
    let tree = Tree::new();
    tree.case("a", TRUE).run("").exits(0);
    for (name, line) in [
        ("launch-run/cases/a.d/case.json", "check"),
        ("launch-run/run.json", "report"),
        ("launch-run/.tracewitness-run", "run --cases cases"),
        ("cases/b.yaml", "list --cases cases"),
    ] {
        fifo(&tree, name);
        tree.launch(line).exits(2).says(name).says("no plain file");
    }
    let tree = Tree::new();
    fifo(&tree, "cases/rules.json");
    tree.case("a", &format!("{TRUE}\nrules: rules.json")).list("").exits(2).says("no plain file");
}

#[test]
fn a_fifo_that_a_case_leaves_fails_that_case() {
    let tree = Tree::new();
    tree.script("file", "mkfifo f", "contains: {file: f, pattern: x}");
    tree.script("log", "rm ../log; mkfifo ../log", "pass: x");
    tree.case("ledger", "workload: mkfifo\nargs: [rank.0/ledger.jsonl]");
    tree.run("")
        .has("file", "failed", "f does not match")
        .has("log", "failed", "no plain file")
        .has("ledger", "failed", "wrote no ledger");
}

#[test]
fn a_log_is_in_memory_once() {
    const BYTES: u64 = 48 << 20;
    let peak = |bytes: u64| {
        // One coloured line that is no UTF-8, and that a pattern matches.
        let line = format!(r"printf 'BUG \33[1m\377'; head -c {bytes} /dev/zero");
        let tree = Tree::new();
        let end = tree.script("a", &line, "fail: BUG").start("run --cases cases").wait4().unwrap();
        assert!(tree.read("launch-run/run.json").contains("the log matches `BUG`"));
        end.rusage.maxrss
    };
    let added = peak(BYTES).saturating_sub(peak(1));
    assert!(added < BYTES * 5 / 4, "{added} bytes");
}
