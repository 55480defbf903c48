//! Every binding gives the same ledger, and the library has every function.

use std::collections::BTreeSet;

use crate::support::Site;

/// What `calls.c` does on each rank. `@` stands for the rank's own part.
const CALLS: &str = "\
Init
Wtime
Comm_rank comm=world
Type_contiguous
Type_commit
@
Send comm=world
Sendrecv comm=world peer=OTHER tag=7 bytes=4
Bcast comm=world root=1 bytes=12
Allreduce comm=world bytes=16 at_most=true
Gather comm=world root=0 bytes=8IN_PLACE
Alltoallv comm=world bytes=8
Alltoallv comm=world
Comm_split comm=world
Barrier comm=comm1 ranks=1
Comm_free
Comm_dup comm=world
Comm_create_keyval
Comm_set_attr comm=comm2 ranks=2
Comm_free
Type_size
Comm_set_errhandler comm=world
Send
Wtime
Finalize";

const OWN: [&str; 2] = [
    "\
Send comm=world peer=1 tag=1 bytes=24
Send comm=world peer=1 tag=2 bytes=24
Send comm=world peer=1 tag=3 bytes=24
Send comm=world peer=1 tag=4 bytes=24
Send comm=world peer=1 tag=5 bytes=24",
    "\
Probe comm=world peer=0 tag=1 wildcard=true
Recv comm=world peer=0 tag=1 bytes=32 at_most=true wildcard=true
Recv comm=world peer=-1 tag=2 bytes=24 at_most=true wildcard=true
Irecv comm=world peer=0 tag=3 bytes=24 at_most=true wildcard=true
Irecv comm=world peer=0 tag=4 bytes=24 at_most=true wildcard=true
Waitall
Irecv comm=world peer=0 tag=-1 bytes=24 at_most=true wildcard=true
Wait",
];

const KEYS: [&str; 8] = ["comm", "ranks", "peer", "root", "tag", "bytes", "at_most", "wildcard"];

/// A rank's calls, one on each line, with their arguments.
fn described(site: &Site, rank: usize) -> String {
    let line = |event: &serde_json::Value| {
        let keys = KEYS.iter().filter_map(|key| Some(format!(" {key}={}", event.get(key)?)));
        event["name"].as_str().unwrap()[4..].to_owned() + &keys.collect::<String>().replace('"', "")
    };
    site.events(rank).iter().map(line).collect::<Vec<_>>().join("\n")
}

/// `build` is a compiler's command line, without the output.
fn gives_the_calls(site: &Site, build: &str, no_plt: bool) {
    site.sh(&format!("{build} -o calls")).ok();
    assert_eq!(site.mpirun(2, "exec witness -- ./calls").ok().warnings(), [""; 0]);
    for (rank, own) in OWN.into_iter().enumerate() {
        let expected = CALLS.replace('@', own).replace("OTHER", &(1 - rank).to_string());
        let expected = expected.replace("IN_PLACE", [" at_most=true", ""][rank]);
        assert_eq!(described(site, rank), expected, "{build}");
        let header = &site.lines(rank)[0];
        assert!(header["workload"] == "calls" && header["rank"] == rank && header["size"] == 2);
        assert!(header["relation"] == "inside" && header["no_plt"].is_null() != no_plt, "{header}");
        assert_eq!(site.events(rank)[0]["tid"], header["pid"]);
        assert_eq!(site.end(rank).as_deref(), Some("ok"));
    }
}

pub fn c_and_cxx_on(site: &Site) {
    gives_the_calls(site, r#"$MPICC "$SOURCES/calls.c""#, false);
    gives_the_calls(site, r#"$MPICC -O2 -fno-plt -fno-pie -no-pie "$SOURCES/calls.c""#, true);
    site.sh(r#"$MPICXX -o throws "$SOURCES/throws.cpp""#).ok();
    site.mpirun(1, "exec witness ./throws").ok();
    assert_eq!((site.counts(0)["MPI_Barrier"], site.end(0).as_deref()), (2, Some("ok")));
}

pub fn fortran_on(site: &Site) {
    for binding in ["-fallow-argument-mismatch", "-DMODULE -fallow-argument-mismatch", "-DF08"] {
        let build = format!(r#"$MPIFC -w -ffree-line-length-none {binding} "$SOURCES/calls.F90""#);
        gives_the_calls(site, &build, false);
    }
}

pub fn every_function_on(site: &Site) {
    let symbols = |files: &str| -> BTreeSet<String> {
        let listing = site.sh(&format!("witness -- sh -c 'nm -D --defined-only {files}'")).ok().out;
        listing.lines().filter_map(|line| Some(line.split([' ', '@']).nth(2)?.to_owned())).collect()
    };
    site.sh(r#"$MPIFC -o ring "$SOURCES/ring.f90""#).ok();
    let installed = symbols(r#"$(ldd ring | grep -o "/[^ ]*/libmpi[^ /]*")"#);
    let in_c = |name: &&String| {
        let is_alias =
            name.ends_with("_f") || name.ends_with("_f08") || **name == name.to_uppercase();
        name.starts_with("MPI_") && installed.contains(&format!("P{name}")) && !is_alias
    };
    let c: BTreeSet<&String> = installed.iter().filter(in_c).collect();
    let stems: BTreeSet<String> = c.iter().map(|name| name.to_lowercase()).collect();
    let in_fortran = |name: &&String| {
        let stem = name.split("_f08").next().unwrap().trim_end_matches('_');
        name.ends_with('_') && stems.contains(stem.trim_end_matches("_cptr"))
    };
    let fortran: BTreeSet<&String> = installed.iter().filter(in_fortran).collect();
    assert!(c.len() > 400 && fortran.len() > 1000, "{} and {}", c.len(), fortran.len());

    let own = symbols("$LD_PRELOAD");
    let absent: Vec<_> = c.union(&fortran).filter(|name| !own.contains(**name)).collect();
    assert!(absent.is_empty(), "functions.txt lacks {absent:?}");
    assert_eq!(own.iter().find(|name| !name.to_lowercase().starts_with("mpi_")), None);
}

pub fn threads_on(site: Site) {
    let site = site.build("guest");
    // Together they fill the ring several times over.
    site.mpirun(1, "exec witness ./guest end 15000 3").ok();
    let barriers = site.events(0).into_iter().filter(|event| event["name"] == "MPI_Barrier");
    let lanes = crate::support::count(barriers.map(|e| format!("{} {}", e["tid"], e["comm"])));
    assert_eq!(lanes.values().collect::<Vec<_>>(), [&15000; 4]);
    let threads: BTreeSet<_> = lanes.keys().map(|lane| lane.split(' ').next()).collect();
    assert_eq!(threads.len(), 4);
}

#[test]
fn c_and_cxx() {
    c_and_cxx_on(&Site::new());
}

#[test]
fn fortran() {
    fortran_on(&Site::new());
}

#[test]
fn every_function() {
    every_function_on(&Site::new());
}

#[test]
fn threads() {
    threads_on(Site::new());
}
