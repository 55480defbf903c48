//! The `shmem_pingpong` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::shmem_pingpong::main()
}
