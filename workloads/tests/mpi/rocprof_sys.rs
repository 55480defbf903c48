//! Live runs under rocprof-sys, which needs no GPU for ranges.

use crate::support::{Mpi, Site, errors};

const RUN: &str = "HOME=$PWD ROCPROFSYS_USE_SAMPLING=OFF ROCPROFSYS_TRACE=ON rocprof-sys-run --";

#[test]
#[ignore = "needs rocprof-sys"]
fn it_receives_every_range_and_the_header_knows_its_version() {
    let site = Site::new(&Mpi::default());
    site.sh(&format!("{RUN} stress burst --threads 2 --ranges 50")).ok();
    let attached = &site.ledger("rank.0")[0]["attached"];
    assert_eq!(attached["profiler"], "rocprof-sys");
    let printed = site.sh("rocprof-sys-run --version").text;
    assert!(printed.contains(attached["version"].as_str().unwrap()), "{printed}");
    let report = site.checker("verify", ".");
    assert!(errors(&report).is_empty() && report["compared"].as_u64() >= Some(100), "{report:#}");
}
