//! Debian's LAMMPS, hpcc and mpi4py, and an `mpi_f08` program, all on Open MPI.

use std::fs;

use crate::profilers::edit_trace;
use crate::support::{Site, count};

pub const LAMMPS: &str = r#"lmp -in "$SOURCES/in.melt" -log none"#;
pub const HPCC: &str = "hpcc";
pub const MPI4PY: &str = r#"/usr/bin/python3 "$SOURCES/ring.py""#;
pub const F08: &str = "./ring";

pub fn site() -> Site {
    let site = Site::with(".openmpi");
    site.sh(r#"cp "$SOURCES/hpccinf.txt" . && $MPIFC -o ring "$SOURCES/ring.f90""#).ok();
    site
}

/// hpcc polls, so both counts must come from one run.
#[test]
#[ignore = "needs LAMMPS, hpcc and mpi4py"]
fn the_ledgers_counts_equal_the_loaders() {
    let site = site();
    site.sh(r#"cc -shared -fPIC -o count.so "$SOURCES/count.c""#).ok();
    // The loader sees no call from a module that was bound when it was opened.
    let lazily =
        "import os, runpy, sys; sys.setdlopenflags(os.RTLD_LAZY); runpy.run_path(sys.argv[1])";
    fs::write(site.path("lazily.py"), lazily).unwrap();
    let mpi4py = MPI4PY.replacen(' ', " lazily.py ", 1);
    for (program, least) in [(LAMMPS, 500), (HPCC, 10000), (&mpi4py, 50), (F08, 44)] {
        site.mpirun(2, &format!("exec witness env LD_AUDIT=./count.so {program}")).ok();
        for rank in 0..2 {
            let file = site.path(&format!("count.{}", site.lines(rank)[0]["pid"]));
            let symbols = fs::read_to_string(file).unwrap().to_lowercase().replace("_f08_", "");
            let events = site.events(rank);
            let names = events.iter().map(|event| event["name"].as_str().unwrap().to_lowercase());
            assert_eq!(count(names), count(symbols.lines().map(str::to_owned)), "{program}");
            assert!(events.len() >= least && site.end(rank).is_some(), "{program}");
        }
    }
}

#[test]
#[ignore = "needs LAMMPS, hpcc and mpi4py"]
fn eztrace_has_only_its_known_defects() {
    let [skew, wait, records, world] = [
        "eztrace/clock-skew",
        "eztrace/wait-without-message",
        "eztrace/calls-without-records",
        "eztrace/duplicate-is-world",
    ];
    let limited = format!("--max-size 20K {HPCC}");
    let cases: [(&str, &[&str]); 4] = [
        (LAMMPS, &[wait, records, "eztrace/collectives-without-records"]),
        (HPCC, &[wait, records]),
        (&limited, &[wait]),
        (MPI4PY, &[world]),
    ];
    for (program, defects) in cases {
        let site = site();
        site.eztrace("openmpi", program).ok();
        let report = site.verify();
        // The ranks may happen to start together.
        let mut faults = report.faults();
        faults.remove(skew);
        assert_eq!(faults, defects.iter().copied().collect(), "{program}: {:#}", report.0);
    }
}

#[test]
#[ignore = "needs LAMMPS, hpcc and mpi4py"]
fn uftrace_is_right_but_for_the_calls_of_libraries() {
    for (program, least) in [(HPCC, 20000), (F08, 88)] {
        let site = site();
        site.uftrace("", &format!("witness {program}"));
        site.verify().passes(least);
    }
    for (program, cause) in [(LAMMPS, "gap"), (MPI4PY, "layer-absent")] {
        let site = site();
        site.uftrace("", &format!("witness {program}"));
        assert_eq!(site.verify().faults(), [cause].into());
    }
}

/// EZTrace reads MPI's clock in `dirname`, and then aborts it.
#[test]
#[ignore = "needs LAMMPS"]
fn a_scripts_helper_does_not_take_the_ledger() {
    let site = site();
    fs::write(site.path("run.sh"), format!("dirname .; exec {LAMMPS}")).unwrap();
    site.eztrace("openmpi", "sh run.sh").ok();
    assert_eq!(site.lines(0)[0]["workload"], "lmp");
}

#[test]
#[ignore = "needs LAMMPS"]
fn told_to_hook_libraries_uftrace_has_all_of_lammps() {
    let site = site();
    site.uftrace("--nest-libcall --depth 1", &format!("witness {LAMMPS}"));
    site.verify().passes(1000);
    edit_trace(&site, "MPI_Allreduce", |lines, at| drop(lines.drain(at..at + 2)));
    site.verify().names_the_loss_of_one("MPI_Allreduce");
}

#[test]
#[ignore = "needs LAMMPS"]
fn a_call_deleted_from_eztraces_archive_is_named() {
    let site = site();
    site.eztrace("openmpi", LAMMPS).ok();
    // Rank 1's file, and in it the records that enter and leave its second region, MPI_Bcast.
    let path = site.path("lmp_trace/eztrace_log/1073741823.evt");
    let mut bytes = fs::read(&path).unwrap();
    let third = |kind: u8| {
        let record = [kind, 4, 1, 0, 0, 0x40];
        (0..bytes.len()).filter(|&at| bytes[at..].starts_with(&record)).nth(2).unwrap()
    };
    // Each has its time before it, in nine bytes.
    bytes.drain(third(0x0c) - 9..third(0x0d) + 6);
    fs::write(path, bytes).unwrap();
    site.verify().names_the_loss_of_one("MPI_Bcast");
}
