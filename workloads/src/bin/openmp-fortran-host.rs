//! The `openmp-fortran-host` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::openmp_fortran_host::main()
}
