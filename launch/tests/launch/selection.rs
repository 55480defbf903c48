//! `-m`, `-k` and `--shard`.

use crate::support::Tree;

fn tree() -> Tree {
    let tree = Tree::new();
    tree.script("quick/Alpha", "true", "marks: one").script(
        "quick/beta",
        "true",
        "marks: [one, two]",
    );
    tree.script("nightly/gamma", "true", "TestParameters: {marks: [two]}");
    tree
}

#[test]
fn marks_are_exact_and_keywords_are_parts_in_any_case() {
    let tree = tree();
    for (options, ids) in [
        ("-m 'quick and not two'", &["quick/Alpha"][..]),
        ("-m 'nightly or one and two'", &["nightly/gamma", "quick/beta"]),
        ("-k 'ALPH or k/b'", &["quick/Alpha", "quick/beta"]),
        ("-k tw -m 'not quick'", &["nightly/gamma"]),
        ("-m '' -k ''", &["nightly/gamma", "quick/Alpha", "quick/beta"]),
    ] {
        assert_eq!(tree.list(options).ids(), ids, "{options}");
    }
}

#[test]
fn slips_and_empty_selections_are_errors() {
    let tree = tree();
    tree.run("-m 'not quik'").exits(2).says("did you mean `quick`?");
    tree.run("-m 'one and'").exits(2).says("       ^");
    tree.run("-k delta").exits(2).says("no case is selected, of 3");
    tree.list("-m 'nightly and quick'").exits(2);
    tree.run("--profiler uftrac").exits(2).says("`uftrace`?");
    tree.run("--require rocprofv2").exits(2).says("`rocprofv3`?");
    tree.run("--shard 0/2").exits(2);
    tree.launch("run --cases absent").exits(2).says("absent");
    assert!(!tree.path("launch-run").exists());
}

#[test]
fn shards_cover_each_case_once_and_keep_dependencies_together() {
    let tree = Tree::new();
    for n in 0..12 {
        tree.script(&format!("run{n}"), "echo ok", "")
            .case(&format!("check{n}"), &format!("depends_on: run{n}\npass: ok"));
    }
    let mut all = Vec::new();
    for shard in 1..=3 {
        let ids = tree.run(&format!("--shard {shard}/3 -o part{shard}")).exits(0).ids();
        assert!(ids.iter().all(|id| ids.contains(&id.replace("check", "run"))), "{ids:?}");
        all.extend(ids);
    }
    assert_eq!(all.len(), 24);
    assert_eq!(tree.launch("report --json part1 part2 part3 part1").exits(0).ids(), all);
}
