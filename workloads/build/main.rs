//! Compiles the code that is not Rust, and links the runtimes that tools must see called.
//!
//! Each part is optional. A compiler that was named and fails is an error; one that is merely
//! absent leaves a workload that says so and exits with 77.

mod fortran;
mod offload;
mod openmp;
mod shmem;
mod tools;

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build");
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    println!("cargo::rustc-check-cfg=cfg(no_plt)");
    if !flags.contains("relro-level=partial") {
        println!("cargo::rustc-cfg=no_plt");
        println!(
            "cargo::warning=built without `-C relro-level=partial -C link-arg=-Wl,-z,now`: \
             tools that hook the PLT will see no MPI call. Add these to RUSTFLAGS, or use `make`."
        );
    }
    fortran::compile();
    fortran::compile_mpi_calls();
    openmp::link(offload::compile());
    shmem::link_openshmem();
    shmem::compile_rocshmem_shim();
}
