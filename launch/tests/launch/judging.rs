//! From exit codes, logs, files and ledgers to verdicts and reports.

use crate::support::Tree;

#[test]
fn every_expectation_can_fail() {
    let tree = Tree::new();
    let rows = [
        ("all", "echo one; echo two >&2", "pass: [two, one.two]", "passed", ""),
        ("some", "echo one", "pass: [one, two]", "failed", "does not match `two`"),
        ("exit", "echo one; exit 3", "pass: one", "failed", "exit code 3"),
        ("signal", "kill -SEGV $$", "", "failed", "SIGSEGV"),
        ("fail", "echo it went badly", "fail: [no, bad]", "failed", "it went badly"),
        ("binary", r"printf 'a\377b'", "pass: a.b", "passed", ""),
        ("file", "echo > rank.0/a.txt", "files: 'rank.{rank}/*.txt'", "passed", ""),
        ("holds", "echo one > a.txt", "contains: {file: '*.txt', pattern: one}", "passed", ""),
        ("lacks", "echo one > a.txt", "contains: {file: '*.txt', pattern: two}", "failed", "a.txt"),
        ("no-file", "true", "files: a.txt", "failed", "no file a.txt"),
        ("empty-file", ": > a.txt", "files: a.txt", "failed", "a.txt is empty"),
        (
            "check",
            "echo text > a.proto",
            "checks: {file: '*.proto', checker: [perfetto, -i, '{file}']}",
            "failed",
            "malformed",
        ),
        (
            "no-check",
            "true",
            "checks: {file: '*.proto', checker: [perfetto, -i, '{file}']}",
            "failed",
            "no file",
        ),
        ("absent", "echo 'a: rank 0: error: no device'; exit 77", "", "skipped", "no device"),
        ("expected", "exit 1", "xfail: true", "xfailed", ""),
        ("unexpected", "true", "marks: xfail", "xpassed", ""),
        ("hang", "sleep 100", "xfail: true\ntimeout: 0.2", "timeout", "no end after 0.2 s"),
    ];
    rows.iter().for_each(|(id, script, keys, ..)| _ = tree.script(id, script, keys));
    let judged = |done: crate::support::Done| {
        rows.iter().fold(done.exits(1), |done, row| done.has(row.0, row.3, row.4))
    };
    judged(tree.run(""));
    judged(tree.launch("check --json"));
    tree.run("-k 'expected and not unexpected'").exits(0);
    tree.run("-k unexpected").exits(1);
    tree.run("-k absent").exits(77);
    tree.run("-k absent --require runtime")
        .exits(1)
        .says("`runtime` is required, but a: rank 0: error: no device");
    tree.launch("check").exits(1);
}

#[test]
fn the_ledger_must_be_whole_and_a_crash_names_its_last_phase() {
    let header = r#"{"ledger":1,"workload":"w","run":"","rank":0,"size":1,"host":"h","pid":1,"clock":"boottime"}"#;
    let phases =
        format!("{header}\n{}\n{}\n", r#"{"phase":"set-up","t":1}"#, r#"{"phase":"solve","t":2}"#);
    let whole = format!("{phases}{}\n", r#"{"end":"ok","t":3}"#);
    let tree = Tree::new();
    let rows = [
        ("whole", whole.clone(), "true", "passed", ""),
        ("crash", phases.clone(), "kill -ABRT $$", "failed", "in phase \\\"solve"),
        ("quiet", phases, "true", "failed", "did not finish"),
        ("late", whole.clone(), "exit 1", "failed", "every rank had reached its end"),
        (
            "wrong",
            whole.replace(r#""ok""#, r#""wrong-result","message":"2 is not 3""#),
            "true",
            "failed",
            "2 is not 3",
        ),
        (
            "size",
            whole.replace(r#""size":1"#, r#""size":2"#),
            "true",
            "failed",
            "ran as rank 0 of 2",
        ),
        ("none", whole, "rm rank.0/*", "failed", "wrote no ledger"),
    ];
    for (id, ledger, then, ..) in &rows {
        tree.write(id, ledger).case(
            id,
            &format!("workload: sh\nargs: [-c, 'cp \"$T/{id}\" rank.0/ledger.jsonl; {then}']"),
        );
    }
    rows.iter().fold(tree.run(""), |done, row| done.has(row.0, row.3, row.4));
}

#[test]
fn one_run_feeds_several_checks_and_a_failed_one_blocks_them() {
    let tree = Tree::new();
    tree.script("a/run", "echo once >> \"$T/count\"; echo text; echo > file", "")
        .script("a/broken", "exit 1", "");
    tree.script("a/off", "true", "marks: skip").script("a/flawed", "exit 1", "xfail: true");
    for (id, parent, keys) in [
        ("log", "run", "pass: text"),
        ("file", "a/run", "files: file"),
        ("wrong", "run", "pass: other"),
        ("blocked", "broken", "fail: x"),
        ("idle", "off", "fail: x"),
        ("void", "flawed", "fail: x"),
    ] {
        tree.case(&format!("a/{id}"), &format!("depends_on: {parent}\n{keys}"));
    }
    tree.script("after", "test -s \"$T/count\"", "depends_on: a/log").script(
        "never",
        "true",
        "depends_on: a/blocked",
    );
    tree.run("-j 8")
        .has("a/log", "passed", "")
        .has("a/file", "passed", "")
        .has("a/wrong", "failed", "other")
        .has("a/blocked", "blocked", "a/broken, which failed")
        .has("never", "blocked", "a/blocked")
        .has("a/idle", "skipped", "a/off")
        .has("a/void", "skipped", "failed as expected")
        .has("after", "passed", "");
    assert_eq!(tree.read("count"), "once\n");
    assert_eq!(tree.run("-k after").exits(0).ids(), ["a/run", "a/log", "after"]);
}

#[test]
fn a_moved_run_is_judged_again_from_its_files() {
    let tree = Tree::new();
    tree.script("run", "echo text", "")
        .case("check", "depends_on: run\npass: text")
        .run("")
        .exits(0);
    std::fs::rename(tree.path("launch-run"), tree.path("moved")).unwrap();
    std::fs::remove_dir_all(tree.path("cases")).unwrap();
    tree.launch("check moved").exits(0);
    tree.write("moved/cases/run.d/log", "other");
    tree.launch("check moved/cases/check.d").exits(1).says("does not match `text`");
    tree.launch("report moved").exits(0).says("2 passed");
    tree.write("moved/run.json", r#"{"run":2}"#)
        .launch("report moved")
        .exits(2)
        .says("version 2 is newer");
}

#[test]
fn text_from_a_case_stays_text_in_every_report() {
    let tree = Tree::new();
    tree.script("<a>&\"b", "printf '\u{1b}[2J]]><x>\u{202e}'; exit 1", "")
        .script("wip", "exit 1", "xfail: true")
        .script("disabled", "", "marks: skip");
    let done = tree.launch("run --cases cases --junit copy.xml").exits(1);
    let junit = tree.read("copy.xml");
    for text in [
        &done.stdout,
        &junit,
        &tree.launch("report --json").stdout,
        &tree.launch("run --cases cases -n").stdout,
    ] {
        assert!(text.contains("[2J") && !text.contains(['\u{1b}', '\u{202e}']), "{text}");
    }
    for part in [
        r#"tests="3""#,
        r#"failures="1""#,
        r#"errors="0""#,
        r#"skipped="2""#,
        r#"name="&lt;a&gt;&amp;&quot;b""#,
        "]]&gt;&lt;x&gt;",
        r#"type="pytest.xfail">"#,
    ] {
        assert!(junit.contains(part), "{junit}");
    }
}
