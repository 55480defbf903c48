//! `ci/tests.sh`, fed by a real test program: this one.

use crate::site_with;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../ci/tests.sh");

#[test]
fn a_selection_that_runs_no_test_fails() {
    let (site, program) = (site_with(&[]), std::env::current_exe().unwrap());
    let run = |words: &str| site.sh(&format!("'{TESTS}' run log '{}' {words}", program.display()));
    assert_eq!(run("--ignored renamed::").code, Some(1));
    assert_eq!(run("--no-such-option").code, Some(101));
    run("ci::an_ignored_test").ok();
}

#[test]
fn an_ignored_test_fails_the_audit_unless_it_ran_later_or_is_optional() {
    let output = "     Running tests/gpu/main.rs (target/debug/deps/gpu-0a1b)\n\
                  test offload::one ... ignored, no clang\n\
                  test mpich::two ... ignored\n\
                  test three ... ok\n";
    let site = site_with(&[("first", output), ("second", &output.replace("ignored\n", "ok\n"))]);
    let audit =
        |list: &str| site.sh(&format!("printf '{list}' > list; '{TESTS}' audit log list")).code;
    site.sh(&format!("'{TESTS}' run log cat first")).ok();
    assert_eq!(audit("optional ^gpu::offload::"), Some(1));
    site.sh(&format!("'{TESTS}' run log cat second")).ok();
    assert_eq!(audit("optional ^gpu::offload::\\nrequired ::mpich::"), Some(0));
    assert_eq!(audit("optional ^gpu::offload::\\nrequired ::renamed::"), Some(1));
    assert_eq!(audit("required ::mpich::"), Some(1));
}
