//! The `allgather` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::allgather::main()
}
