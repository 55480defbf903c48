//! The `stress-openmp` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::stress_openmp::main()
}
