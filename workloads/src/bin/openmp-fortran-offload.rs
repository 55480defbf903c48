//! The `openmp-fortran-offload` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::openmp_fortran_offload::main()
}
