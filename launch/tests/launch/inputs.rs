//! A program's own files and arguments: the key `inputs`, and `launch qualify -- PROGRAM`.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Done, LAUNCH, Tree, finish};

/// A launcher that starts one process, and no MPI.
const SITE: &str = "site: 1
mpi: {command: [env, 'RANKS={ranks}'], rank_variable: RANKS, standard_variables: true}";
const ALONE: &str = "app/launch-run/cases/run/alone-np1.d";

/// `launch qualify` in the directory `app`, with `app/run` as the program and `app/data` as its
/// standard input. Only the run alone passes, since the program calls no MPI.
fn qualify(tree: &Tree, options: &[&str], args: &[&OsStr]) -> Done {
    tree.write("site.yaml", SITE).write("app/data", "input\n");
    tree.program("bin/uftrace", "true");
    let mut command = Command::new(LAUNCH);
    command.env("PATH", format!("{}:/usr/bin:/bin", tree.path("bin").display()));
    command.args(["qualify", "--json", "--profiler=uftrace", "--site=../site.yaml", "--ranks=1"]);
    command.args(options).args(["--", "./run"]).args(args).current_dir(tree.path("app"));
    command.stdin(File::open(tree.path("app/data")).unwrap());
    finish(
        command
            .stdout(std::process::Stdio::piped())
            .stderr(std::process::Stdio::piped())
            .spawn()
            .unwrap(),
    )
}

fn names_below(dir: PathBuf) -> Vec<String> {
    let entries = walkdir::WalkDir::new(dir).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.map(|file| file.file_name().to_string_lossy().into_owned()).collect()
}

#[test]
fn each_run_has_a_fresh_copy_of_the_users_directory() {
    let tree = Tree::new();
    tree.write("app/deep/state", "old\n").write("app/doomed", "kept").write("beside", "above\n");
    symlink(tree.path("app/deep/state"), tree.path("app/link")).unwrap();
    let script = r#"cd "$(dirname "$0")" && cat link ../beside ../app/data - &&
        echo new >> link && echo result > fresh && rm doomed"#;
    tree.program("app/run", script);
    for _ in 0..2 {
        qualify(&tree, &[], &[]).exits(1).has("run/alone-np1", "passed", "");
        assert_eq!(tree.read(&format!("{ALONE}/log")), "old\nabove\ninput\ninput\n");
    }
    assert_eq!([tree.read("app/deep/state"), tree.read("app/doomed")], ["old\n", "kept"]);
    assert!(!tree.path("app/fresh").exists());
    let mut kept = names_below(tree.path(&format!("{ALONE}/work")));
    kept.sort();
    assert_eq!(kept, ["CACHEDIR.TAG", "fresh", "state"]);

    qualify(&tree, &["--in-place"], &[]);
    assert_eq!(tree.read("app/fresh"), "result\n");
}

#[test]
fn what_is_too_large_to_copy_is_linked_with_a_warning() {
    let tree = Tree::new();
    tree.program("app/run", "test -L mesh && test -s mesh");
    File::create(tree.path("app/mesh")).unwrap().set_len(1 << 30).unwrap();
    qualify(&tree, &[], &[]).says("can change the originals: mesh").has(
        "run/alone-np1",
        "passed",
        "",
    );
    assert_eq!(tree.path("app/mesh").metadata().unwrap().len(), 1 << 30);
}

#[test]
fn tidying_follows_no_link_that_the_program_has_made() {
    let tree = Tree::new();
    tree.write("app/deep/state", "old").program("app/run", r#"rm -r deep && ln -s "$1" deep"#);
    qualify(&tree, &[], &[tree.path("app/deep").as_os_str()]).has("run/alone-np1", "passed", "");
    assert_eq!(tree.read("app/deep/state"), "old");
}

#[test]
fn arguments_stay_text() {
    let tree = Tree::new();
    tree.program("app/run", "printf '<%s>' \"$@\"");
    let args = ["{out}", "{rank}", "a b", "", "'\"$HOME*", ":", "--", "--ranks", "%rank%", "é\n"];
    qualify(&tree, &[], &args.map(OsStr::new)).has("run/alone-np1", "passed", "");
    assert_eq!(tree.read(&format!("{ALONE}/log")), args.map(|arg| format!("<{arg}>")).concat());
    qualify(&tree, &[], &[OsStr::from_bytes(b"caf\xe9")])
        .exits(2)
        .says(r#""caf\xE9" is not UTF-8"#);
}

#[test]
fn what_could_prove_nothing_is_refused() {
    let mut tree = Tree::new();
    tree.program("app", "true");
    for (line, text) in [
        ("--profiler uftrace,rocprofv3 -- ./app", "rocprofv3 records no MPI call"),
        ("--profiler perf -- ./app", "perf records no MPI call"),
        ("--profiler baseline -- ./app", "is no profiler"),
        ("--profiler uftrace -- app", "write ./app"),
        ("--profiler uftrace -- ./app.txt", "may not be executed"),
        ("--profiler uftrace -- mpirun.mpich -np 2 ./app", "--ranks gives their number"),
        ("--profiler uftrace,nsys --options=-v -- ./app", "for one profiler"),
        ("--profiler uftrace --shard 1/2 -- ./app", "cannot be used with"),
    ] {
        tree.launch(&format!("qualify {line}")).exits(2).says(text);
    }
    tree.env("PATH", "/absent")
        .launch("qualify -- ./app")
        .exits(2)
        .says("no profiler that records MPI");
    assert!(!tree.path("launch-run").exists());
}

#[test]
fn without_a_name_each_installed_profiler_of_mpi_is_taken() {
    let mut tree = Tree::new();
    tree.program("bin/nsys", "true")
        .program("bin/eztrace", "true")
        .program("bin/rocprofv3", "true");
    let bin = tree.path("bin");
    let ids = tree.env("PATH", bin).launch("qualify -n --json --ranks 3 -- bin/nsys").ids();
    let labels = ["alone", "witness", "eztrace-trace", "nsys-trace"];
    assert_eq!(ids, labels.map(|label| format!("nsys/{label}-np3")));

    let done = tree.launch("qualify --json --profiler uftrace -- bin/nsys").exits(1);
    assert_eq!(done.blames("nsys/uftrace-trace-np2", "setup").cases().len(), 1);
}

#[test]
fn a_cases_inputs_are_copied_for_each_run() {
    let tree = Tree::new();
    tree.write("cases/in.txt", "one\n").write("tables/a/b", "two\n");
    let keys =
        "inputs: [in.txt, ../tables]\ncontains: {file: '{work}/in.txt', pattern: '^one.two.$'}";
    tree.script("a", "cat tables/a/b >> in.txt", keys).script("b", "true", "inputs: absent");
    tree.run("")
        .exits(1)
        .has("a", "passed", "")
        .has("b", "failed", "no input")
        .blames("b", "setup");
    assert_eq!(tree.read("cases/in.txt"), "one\n");
    tree.launch("check launch-run/cases/a.d").exits(0);

    let plan = tree.launch("run --cases cases -n -o pasted").stdout;
    assert!(Command::new("sh").args(["-c", &plan]).status().unwrap().success());
    assert_eq!(tree.read("pasted/cases/a.d/work/in.txt"), "one\ntwo\n");
    tree.script("b", "true", "inputs: [a/x, b/x]")
        .run("")
        .exits(2)
        .says("two inputs have the name x");
}
