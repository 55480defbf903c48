//! The `all2all` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::all2all::main()
}
