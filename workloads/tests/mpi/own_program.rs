//! The examples of `docs/own-program.md`, built and run as they stand there.

use crate::support::{Mpi, Site, errors};

const PAGE: &str = include_str!("../../../docs/own-program.md");
const INCLUDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../ledger/include");

/// Builds the example in a language with the commands that follow it.
fn built(language: &str, file: &str, edit: impl Fn(&str) -> String) -> Site {
    let blocks: Vec<&str> = PAGE.split("```").skip(1).step_by(2).collect();
    let at = blocks.iter().position(|block| block.starts_with(&format!("{language}\n"))).unwrap();
    let site = Site::new(&Mpi::default());
    std::fs::write(site.path(file), edit(&blocks[at][language.len()..])).unwrap();
    let commands = blocks[at + 1]["sh".len()..]
        .replace("mpicc", &format!("{} -Wall -Wextra -Werror", site.mpi.mpicc))
        .replace("mpifort", &site.mpi.mpicc.replace("mpicc", "mpifort"));
    site.sh(&format!("set -e; include='{INCLUDE}'; {commands}")).ok();
    site
}

#[test]
fn the_examples_pass_under_uftrace() {
    for site in [built("c", "mine.c", str::to_owned), built("fortran", "mine.f90", str::to_owned)] {
        site.uftrace(2, "", "./mine");
        assert_eq!(site.passes(".")["compared"], 2);
    }
}

#[test]
fn awkward_text_and_a_wrong_result_reach_the_report() {
    let site = built("c", "mine.c", |text| text.replace("NULL", r#""a \"b\"\n\\ é""#));
    site.mpirun(2, "TRACEWITNESS_OUT=a/%rank%/b exec ./mine").ok();
    let report = site.checker("verify", "a/1/b");
    let said = |finding: &&serde_json::Value| {
        finding["message"] == "rank 1 computed a wrong result: a \"b\"\n\\ é"
    };
    assert!(errors(&report).iter().any(said), "{report:#}");

    let site = built("c", "mine.c", str::to_owned);
    site.sh("TRACEWITNESS_OUT=mine.c/x ./mine").failed_saying("cannot write the ledger mine.c/x/");
}
