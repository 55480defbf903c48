//! The `bcast` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::bcast::main()
}
