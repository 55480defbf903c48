//! The `openmp-hybrid` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::openmp_hybrid::main()
}
