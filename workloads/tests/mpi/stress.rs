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

/// Its regions only nest, and it records MPI's calls by itself.
#[test]
fn rocprof_sys_gets_no_range_that_overlaps_or_repeats_a_call() {
    let site = Site::new(&Mpi::default());
    std::fs::rename(site.library("regions"), site.path("librocprof-sys-user.so")).unwrap();
    let tool = "HOME=$PWD ROCPROFSYS_ROOT_PROCESS=1 LD_PRELOAD=./librocprof-sys-user.so";
    let text = site.sh(&format!("{tool} stress ranges --outside 2 --depth 5")).ok().text;
    let ledger = site.ledger("rank.0");
    assert_eq!(ledger[0]["attached"]["layers"], serde_json::json!(["mpi", "marker"]));
    let markers = ledger.iter().filter(|event| event["layer"] == "marker");
    let mut recorded: Vec<&str> = markers.map(|event| event["name"].as_str().unwrap()).collect();
    recorded.sort();
    for call in ["push ", "pop "] {
        let mut given: Vec<&str> =
            text.lines().filter_map(|line| line.strip_prefix(call)).collect();
        given.sort();
        assert_eq!(given, recorded);
    }
    recorded.dedup();
    assert_eq!(recorded, ["10 ms", "MPI_Initialized", "level", "nested", "on the other thread"]);
}

#[test]
fn the_scenarios_for_instrumenters_are_right_and_have_plain_symbols() {
    let site = Site::new(&Mpi::default());
    let symbols = site.sh("nm \"$(command -v stress)\"").ok().text;
    let has_avx = std::fs::read_to_string("/proc/cpuinfo").unwrap().contains(" avx ");
    for (scenario, can_run) in [("avx-loop", has_avx), ("key-destructor", true)] {
        assert_eq!(site.sh(&format!("stress {scenario}")).code, Some(if can_run { 0 } else { 77 }));
        assert!(!can_run || symbols.contains(&format!(" {}\n", scenario.replace('-', "_"))));
    }
}

#[test]
fn eztrace_is_noticed_when_ld_preload_was_already_set() {
    let site = Site::new(&Mpi::default());
    let module = if site.mpi.is_mpich() { "mpich" } else { "openmpi" };
    site.mpirun(1, &format!("LD_PRELOAD=libm.so.6 exec eztrace -t {module} allreduce")).ok();
    assert_eq!(site.ledger("rank.0")[0]["attached"]["profiler"], "eztrace");
}
