//! Chooses the host's OpenMP runtime.

use std::path::PathBuf;

use crate::tools::{find_library, setting};

/// The runtime is linked, not opened at run time: uftrace sees only calls through the PLT.
/// A process can hold only one libomp, so that of the offloading compiler is preferred.
pub fn link(of_offloading: Option<PathBuf>) {
    // LLVM's comes before GCC's, which has no OMPT.
    let llvm =
        || ["libomp.so.5", "libomp.so"].into_iter().find(|n| find_library("cc", n).is_some());
    let library = setting("OPENMP_LIBRARY")
        .map(PathBuf::from)
        .or(of_offloading)
        .unwrap_or_else(|| llvm().unwrap_or("libgomp.so.1").into());
    if let Some(dir) = library.parent().filter(|dir| dir.is_absolute()) {
        println!("cargo::rustc-link-search=native={}", dir.display());
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", dir.display());
    }
    let name = library.file_name().expect("OPENMP_LIBRARY must name a file");
    println!("cargo::rustc-link-lib=dylib:+verbatim={}", name.display());
}
