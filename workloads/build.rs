//! Chooses the OpenMP runtime, compiles the Fortran, and warns of link flags that hide calls.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const FORTRAN: &str = "fortran/thread_numbers.f90";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    if !flags.contains("relro-level=partial") {
        println!(
            "cargo::warning=built without `-C relro-level=partial -C link-arg=-Wl,-z,now`: \
             tools that hook the PLT will see no MPI call. Add these to RUSTFLAGS, or use `make`."
        );
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    compile_fortran(&out);
    link_openmp();
}

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The runtime is linked, not opened at run time: uftrace sees only calls through the PLT.
fn link_openmp() {
    let chosen = setting("OPENMP_LIBRARY").or_else(|| {
        // LLVM's comes first, because GCC's has no OMPT.
        ["libomp.so.5", "libomp.so"].into_iter().find(|name| is_linkable(name)).map(String::from)
    });
    let library = PathBuf::from(chosen.unwrap_or("libgomp.so.1".into()));
    if let Some(dir) = library.parent().filter(|dir| dir.is_absolute()) {
        println!("cargo::rustc-link-search=native={}", dir.display());
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", dir.display());
    }
    let name = library.file_name().expect("OPENMP_LIBRARY must name a file");
    println!("cargo::rustc-link-lib=dylib:+verbatim={}", name.display());
}

fn is_linkable(library: &str) -> bool {
    // The compiler answers with the bare name if it finds no such file.
    let answer = Command::new("cc").arg(format!("-print-file-name={library}")).output();
    answer.is_ok_and(|answer| answer.stdout.starts_with(b"/"))
}

/// Without a compiler, `openmp-fortran-host` is built to say so and exit with 77.
fn compile_fortran(out: &Path) {
    println!("cargo::rerun-if-changed={FORTRAN}");
    println!("cargo::rustc-check-cfg=cfg(fortran)");
    let named = setting("FC");
    let compiler = named.as_deref().unwrap_or("gfortran");
    if named.is_none() && Command::new(compiler).arg("--version").output().is_err() {
        return;
    }
    let source = std::path::absolute(FORTRAN).expect("the package has a directory");
    let flags = ["-O2", "-g", "-fPIC", "-fopenmp", "-c", "-o", "fortran.o"];
    run(Command::new(compiler).args(flags).arg(source).current_dir(out));
    run(Command::new("ar").args(["crs", "libwitnessed_fortran.a", "fortran.o"]).current_dir(out));
    println!("cargo::rustc-link-search=native={}", out.display());
    println!("cargo::rustc-link-lib=static=witnessed_fortran");
    println!("cargo::rustc-cfg=fortran");
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} ended with {status}");
}
