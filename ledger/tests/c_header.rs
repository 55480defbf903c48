//! `include/tracewitness.h`, held against the Rust writer.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use tracewitness_ledger::{FILE_NAME, Header, Reader, Summary, Writer};

/// Given an argument, it runs that command while its ledger is open.
const PROGRAM: &str = r#"
#include <tracewitness.h>
int main(int argc, char **argv) {
    tw_ledger *ledger = tw_open("c", 0, 1);
    return (argc > 1 && system(argv[1]) != 0) || tw_close(ledger, NULL);
}"#;

fn compiled() -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("main.c"), PROGRAM).unwrap();
    let include = concat!(env!("CARGO_MANIFEST_DIR"), "/include");
    let mut cc = Command::new("cc");
    cc.args(["-std=c11", "-D_DEFAULT_SOURCE", "-O2", "-Wall", "-Wextra", "-Werror", "-I", include]);
    assert!(cc.arg("main.c").current_dir(&dir).status().unwrap().success());
    dir
}

fn succeeds(dir: &Path, arguments: &[&str]) -> bool {
    let mut program = Command::new(dir.join("a.out"));
    program.args(arguments).env("TRACEWITNESS_OUT", "out").current_dir(dir);
    program.output().unwrap().status.success()
}

fn has_the_clock_id_and_the_start_of_a_rust_header(dir: &Path) {
    let rust = Header::new("w", 0, 1);
    assert!(succeeds(dir, &[]));
    let reader = Reader::new(File::open(dir.join("out").join(FILE_NAME)).unwrap()).unwrap();
    assert!(rust.clock_id.is_some() && reader.header().clock_id == rust.clock_id);
    let between = rust.started_ms..=Header::new("w", 0, 1).started_ms;
    assert!(between.contains(&reader.header().started_ms));
    assert!(Summary::of(reader).is_whole());
}

/// One test does both: another thread's `fork` would keep a closed file locked for a moment.
#[test]
fn it_writes_and_claims_a_ledger_as_the_rust_writer_does() {
    let dir = compiled();
    has_the_clock_id_and_the_start_of_a_rust_header(dir.path());
    replaces_only_an_ended_ledger_of_its_rank(dir.path());
}

fn replaces_only_an_ended_ledger_of_its_rank(dir: &Path) {
    let out = dir.join("out");
    let files = || fs::read_dir(&out).unwrap().count();
    assert!(succeeds(dir, &["! ./a.out"]), "its own lock");

    let live = Writer::create(&out, &Header::new("w", 0, 1)).unwrap();
    assert!(!succeeds(dir, &[]), "the Rust writer's lock");
    drop(live);
    assert!(succeeds(dir, &[]) && files() == 1);

    let elsewhere = "{\"ledger\":1,\"rank\":0,\"host\":\"elsewhere\",\"pid\":7}\n";
    for kept in ["my accounts", &elsewhere.replace(":0,", ":1,")] {
        fs::write(out.join(FILE_NAME), kept).unwrap();
        assert!(!succeeds(dir, &[]));
        assert_eq!(fs::read_to_string(out.join(FILE_NAME)).unwrap(), kept);
    }
    fs::write(out.join(FILE_NAME), format!("{elsewhere}{{\"end\":\"ok\",\"t\":1}}\n")).unwrap();
    assert!(succeeds(dir, &[]) && files() == 1);
    fs::write(out.join(FILE_NAME), elsewhere).unwrap();
    assert!(succeeds(dir, &[]) && files() == 2, "one that may still be written is set aside");
}
