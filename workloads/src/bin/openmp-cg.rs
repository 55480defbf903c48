//! The `openmp-cg` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::openmp_cg::main()
}
