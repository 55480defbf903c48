//! The `reduce` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::reduce::main()
}
