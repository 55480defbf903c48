//! `launch doctor`: the programs that a run needs, and where they are.

/// Each program, and where to get it.
const PROGRAMS: [(&str, &str); 7] = [
    ("mpicc", "install Open MPI or MPICH with its headers; `make packages` does"),
    ("mpirun", "install Open MPI or MPICH; `make packages` does"),
    ("uftrace", "install the package uftrace; `make packages` does"),
    ("eztrace", "install the package eztrace; `make packages` does"),
    ("rocprofv3", "it comes with ROCm, in /opt/rocm/bin"),
    ("rocprof-sys-run", "it comes with ROCm, in /opt/rocm/bin"),
    ("nsys", "it comes with NVIDIA's Nsight Systems"),
];

pub(crate) fn report() -> String {
    let line = |(program, remedy): (&str, &str)| match which::which(program) {
        Ok(path) => format!("{program:16} {}\n", path.display()),
        Err(_) => format!("{program:16} not found: {remedy}\n"),
    };
    PROGRAMS.map(line).concat()
}
