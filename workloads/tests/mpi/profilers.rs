//! Live runs under the distribution's profilers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::support::{Mpi, SMALL_PROGRAMS, Site, errors};

const ONLY_MPI: &str = "-F ^MPI_";

fn programs() -> impl Iterator<Item = (usize, &'static str)> {
    let small =
        SMALL_PROGRAMS.map(|program| (2, if program == "bcast" { "bcast 30 5" } else { program }));
    small.into_iter().chain([(4, "mpi-example --delay 0")])
}

fn eztrace(site: &Site, ranks: usize, workload: &str) {
    let module = if site.mpi.is_mpich() { "mpich" } else { "openmpi" };
    site.mpirun(ranks, &format!("exec eztrace -t {module} {workload}")).ok();
}

/// A call that the ledger lacked would be listed as not witnessed.
pub fn uftrace_sees_exactly_the_ledgers_calls(mpi: &Mpi) {
    for (ranks, program) in programs() {
        let site = Site::new(mpi);
        site.uftrace(ranks, ONLY_MPI, program);
        let report = site.passes(".");
        assert_eq!(
            report["compared"],
            (0..ranks).map(|rank| site.calls(rank).len()).sum::<usize>()
        );
        let unchecked = report["not_checked"].as_array().unwrap();
        // uftrace records no arguments; nothing else of any call goes unchecked.
        let mut by_name = unchecked.iter().filter(|entry| !entry["name"].is_null());
        assert!(by_name.all(|entry| entry["cause"] == "not-in-trace"), "{program}: {report:#}");
    }
}

pub fn eztrace_shows_only_its_known_defects(mpi: &Mpi) {
    for (ranks, program) in programs() {
        let site = Site::new(mpi);
        eztrace(&site, ranks, program);
        let report = site.checker("verify", ".");
        assert!(report["compared"].as_u64() >= Some(4), "{report:#}");
        let errors = errors(&report);
        assert!(
            errors.iter().all(|finding| finding["known_defect"].is_string()),
            "{program}: {report:#}"
        );
        // Its other defects need a non-blocking receive or a duplicated communicator.
        let provoked = program.starts_with("bcast") || program.starts_with("mpi-example");
        assert_eq!(
            errors.iter().any(|finding| finding["kind"] != "clock-skew"),
            provoked,
            "{program}: {report:#}"
        );
    }
}

pub fn reruns_in_one_directory_never_mix(mpi: &Mpi) {
    let site = Site::new(mpi);
    eztrace(&site, 3, "reduce");
    for _ in 0..2 {
        site.sh("rm -rf rank.0/data rank.1/data").ok();
        let record =
            format!("uftrace record --force --no-event {ONLY_MPI} -d rank.$RANK/data allreduce");
        site.mpirun(
            2,
            &format!(
                "{record} && uftrace dump -d rank.$RANK/data --chrome > rank.$RANK/trace.json"
            ),
        )
        .ok();
        assert_eq!(site.passes(".")["compared"], 14);
    }
    site.sh("rm -r rank.0/data rank.1/data").ok();
    site.mpirun(2, "exec allreduce").ok();
    let report = site.checker("verify", ".");
    assert!(
        matches!(errors(&report)[..], [a, b] if a["kind"] == "no-trace" && b["kind"] == "no-trace"),
        "{report:#}"
    );
}

#[test]
fn uftrace_without_a_filter_passes_and_so_does_a_second_run() {
    let site = Site::new(&Mpi::default());
    for _ in 0..2 {
        site.uftrace(2, "", "send-recv");
        assert_eq!(site.passes(".")["compared"], 28);
    }
}

#[test]
fn a_filter_that_hides_a_call_is_caught() {
    let site = Site::new(&Mpi::default());
    site.uftrace(2, "-N MPI_Reduce", "allreduce");
    let report = site.checker("verify", "rank.1");
    assert!(
        matches!(errors(&report)[..], [only] if only["kind"] == "missing" && only["name"] == "MPI_Reduce"),
        "{report:#}"
    );
}

#[test]
fn uftrace_passes_50_times_in_50_with_the_cores_busy() {
    struct StopOnDrop<'a>(&'a AtomicBool);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        let _stop = StopOnDrop(&stop);
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !stop.load(Ordering::Relaxed) {
                    std::hint::spin_loop();
                }
            });
        }
        let programs = [
            "allreduce -n 30",
            "send-recv -n 20",
            "all2all",
            "bcast 30 2",
            "mpi-example --delay 0",
        ];
        for program in programs.iter().cycle().take(50) {
            let site = Site::new(&Mpi::default());
            site.uftrace(2, ONLY_MPI, program);
            site.passes(".");
        }
    });
}
