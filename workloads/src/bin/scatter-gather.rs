//! The `scatter-gather` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::scatter_gather::main()
}
