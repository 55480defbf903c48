//! Live runs under EZTrace's two OpenMP modules and under uftrace.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Site, errors};
use crate::{BARRIER, IMPLICIT_TASK, Library, REGION, site};

const CG: &str = "openmp-cg --class S";
const LU: &str = "openmp-lu --class S";
const FORTRAN: &str = "openmp-fortran-host";
/// With the number of threads.
const RUNS: [(&str, usize); 6] = [(CG, 2), (CG, 3), (LU, 1), (LU, 2), (LU, 13), (FORTRAN, 2)];

fn eztrace(site: &Site, settings: &str, modules: &str, program: &str) -> Value {
    site.sh(&format!("{settings} eztrace -t '{modules}' {program}")).ok();
    site.checker("verify", ".")
}

fn uftrace(site: &Site, settings: &str, options: &str, program: &str) {
    let record = format!("uftrace record --force --no-event {options} -d rank.0 {program}");
    site.sh(&format!("{settings} {record} && uftrace dump -d rank.0 --chrome > rank.0/trace.json"))
        .ok();
}

/// Every event of these names was compared, and all that was found is a known irregularity.
#[track_caller]
fn assert_exact(site: &Site, report: &Value, names: &[&str]) {
    let events: usize = names.iter().map(|name| site.count(0, name)).sum();
    assert!(report["verdict"] == "pass" && report["compared"] == events, "{events}: {report:#}");
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["known_defect"].is_string()), "{report:#}");
}

/// Kind, name and count of each error.
fn faults(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let fault = |e: &&Value| format!("{} {} {}", text(&e["kind"]), text(&e["name"]), e["count"]);
    errors(report).iter().map(fault).collect()
}

#[test]
fn eztraces_ompt_module_has_every_region_task_and_barrier() {
    for (program, threads) in RUNS {
        let site = site();
        let report = eztrace(&site, &format!("OMP_NUM_THREADS={threads}"), "ompt", program);
        assert_exact(&site, &report, &[REGION, IMPLICIT_TASK, BARRIER]);
        assert_eq!(site.threads(0), threads);
    }
}

pub fn eztraces_openmp_module_has_every_region_and_task(library: Library) {
    for (program, threads) in RUNS {
        let site = library.site();
        let report = eztrace(&site, &format!("OMP_NUM_THREADS={threads}"), "openmp", program);
        assert_exact(&site, &report, &[REGION, IMPLICIT_TASK]);
        let mut not_checked = report["not_checked"].as_array().unwrap().iter();
        assert_eq!(not_checked.any(|e| e["name"] == BARRIER), program != FORTRAN, "{report:#}");
    }
}

#[test]
fn eztrace_with_both_modules_counts_nothing_twice() {
    let site = site();
    let report = eztrace(&site, "OMP_NUM_THREADS=2", "openmp ompt", LU);
    assert_exact(&site, &report, &[REGION, IMPLICIT_TASK, BARRIER]);
}

pub fn ompt_needs_libomp_linked_or_preloaded(library: Library) {
    let site = library.site();
    let warned = site.sh(&format!("eztrace -t ompt {LU}")).ok().text.contains("expects OMPT");
    let report = site.checker("verify", ".");
    let is_empty = matches!(errors(&report)[..], [only] if only["kind"] == "no-trace");
    assert_eq!([warned, is_empty], [library == Library::Libgomp; 2], "{report:#}");
    for program in [LU, FORTRAN] {
        let site = library.site();
        let report = eztrace(&site, "LD_PRELOAD=libomp.so.5", "ompt", program);
        assert_exact(&site, &report, &[REGION, IMPLICIT_TASK, BARRIER]);
    }
}

pub fn uftrace_has_every_region_and_barrier(library: Library) {
    for (program, threads) in RUNS {
        let site = library.site();
        uftrace(&site, &format!("OMP_NUM_THREADS={threads}"), "-F ^GOMP_", program);
        assert_exact(&site, &site.passes("."), &[REGION, BARRIER]);
    }
}

#[test]
fn a_filter_that_hides_the_barriers_from_uftrace_is_caught() {
    let site = site();
    uftrace(&site, "OMP_NUM_THREADS=1", "-F GOMP_parallel -N GOMP_barrier", LU);
    let expected = format!("missing {BARRIER} {}", site.count(0, BARRIER));
    assert_eq!(faults(&site.checker("verify", ".")), [expected]);
}

#[test]
fn one_call_cut_out_of_uftraces_dump_is_caught() {
    let site = site();
    uftrace(&site, "OMP_NUM_THREADS=2", "-F ^GOMP_", LU);
    let path = site.path("rank.0/trace.json");
    let whole: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    for (call, name) in [("GOMP_parallel", REGION), ("GOMP_barrier", BARRIER)] {
        let (mut trace, mut seen) = (whole.clone(), 0);
        // The begin and the end of the main thread's tenth call.
        trace["traceEvents"].as_array_mut().unwrap().retain(|event| {
            let counts = event["name"] == call && event["tid"].is_null();
            seen += usize::from(counts);
            !(counts && matches!(seen, 19 | 20))
        });
        std::fs::write(&path, trace.to_string()).unwrap();
        assert_eq!(faults(&site.checker("verify", ".")), [format!("missing {name} 1")]);
    }
}

/// Has EZTrace spoil each of some consecutive regions in a run of its own. Gives all the errors
/// that came up, of which no run may have two.
fn spoil(module: &str, settings: &str, regions: std::ops::Range<usize>) -> BTreeSet<String> {
    let site = site();
    let settings = format!("{} OMP_NUM_THREADS=2 {settings}", site.meddler());
    let run = |at| {
        let report = eztrace(&site, &format!("{settings} MEDDLE_AT={at}"), module, LU);
        assert!(errors(&report).len() <= 1, "{report:#}");
        faults(&report)
    };
    regions.flat_map(run).collect()
}

fn one_of_each(kind: &str, names: &[&str]) -> BTreeSet<String> {
    names.iter().map(|name| format!("{kind} {name} 1")).collect()
}

/// On the main thread, a time step is four of EZTrace's regions; on a worker, three. The initial
/// task contains every implicit task of the main thread, and must not stand in for a lost one.
#[test]
fn one_event_that_eztrace_loses_is_caught() {
    let all = one_of_each("missing", &[REGION, IMPLICIT_TASK, BARRIER]);
    assert_eq!(spoil("ompt", "MEDDLE=lose", 40..44), all);
    let on_worker = one_of_each("missing", &[IMPLICIT_TASK, BARRIER]);
    assert_eq!(spoil("ompt", "MEDDLE=lose MEDDLE_WORKER=1", 40..43), on_worker);
    for thread in ["", "MEDDLE_WORKER=1"] {
        let found = spoil("openmp", &format!("MEDDLE=lose {thread}"), 20..21);
        assert_eq!(found, one_of_each("missing", &[IMPLICIT_TASK]));
    }
}

/// Only the initial task may be beyond the ledger.
#[test]
fn one_event_that_eztrace_doubles_is_caught() {
    let all = one_of_each("surplus", &[REGION, IMPLICIT_TASK, BARRIER]);
    assert_eq!(spoil("ompt", "MEDDLE=double", 40..44), all);
}

/// Only a thread's last implicit task may stay open.
#[test]
fn one_end_that_eztrace_loses_is_caught() {
    let both = one_of_each("malformed", &[IMPLICIT_TASK, BARRIER]);
    assert_eq!(spoil("ompt", "MEDDLE=lose-end MEDDLE_WORKER=1", 40..43), both);
}

#[test]
fn the_initial_task_does_not_stand_in_for_the_only_implicit_task() {
    let site = site();
    // After "Working", the initial task, the region and pthread_create.
    let settings = format!("{} MEDDLE=lose MEDDLE_AT=5", site.meddler());
    assert_eq!(
        faults(&eztrace(&site, &settings, "ompt", FORTRAN)),
        [format!("missing {IMPLICIT_TASK} 1")]
    );
}

const HYBRID: &str = "openmp-hybrid --threads 2";

#[test]
fn two_ranks_of_two_threads_under_uftrace() {
    let site = site();
    site.uftrace(2, "-F ^MPI_ -F ^GOMP_", HYBRID);
    let events =
        |rank| site.calls(rank).len() + site.count(rank, REGION) + site.count(rank, BARRIER);
    assert_eq!(site.passes(".")["compared"], events(0) + events(1));
    assert_eq!((site.threads(0), site.threads(1), site.count(1, "MPI_Allreduce")), (2, 2, 15));
}

#[test]
fn two_ranks_of_two_threads_under_eztrace() {
    let site = site();
    let module = if site.mpi.is_mpich() { "mpich" } else { "openmpi" };
    site.mpirun(2, &format!("exec eztrace -t \"{module} ompt\" {HYBRID}")).ok();
    let report = site.checker("verify", ".");
    let names = [REGION, IMPLICIT_TASK, BARRIER, "MPI_Allreduce", "MPI_Barrier"];
    let events: usize = names.iter().map(|name| site.count(0, name) + site.count(1, name)).sum();
    assert_eq!(report["compared"], events, "{report:#}");
    // EZTrace does not align its ranks' clocks.
    assert!(errors(&report).iter().all(|error| error["kind"] == "clock-skew"), "{report:#}");
}
