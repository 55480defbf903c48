//! A profiler that hooks the program stands outside the witness, and one that is preloaded inside.

use std::fs;

use serde_json::Value;

use crate::support::Site;

/// Edits rank 1's trace from uftrace. `edit` gets its lines, and the index of the line that begins
/// the second call of this name. The next line ends it.
pub fn edit_trace(site: &Site, name: &str, edit: impl FnOnce(&mut Vec<Value>, usize)) {
    let path = site.path("rank.1/trace.json");
    let mut trace: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let lines = trace["traceEvents"].as_array_mut().unwrap();
    let mut begins =
        (0..lines.len()).filter(|&i| lines[i]["name"] == name && lines[i]["ph"] == "B");
    let begin = begins.nth(1).unwrap();
    assert!(lines[begin + 1]["name"] == name && lines[begin + 1]["ph"] == "E");
    edit(lines, begin);
    fs::write(path, trace.to_string()).unwrap();
}

#[test]
fn uftrace_stands_outside_and_loses_nothing_to_the_witness() {
    let site = Site::new().build("calls");
    site.uftrace("", "witness ./calls");
    assert_eq!(site.lines(0)[0]["relation"], "outside");
    site.verify().passes(59);
    edit_trace(&site, "MPI_Irecv", |lines, at| drop(lines.drain(at..at + 2)));
    site.verify().names_the_loss_of_one("MPI_Irecv");
}

#[test]
fn uftrace_is_not_blamed_for_a_program_without_a_plt() {
    let site = Site::new();
    site.sh(r#"$MPICC -fno-plt -o calls "$SOURCES/calls.c""#).ok();
    site.uftrace("", "witness ./calls");
    let report = site.verify();
    assert!(report.errors().is_empty(), "{:#}", report.0);
}

#[test]
fn only_the_time_before_a_size_limit_is_judged() {
    let site = Site::new().build("guest");
    site.uftrace("", "witness --max-size 8K ./guest end 500");
    let report = site.verify();
    report.passes(100);
    assert!(report.leaves_unchecked("ledger-stopped"));
    edit_trace(&site, "MPI_Barrier", |lines, at| drop(lines.drain(at..at + 2)));
    site.verify().names_the_loss_of_one("MPI_Barrier");
}

#[test]
fn a_preloaded_profiler_sees_each_call_and_its_own_are_not_the_programs() {
    let site = Site::new().build("guest");
    site.sh(r#"$MPICC -shared -fPIC -o libtool.so "$SOURCES/tool.c""#).ok();
    let [alone, with] = ["", "witness"].map(|witness| {
        site.mpirun(1, &format!("LD_PRELOAD=./libtool.so exec {witness} ./guest end 5")).ok().out
    });
    assert_eq!(alone, with);
    assert!(
        with.starts_with("the tool starts\n") && with.contains("5 barriers, 0 queries"),
        "{with}"
    );
    let names: Vec<String> =
        site.counts(0).into_iter().map(|(n, count)| format!("{n} {count}")).collect();
    assert_eq!(
        names,
        [
            "MPI_Barrier 5",
            "MPI_Comm_rank 1",
            "MPI_Finalize 1",
            "MPI_Finalized 1",
            "MPI_Init_thread 1"
        ]
    );
    assert_eq!(site.lines(0)[0]["relation"], "inside");
}

#[test]
fn calls_through_a_profilers_hooks_are_the_programs_though_it_names_them_too() {
    let site = Site::new();
    site.sh(r#"$MPICC -Wl,-z,norelro -o guest "$SOURCES/guest.c" -lpthread"#).ok();
    site.sh(r#"$MPICC -shared -fPIC -o libhooks.so "$SOURCES/hooks.c""#).ok();
    site.mpirun(1, "LD_PRELOAD=./libhooks.so exec witness ./guest end 5").ok();
    let counts = site.counts(0);
    assert_eq!((counts.get("MPI_Barrier"), counts.get("MPI_Comm_size")), (Some(&5), None));
    assert_eq!(site.lines(0)[0]["relation"], "outside");
}
