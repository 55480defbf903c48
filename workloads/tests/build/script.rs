//! The compiled build script, run as cargo runs it.

use crate::site_with;
use crate::support::{Done, Site};

/// Builds into the directory `out`. Without offloading the script takes about a second.
pub fn build(site: &Site, settings: &str) -> Done {
    let (script, target) = (env!("BUILD_SCRIPT"), env!("BUILD_TARGET"));
    site.sh(&format!(
        "mkdir -p out; site=$PWD; cd '{}'; unset OFFLOAD_CXX OFFLOAD_ARCH ROCSHMEM_PATH HIPCC; \
         env OUT_DIR=$site/out TARGET={target} HOST={target} OPT_LEVEL=0 DEBUG=false \
         OPENMP_LIBRARY=libgomp.so.1 ROCM_PATH=$site/rocm {settings} '{script}'",
        env!("CARGO_MANIFEST_DIR")
    ))
}

#[test]
fn an_absent_compiler_makes_cargo_watch_the_path() {
    let site = site_with(&[("bin/gfortran", "#!/bin/sh\nexit 1\n")]);
    let text = build(&site, "FC= PATH=$site/bin:$site/out:$PATH").ok().text;
    assert!(!text.contains("rustc-cfg=fortran\n"), "{text}");
    let watched = |dir| text.contains(&format!("rerun-if-changed={}\n", site.path(dir).display()));
    assert!(watched("bin") && !watched("out"), "{text}");
}

#[test]
fn an_mpi_from_pkg_config_is_never_mixed_with_that_of_a_wrapper() {
    let package = "Name: mpich\nDescription:\nVersion: 8\nCflags: -I${pcfiledir}/../../include\n";
    let site = site_with(&[
        ("cray/lib/pkgconfig/mpich.pc", package),
        ("cray/include/all.c", "#include <mpi.h>\n"),
        ("cray/mpicc", "#!/bin/sh\necho cc -I\"$(dirname \"$0\")/include\"\n"),
    ]);
    site.sh("mpicc -E -dD cray/include/all.c > cray/include/mpi.h").ok();
    let cray = "CRAY_MPICH_DIR=$site/cray OSHCC= MPIFC=";
    build(&site, &format!("{cray} MPICC=mpicc")).failed_saying("name different MPIs");
    build(&site, &format!("{cray} MPICC=$site/cray/mpicc")).ok();
    let text = build(&site, &format!("{cray} MPICC=")).ok().text;
    assert!(!text.contains("rustc-cfg=fortran_mpi") && !text.contains("rustc-cfg=openshmem"));
}
