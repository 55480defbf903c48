//! The shim that reaches rocSHMEM, which is C++ with device code that only hipcc can link.

use std::path::PathBuf;
use std::process::Command;

use crate::tools::{self, announce, attempt, flags, out_dir, setting, source};

const SHIM: &str = "librocshmem-shim.so";

pub fn compile_shim(mpicc: Option<&str>) {
    let (named, rocm) = (setting("ROCSHMEM_PATH").map(PathBuf::from), tools::rocm());
    let root = named.clone().unwrap_or_else(|| rocm.clone());
    // rocSHMEM is a package of its own, which may be installed later.
    tools::watch(root.join("lib/cmake"));
    if named.is_none() && !root.join("include/rocshmem/rocshmem.hpp").exists() {
        return;
    }
    let hipcc = setting("HIPCC").map_or_else(|| rocm.join("bin/hipcc"), PathBuf::from);
    let archs = setting("OFFLOAD_ARCH").unwrap_or_default();
    let archs: Vec<&str> = archs.split(',').filter(|arch| arch.starts_with("gfx")).collect();
    let extra = flags("ROCSHMEM_FLAGS").join(" ");

    // CMake's cache would keep the compiler and the packages that an earlier build found.
    let build = out_dir().join("rocshmem");
    if build.exists() {
        std::fs::remove_dir_all(&build).expect("the build may write its own directory");
    }
    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(source("shims/rocshmem")).arg("-B").arg(&build).args([
        format!("-DROCSHMEM_PATH={}", root.display()),
        format!("-DCMAKE_PREFIX_PATH={0};{0}/lib/rocm_sysdeps", rocm.display()),
        format!("-DCMAKE_CXX_COMPILER={}", hipcc.display()),
        format!("-DCMAKE_CXX_FLAGS=-O2 {} {extra}", flags("CXXFLAGS").join(" ")),
        format!("-DCMAKE_CXX_STANDARD_LIBRARIES={}", libraries(&extra)),
        format!("-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={}", out_dir().display()),
    ]);
    configure.args((!archs.is_empty()).then(|| format!("-DGPU_TARGETS={}", archs.join(";"))));
    configure.args(mpicc.map(|mpicc| format!("-DMPI_CXX_COMPILER={mpicc}")));
    let compile = |()| attempt(Command::new("cmake").arg("--build").arg(&build));
    match attempt(&mut configure).and_then(compile) {
        Ok(()) => announce("ROCSHMEM_SHIM", SHIM),
        // One that came with ROCm may be older than the on-stream operations.
        Err(error) if named.is_none() => {
            tools::await_installation();
            let telling = |line: &&str| line.contains("error:") || line.starts_with("cannot run");
            println!(
                "cargo::warning=the rocSHMEM in {0} did not build; ROCSHMEM_PATH={0} shows why ({1})",
                root.display(),
                error.lines().find(telling).unwrap_or("CMake failed"),
            );
        }
        Err(error) => panic!("{error}"),
    }
}

/// A linker takes libraries only after the archive that needs them.
fn libraries(flags: &str) -> String {
    flags.split(' ').filter(|flag| flag.starts_with("-l")).collect::<Vec<_>>().join(" ")
}
