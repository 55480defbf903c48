//! The `shmem_hello` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::shmem_hello::main()
}
