//! Warns when the link flags that keep MPI calls visible have been overridden.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let flags = std::env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    if !flags.contains("relro-level=partial") {
        println!(
            "cargo::warning=built without `-C relro-level=partial -C link-arg=-Wl,-z,now`: \
             tools that hook the PLT will see no MPI call. Add these to RUSTFLAGS, or use `make`."
        );
    }
}
