//! Links OpenSHMEM.

use crate::tools::{answer, await_installation, setting, source};

const PROGRAMS: [&str; 4] = ["rocshmem-demo", "shmem_hello", "shmem_pingpong", "stress-shmem"];

/// It is linked, not opened at run time: uftrace sees only calls through the PLT.
pub fn link_openshmem(mpicc: Option<&str>) {
    println!("cargo::rustc-check-cfg=cfg(openshmem)");
    // Open MPI's OpenSHMEM brings its libmpi along, which must not meet another MPI's.
    let of_this_mpi = || {
        answer(mpicc?, "--showme:version")?;
        answer("oshcc", "-show").map(|_| "oshcc".to_owned())
    };
    let Some(compiler) = setting("OSHCC").or_else(of_this_mpi) else { return await_installation() };
    let line = answer(&compiler, "-show").unwrap_or_else(|| panic!("`{compiler} -show` failed"));
    cc::Build::new()
        .compiler(&compiler)
        .file(source("shims/openshmem.c"))
        .compile("shmem_constants");
    for word in line.split_whitespace() {
        if let Some(dir) = word.strip_prefix("-L") {
            println!("cargo::rustc-link-search=native={dir}");
        } else if let Some(library) = word.strip_prefix("-l") {
            println!("cargo::rustc-link-lib=dylib={library}");
        } else if word.starts_with("-Wl,") {
            println!("cargo::rustc-link-arg={word}");
        }
    }
    if line.contains("-loshmem") {
        accommodate_open_mpi();
    }
    println!("cargo::rustc-cfg=openshmem");
}

fn accommodate_open_mpi() {
    // Version 4's library uses libraries that only its libmpi names, which lld would refuse.
    println!("cargo::rustc-link-arg=-Wl,--allow-shlib-undefined");
    // Without a PLT, its calls stay out of uftrace's traces.
    let mut build = cc::Build::new();
    build.file(source("shims/open_mpi_maps.c")).flag("-fno-plt");
    for object in build.compile_intermediates() {
        for program in PROGRAMS {
            println!("cargo::rustc-link-arg-bin={program}={}", object.display());
        }
    }
}
