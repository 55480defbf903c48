//! The `mpi-example` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::mpi_example::main()
}
