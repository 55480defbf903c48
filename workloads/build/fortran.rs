//! The Fortran workloads' regions.

use std::process::Command;

use crate::tools::{
    announce, answer, attempt, await_installation, flags, out_dir, run, setting, source,
};

const FLAGS: [&str; 4] = ["-O2", "-g", "-fPIC", "-fopenmp"];
const OFFLOAD_LIBRARY: &str = "libopenmp-fortran-offload-lib.so";

pub fn compile() {
    println!("cargo::rustc-check-cfg=cfg(fortran)");
    let installed = || answer("gfortran", "--version").map(|_| "gfortran".to_owned());
    if let Some(compiler) = setting("FC").or_else(installed) {
        host_region(&compiler);
        target_region(&compiler);
    } else {
        await_installation();
    }
}

fn host_region(compiler: &str) {
    let source = source("fortran/thread_numbers.f90");
    run(Command::new(compiler).args(FLAGS).args(["-c", "-o", "fortran.o"]).arg(source));
    run(Command::new("ar").args(["crs", "libwitnessed_fortran.a", "fortran.o"]));
    println!("cargo::rustc-link-search=native={}", out_dir().display());
    println!("cargo::rustc-link-lib=static=witnessed_fortran");
    println!("cargo::rustc-cfg=fortran");
}

/// gfortran offloads to whatever it has a compiler for; flang must be told.
fn target_region(compiler: &str) {
    let command = |offloading: &[String]| {
        let mut command = Command::new(compiler);
        command.args(FLAGS).args(["-shared", "-Wl,--as-needed", "-o", OFFLOAD_LIBRARY]);
        command.arg(source("fortran/transpose.f90")).args(offloading);
        command
    };
    let named = flags("FORTRAN_OFFLOAD_FLAGS");
    let native = ["--offload-arch=native".to_owned()];
    if !named.is_empty() || attempt(&mut command(&native)).is_err() {
        run(&mut command(&named));
    }
    announce("FORTRAN_OFFLOAD_LIBRARY", OFFLOAD_LIBRARY);
}

/// The wrapper is the one beside `MPICC`, so that both belong to one MPI. That may lack a module.
pub fn compile_mpi_calls(mpicc: Option<&str>) {
    const BINDINGS: [(&str, Option<&str>); 3] =
        [("mpif_h", None), ("use_mpi", Some("mpi")), ("use_mpi_f08", Some("mpi_f08"))];
    let names = BINDINGS.map(|(name, _)| format!("{name:?}")).join(", ");
    println!("cargo::rustc-check-cfg=cfg(fortran_mpi, values({names}))");
    let beside = || Some(mpicc?.replace("mpicc", "mpifort"));
    let Some(wrapper) = setting("MPIFC").or_else(beside) else { return };
    let compile = |(name, module): (&'static str, Option<&str>)| {
        let mut command = Command::new(&wrapper);
        command
            .args(["-O2", "-g", "-fPIC", "-c", "-o", &format!("{name}.o")])
            .args([format!("-DBINDING={name:?}"), format!("-DCALLS={name}_calls")])
            .args(module.map(|module| format!("-DMODULE={module}")))
            .arg(source("fortran/mpi_calls.F90"));
        attempt(&mut command).ok().map(|()| name)
    };
    let compiled: Vec<&str> = BINDINGS.into_iter().filter_map(compile).collect();
    let Some(line) = answer(&wrapper, "-show").filter(|_| !compiled.is_empty()) else {
        return await_installation();
    };
    let objects = compiled.iter().map(|name| format!("{name}.o"));
    run(Command::new("ar").args(["crs", "libmpi_calls.a"]).args(objects));
    println!("cargo::rustc-link-search=native={}", out_dir().display());
    println!("cargo::rustc-link-lib=static=mpi_calls");
    // The linker drops these from the programs that do not need them.
    for word in line.split_whitespace() {
        if let Some(dir) = word.strip_prefix("-L") {
            println!("cargo::rustc-link-search=native={dir}");
        } else if let Some(name) = word.strip_prefix("-l").filter(|name| name.starts_with("mpi")) {
            println!("cargo::rustc-link-lib=dylib={name}");
        }
    }
    for name in compiled {
        println!("cargo::rustc-cfg=fortran_mpi={name:?}");
    }
}
