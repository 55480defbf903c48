//! The `openmp-lu` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::openmp_lu::main()
}
