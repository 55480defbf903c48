//! The ranges of the stress scenarios. `launch`'s tests run the scenarios under real profilers.

use crate::support::{Mpi, Site};

#[test]
fn the_ledger_has_every_range_that_roctx_was_given() {
    for (scenario, ranges) in [
        ("burst --threads 3 --ranges 10", 30),
        ("threads --count 20", 20),
        ("names --distinct 7", 19),
        ("ranges --outside 2 --depth 5", 21),
    ] {
        let site = Site::new(&Mpi::default());
        let text =
            site.sh(&format!("LD_PRELOAD={} stress {scenario}", site.library("ranges"))).ok().text;
        let mut ledger = site.ledger("rank.0");
        ledger.retain(|event| event["layer"] == "marker");
        let opened = text.lines().filter(|l| l.starts_with("push ") || l.starts_with("start "));
        let closed = text.lines().filter(|line| *line == "pop" || line.starts_with("stop "));
        assert_eq!([ledger.len(), opened.count(), closed.count()], [ranges; 3], "{scenario}");
        let given = |name: &str| {
            ["push", "start"].iter().any(|how| text.contains(&format!("{how} {name}\n")))
        };
        assert!(ledger.iter().all(|event| given(event["name"].as_str().unwrap())), "{scenario}");
    }
}

#[test]
fn the_rest_of_mpi_is_right_at_odd_rank_counts_too() {
    for (ranks, scenario) in [(1, "mpi"), (3, "mpi"), (3, "fortran-mpi")] {
        let site = Site::new(&Mpi::default());
        site.uftrace(ranks, "-F ^MPI_ -F ^mpi_", &format!("stress {scenario} -n 3"));
        site.passes(".");
    }
}
