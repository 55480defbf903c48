//! OpenSHMEM, and the shim that reaches rocSHMEM.

use std::path::PathBuf;

use crate::tools::{self, announce, answer, attempt, flags, setting, source};

const SHIM: &str = "librocshmem-shim.so";
const PROGRAMS: [&str; 3] = ["rocshmem-demo", "shmem_hello", "shmem_pingpong"];

/// It is linked, not opened at run time: uftrace sees only calls through the PLT.
pub fn link_openshmem() {
    println!("cargo::rustc-check-cfg=cfg(openshmem)");
    // Open MPI's OpenSHMEM brings its libmpi along, which must not meet another MPI's.
    let of_this_mpi = || {
        answer(setting("MPICC").unwrap_or("mpicc".into()), "--showme:version")?;
        answer("oshcc", "-show").map(|_| "oshcc".to_owned())
    };
    let Some(compiler) = setting("OSHCC").or_else(of_this_mpi) else { return };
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

/// rocSHMEM is C++, and often a static archive with device code that only hipcc can link.
pub fn compile_rocshmem_shim() {
    let named = setting("ROCSHMEM_PATH").map(PathBuf::from);
    let root = named.clone().unwrap_or_else(tools::rocm);
    if named.is_none() && !root.join("include/rocshmem/rocshmem.hpp").exists() {
        return;
    }
    let hipcc = setting("HIPCC").map_or_else(|| tools::rocm().join("bin/hipcc"), PathBuf::from);
    let mut command = tools::shared_library(&hipcc, SHIM);
    command.arg("-fgpu-rdc").arg("-I").arg(root.join("include")).arg(source("shims/rocshmem.cpp"));
    for dir in [root.join("lib"), tools::rocm().join("lib")] {
        command.arg("-L").arg(&dir).arg(format!("-Wl,-rpath,{}", dir.display()));
    }
    command.args(["-lrocshmem", "-lhsa-runtime64", "-Wl,--no-undefined"]);
    command.args(mpi_flags()).args(flags("ROCSHMEM_FLAGS"));
    match attempt(&mut command) {
        Ok(()) => announce("ROCSHMEM_SHIM", SHIM),
        // One that came with ROCm may be older than the on-stream operations.
        Err(error) if named.is_none() => println!(
            "cargo::warning=the rocSHMEM in {0} did not build; ROCSHMEM_PATH={0} shows why ({1})",
            root.display(),
            error.lines().find(|line| line.contains("error:")).unwrap_or("no diagnostic"),
        ),
        Err(error) => panic!("{error}"),
    }
}

/// Some builds of rocSHMEM include and link MPI.
fn mpi_flags() -> Vec<String> {
    let line = answer(setting("MPICC").unwrap_or("mpicc".into()), "-show").unwrap_or_default();
    let wanted = |word: &&str| ["-I", "-L", "-l", "-Wl,"].iter().any(|flag| word.starts_with(flag));
    let without_cxx_bindings = ["-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"];
    line.split_whitespace().filter(wanted).chain(without_cxx_bindings).map(String::from).collect()
}
