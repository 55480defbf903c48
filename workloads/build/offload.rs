//! The target region of `openmp-target`, for a GPU if a compiler can, else for clang's x86-64 device.
//!
//! It must be a shared library. From a static archive clang 14's region silently runs on the
//! host, and clang 19's crashes.

use std::path::{Path, PathBuf};

use crate::tools::{self, announce, answer, attempt, find_library, flags, setting};

const LIBRARY: &str = "libopenmp-target-lib.so";
const CPU: &str = "x86-64";

/// Gives the libomp that the library was linked with.
pub fn compile() -> Option<PathBuf> {
    println!("cargo::rustc-check-cfg=cfg(offload, offload_to_cpu)");
    let (named, arch) = (setting("OFFLOAD_CXX"), setting("OFFLOAD_ARCH"));
    let demanded = named.is_some() || arch.is_some();
    // Its regions need libomp, and a process can hold only one OpenMP runtime.
    if setting("OPENMP_LIBRARY").is_some_and(|library| library.contains("libgomp")) {
        assert!(!demanded, "offloading needs libomp, but OPENMP_LIBRARY names libgomp");
        return None;
    }
    let compilers: Vec<PathBuf> = named.map_or_else(installed, |name| vec![name.into()]);
    let archs = arch.as_deref().map_or(vec!["native", CPU], |arch| vec![arch]);
    let mut errors = Vec::new();
    for arch in archs {
        for compiler in &compilers {
            let libomp = libomp(compiler);
            match build(compiler, arch, libomp.as_deref()) {
                Ok(command_line) => {
                    // A test builds the library again, with other flags.
                    println!("cargo::rustc-env=OFFLOAD_COMMAND={command_line}");
                    announce("OFFLOAD_LIBRARY", LIBRARY);
                    println!("cargo::rustc-cfg=offload");
                    if arch == CPU {
                        println!("cargo::rustc-cfg=offload_to_cpu");
                    }
                    return libomp;
                }
                Err(error) => errors.push(error),
            }
        }
    }
    assert!(!demanded, "the target region did not build:\n{}", errors.join("\n"));
    tools::await_installation();
    None
}

fn installed() -> Vec<PathBuf> {
    let versions = (14..=30).rev().map(|version| format!("clang++-{version}").into());
    let all = ["bin", "lib/llvm/bin"].map(|dir| tools::rocm().join(dir).join("amdclang++"));
    let all = all.into_iter().chain(["amdclang++", "clang++"].map(PathBuf::from));
    all.chain(versions).filter(|name| answer(name, "--version").is_some()).collect()
}

/// The one that `OPENMP_LIBRARY` names, else the one in the compiler's own tree.
fn libomp(compiler: &Path) -> Option<PathBuf> {
    let beside = || {
        // The resource directory is `lib/clang/VERSION`.
        let resources = PathBuf::from(answer(compiler, "-print-resource-dir")?);
        Some(resources.ancestors().nth(2)?.join("libomp.so")).filter(|path| path.exists())
    };
    let named = setting("OPENMP_LIBRARY").map(PathBuf::from).filter(|path| path.is_absolute());
    named.or_else(beside).or_else(|| find_library(compiler, "libomp.so"))
}

/// Gives the command line, with tabs between its words.
fn build(compiler: &Path, arch: &str, libomp: Option<&Path>) -> Result<String, String> {
    let mut command = tools::shared_library(compiler, LIBRARY);
    command.args(["-fopenmp", "-fwrapv"]).arg(tools::source("kernels/vmul_target.cpp"));
    match arch {
        CPU => command.args(["-fopenmp-targets=x86_64-pc-linux-gnu", "-DCPU_DEVICE"]),
        gpu => command.args(gpu.split(',').map(|arch| format!("--offload-arch={arch}"))),
    };
    // clang 14 ignores `--offload-arch` here with only a warning.
    command.arg("-Werror=unused-command-line-argument");
    if let Some(dir) = libomp.and_then(Path::parent) {
        command.arg("-L").arg(dir).arg(format!("-Wl,-rpath,{}", dir.display()));
    }
    attempt(command.args(flags("OFFLOAD_FLAGS")))?;
    Ok(tools::words(&command).join("\t"))
}
