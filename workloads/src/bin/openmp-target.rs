//! The `openmp-target` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::openmp_target::main()
}
