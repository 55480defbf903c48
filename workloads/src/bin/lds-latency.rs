//! The `lds-latency` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::lds_latency::main()
}
