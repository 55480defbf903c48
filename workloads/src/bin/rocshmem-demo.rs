//! The `rocshmem-demo` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::rocshmem_demo::main()
}
