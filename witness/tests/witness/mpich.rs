//! The same `witness` serves MPICH, whose handles differ and whose Fortran bindings call its C ones.

use crate::support::Site;
use crate::{bindings, guest};

fn site() -> Site {
    Site::with(".mpich")
}

#[test]
#[ignore = "needs MPICH"]
fn bindings() {
    bindings::c_and_cxx_on(&site());
    bindings::fortran_on(&site());
}

#[test]
#[ignore = "needs MPICH"]
fn every_function() {
    bindings::every_function_on(&site());
}

#[test]
#[ignore = "needs MPICH"]
fn threads() {
    bindings::threads_on(site());
}

#[test]
#[ignore = "needs MPICH"]
fn abort() {
    guest::abort_on(site());
}

#[test]
#[ignore = "needs MPICH"]
fn fortran_under_uftrace() {
    let site = site();
    site.sh(r#"$MPIFC -o ring "$SOURCES/ring.f90""#).ok();
    site.uftrace("", "witness ./ring");
    site.verify().passes(88);
}

#[test]
#[ignore = "needs MPICH and Open MPI"]
fn the_other_mpis_launcher_stops_the_ledger() {
    let site = site().build("guest");
    let done = site.sh("mpirun.openmpi -np 2 witness ./guest end 1").ok();
    assert_eq!(done.warnings().iter().filter(|it| it.contains("MPI says")).count(), 2);
    assert_eq!(site.end(1).as_deref(), Some("stopped"));
}
