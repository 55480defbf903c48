//! Keeps the C and Fortran parts on the MPI that the Rust code links.
//!
//! The `mpi-sys` crate takes `MPI_PKG_CONFIG` first, then `CRAY_MPICH_DIR`, and only then `MPICC`.

use std::path::PathBuf;

use crate::tools::{answer, setting, source};

/// The compiler wrapper of that MPI, if there is one.
pub fn wrapper() -> Option<String> {
    let named = setting("MPICC");
    let wrapper = named.clone().unwrap_or("mpicc".into());
    let chosen_by = ["MPI_PKG_CONFIG", "CRAY_MPICH_DIR"].map(|name| setting(name).map(|_| name));
    let line = answer(&wrapper, "-show")?;
    let Some(variable) = chosen_by.into_iter().flatten().next() else { return Some(wrapper) };

    let linked = build_probe_mpi::probe().ok()?;
    let values = |flag: &str| -> Vec<String> {
        line.split_whitespace().filter_map(|word| Some(word.strip_prefix(flag)?.into())).collect()
    };
    let dirs: Vec<PathBuf> = values("-I").into_iter().map(PathBuf::from).collect();
    if linked.mpicc.is_some() || header(&dirs) == header(&linked.include_paths) {
        return Some(wrapper);
    }
    assert!(
        named.is_none(),
        "MPICC={wrapper} and {variable} name different MPIs, and one program cannot use both: \
         unset one of them"
    );
    None
}

/// With the header that `mpi-sys` has read.
pub fn compile_constants() {
    let linked = build_probe_mpi::probe().expect("mpi-sys has found an MPI in the same way");
    let mut build = cc::Build::new();
    build.includes(linked.include_paths).file(source("shims/mpi_constants.c"));
    build.compile("mpi_constants");
}

/// Installations differ in their `mpi.h`, also where their libraries share a directory.
fn header(include_dirs: &[PathBuf]) -> Option<PathBuf> {
    include_dirs.iter().find_map(|dir| dir.join("mpi.h").canonicalize().ok())
}
