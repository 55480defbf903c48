//! The scenarios that cover MPI's breadth, and the proved waits.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Mpi, Site, errors};

const FAMILIES: [&str; 10] = [
    "peers",
    "requests",
    "persistent",
    "collectives",
    "nonblocking",
    "in-place",
    "types",
    "topologies",
    "one-sided",
    "io",
];
const ALWAYS: [&str; 4] = ["Init", "Comm_rank", "Comm_size", "Finalize"];

pub fn every_family_is_right_and_can_be_narrowed_to_any_of_its_calls(mpi: &Mpi) {
    let mut all = BTreeSet::new();
    for family in FAMILIES {
        let site = Site::new(mpi);
        site.uftrace(3, "-F ^MPI_", &format!("stress calls {family}"));
        let events: usize = (0..3).map(|rank| site.calls(rank).len()).sum();
        assert_eq!(site.passes(".")["compared"], events, "{family}");
        let made = BTreeSet::from_iter(site.calls(0));

        let refusal = site.sh(&format!("stress calls {family} --only MPI_None --no-ledger"));
        assert_eq!(refusal.code, Some(2));
        let offered = refusal.text.split_once(" has ").unwrap().1.trim().split(", ");
        let offered = offered.map(|call| &call[4..]).chain(ALWAYS).map(str::to_owned);
        assert_eq!(BTreeSet::from_iter(offered), made, "{family}");
        all.extend(made);
    }
    assert!(all.len() >= 120, "{}", all.len());
}

pub fn the_fortran_modules_make_every_call(mpi: &Mpi) {
    for binding in ["mpi", "mpi_f08"] {
        let site = Site::new(mpi);
        // This filter hides any call through C.
        site.uftrace(2, "-F ^mpi_.*_$", &format!("stress fortran-mpi --binding {binding} -n 2"));
        assert_eq!(site.passes(".")["compared"], 24, "{binding}");
    }
}

/// Takes a tenth off each call of a name in a Chrome trace, at its begin (`B`) or its end (`E`).
fn shortened(trace: &Value, call: &str, edge: &str) -> String {
    let mut trace = trace.clone();
    let events = trace["traceEvents"].as_array_mut().unwrap();
    let mut edges: Vec<&mut Value> = events.iter_mut().filter(|own| own["name"] == call).collect();
    for pair in edges.chunks_mut(2) {
        let [begin, end] = [0, 1].map(|index| pair[index]["ts"].as_f64().unwrap());
        let tenth = (end - begin) / 10.0;
        let (index, time) = if edge == "B" { (0, begin + tenth) } else { (1, end - tenth) };
        pair[index]["ts"] = ((time * 1000.0).round() / 1000.0).into();
    }
    trace.to_string()
}

pub fn a_wait_that_is_a_tenth_too_short_fails(mpi: &Mpi) {
    let site = Site::new(mpi);
    site.uftrace(2, "-F ^MPI_", "stress waits");
    site.passes(".");
    let file = site.path("rank.0/trace.json");
    let trace: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let ledger = site.ledger("rank.0");
    let named = |event: &Value| event["name"].as_str().unwrap().to_owned();
    let proved = BTreeSet::from_iter(ledger.iter().filter(|own| own["min"].is_u64()).map(named));
    assert_eq!(proved.len(), 12, "{proved:?}");
    // On a machine that is busy enough, the workload gives up on a tight proof and says so.
    let is_tight = |event: &&Value| {
        let [min, t0, t1] = ["min", "t0", "t1"].map(|key| event[key].as_u64().unwrap_or(0));
        100 * min > 91 * (t1 - t0)
    };
    let tight = BTreeSet::from_iter(ledger.iter().filter(is_tight).map(named));
    assert!(tight.len() >= 9, "{tight:?}");
    for (call, edge) in tight.iter().flat_map(|call| [(call, "B"), (call, "E")]) {
        std::fs::write(&file, shortened(&trace, call, edge)).unwrap();
        let report = site.checker("verify", "rank.0");
        assert!(
            matches!(errors(&report)[..], [one] if one["cause"] == "too-short" && one["name"] == **call),
            "{call} {edge}: {report:#}"
        );
    }
}

#[test]
fn a_scenario_is_narrowed_to_one_call() {
    for (scenario, calls) in [
        ("calls nonblocking --only MPI_Iallreduce", "Iallreduce Wait"),
        ("calls in-place --only mpi_allgather", "Allgather"),
        ("mpi -n 1 --only MPI_Sendrecv", "Sendrecv"),
        ("fortran-mpi -n 1 --binding mpi_f08 --only MPI_Barrier", "Barrier"),
    ] {
        let site = Site::new(&Mpi::default());
        site.mpirun(1, &format!("exec stress {scenario}")).ok();
        assert_eq!(site.calls(0).join(" "), format!("Init Comm_rank Comm_size {calls} Finalize"));
    }
}

#[test]
fn a_spoilt_result_is_noticed() {
    let site = Site::new(&Mpi::default());
    let meddle = site.library("meddle");
    for (call, family) in [("Alltoallv", "in-place"), ("Gather", "collectives"), ("Recv", "peers")]
    {
        let line = format!("LD_PRELOAD={meddle} MEDDLE={call} exec stress calls {family}");
        site.mpirun(2, &line).failed_saying(&format!("wrong result: MPI_{call}"));
    }
}

#[test]
fn only_the_calls_after_mpi_pcontrol_resumes_are_in_the_ledger() {
    let site = Site::new(&Mpi::default());
    let windows = "stress windows --switch pcontrol --windows 2 --calls 3 --idle 0";
    let text = site.mpirun(1, &format!("LD_PRELOAD={} exec {windows}", site.library("pcontrol")));
    assert_eq!(text.ok().text, "0bbb1bbb0bbb1bbb0bbb1");
    assert_eq!(site.counts(0)["Barrier"], 6);
}
