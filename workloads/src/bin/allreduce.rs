//! The `allreduce` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::allreduce::main()
}
