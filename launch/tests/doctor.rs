//! `launch doctor`, on a PATH of the test's own.

use std::process::Command;

#[test]
fn it_names_what_is_there_and_says_how_to_get_the_rest() {
    let dir = tempfile::tempdir().unwrap();
    let launch = env!("CARGO_BIN_EXE_launch");
    std::os::unix::fs::symlink(launch, dir.path().join("mpirun")).unwrap();
    let output = Command::new(launch).arg("doctor").env("PATH", dir.path()).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success());
    assert!(text.contains(&format!("{}/mpirun\n", dir.path().display())), "{text}");
    assert!(text.contains("uftrace          not found: install"), "{text}");
}
