//! Compiles the code that is not Rust, and links the runtimes that tools must see called.
//!
//! Each part is optional. A compiler that was named and fails is an error; one that is merely
//! absent leaves a workload that says so and exits with 77.

mod fortran;
mod mpi;
mod offload;
mod openmp;
#[path = "../src/rocm.rs"]
mod rocm;
mod rocshmem;
mod shmem;
mod tools;

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build");
    // The loader's cache changes whenever a runtime is installed.
    tools::watch("/etc/ld.so.cache");
    // The tests run this script again, with other settings.
    let script = env::current_exe().expect("the script has a path");
    println!("cargo::rustc-env=BUILD_SCRIPT={}", script.display());
    println!("cargo::rustc-env=BUILD_TARGET={}", env::var("TARGET").unwrap_or_default());
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    println!("cargo::rustc-check-cfg=cfg(no_plt)");
    if !flags.contains("relro-level=partial") {
        println!("cargo::rustc-cfg=no_plt");
        println!(
            "cargo::warning=built without `-C relro-level=partial -C link-arg=-Wl,-z,now`: \
             tools that hook the PLT will see no MPI call. Add these to RUSTFLAGS, or use `make`."
        );
    }
    let mpicc = mpi::wrapper();
    mpi::compile_constants();
    fortran::compile();
    fortran::compile_mpi_calls(mpicc.as_deref());
    openmp::link(offload::compile());
    shmem::link_openshmem(mpicc.as_deref());
    rocshmem::compile_shim(mpicc.as_deref());
}
