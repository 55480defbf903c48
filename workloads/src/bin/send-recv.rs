//! The `send-recv` workload.

fn main() -> std::process::ExitCode {
    tracewitness_workloads::programs::send_recv::main()
}
