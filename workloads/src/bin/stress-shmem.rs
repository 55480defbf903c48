//! The `stress-shmem` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::stress_shmem::main()
}
