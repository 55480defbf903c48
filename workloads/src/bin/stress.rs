//! The `stress` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::stress::main()
}
