//! Starting again under a rocprofv3 that was given nothing to trace.

use std::os::unix::process::CommandExt;
use std::process::Command;

use tracewitness_session::{Environment, Profiler};

pub(super) const MARKER_TRACE: &str = "ROCPROF_MARKER_API_TRACE";

/// Whether rocprofv3 was started with no tracing option, and so will write nothing.
pub(super) fn is_needed(env: &Environment, profiler: &Profiler) -> bool {
    let collects = |name: &str| {
        name.starts_with("ROCPROF_")
            && (name.ends_with("_TRACE")
                || name.contains("COUNTER")
                || name.contains("PC_SAMPLING"))
    };
    profiler.name == "rocprofv3" && !env.names().any(|name| collects(name) && env.is_on(name))
}

/// Replaces this process by itself with marker tracing on. The tool reads its settings before
/// `main`, so setting the variable now would come too late. Returns only on failure.
pub(super) fn with_markers() -> std::io::Error {
    let mut words = std::env::args_os();
    match std::env::current_exe() {
        Ok(program) => Command::new(program)
            .arg0(words.next().unwrap_or_default())
            .args(words)
            .env(MARKER_TRACE, "1")
            .exec(),
        Err(error) => error,
    }
}

#[cfg(test)]
mod tests {
    use tracewitness_ledger::Header;

    use super::*;

    const TOOL: (&str, &str) = ("ROCP_TOOL_LIBRARIES", "/opt/rocm/lib/librocprofiler-sdk-tool.so");

    fn restarts(variables: &[(&str, &str)]) -> bool {
        let env = Environment::of(variables);
        is_needed(&env, &Profiler::detect(&env, &Header::new("w", 0, 1)).unwrap())
    }

    #[test]
    fn only_a_rocprofv3_without_any_tracing_option_needs_it() {
        assert!(restarts(&[TOOL, ("ROCPROF_KERNEL_TRACE", "0")]));
        assert!(!restarts(&[TOOL, ("ROCPROF_HIP_RUNTIME_API_TRACE", "1")]));
        assert!(!restarts(&[TOOL, ("ROCPROF_COUNTERS", "pmc: SQ_WAVES")]));
        assert!(!restarts(&[("UFTRACE_DIR", "/x")]));
    }
}
