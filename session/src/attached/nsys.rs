//! What Nsight Systems was asked to trace, as version 2025.3 shows it to a program.

use tracewitness_ledger::Layer;

use crate::Environment;

/// `None` if it cannot be told for sure.
pub(super) fn layers(env: &Environment) -> Option<Vec<Layer>> {
    from_settings(env, &std::fs::read_to_string(env.get("QUADD_INJECTION_CONFIG")?).ok()?)
}

fn from_settings(env: &Environment, config: &str) -> Option<Vec<Layer>> {
    let setting =
        |name: &str| config.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    let filter = setting("NSYS_NVTX_DOMAIN_FILTER").map(|list| list.trim_matches('"'));
    let includes = setting("NSYS_NVTX_DOMAIN_FILTER_MODE_INCLUDE") == Some("true");
    // MPI and OpenSHMEM are traced through NVTX, so `-t mpi` alone turns it on too, and then
    // filters out every other domain.
    let has_nvtx = env.get("NVTX_INJECTION64_PATH").is_some();
    let records = |domain: &str| {
        has_nvtx && filter.is_none_or(|list| list.split(',').any(|name| name == domain) == includes)
    };
    let injected = |api: &str| env.contains("LD_PRELOAD", &format!("libToolsInjection{api}64"));
    let (mpi, openshmem) = (injected("OpenMPI") || injected("MPICH"), injected("OpenSHMEM"));
    // That always takes a filter. A version that keeps it elsewhere would be misread.
    if (mpi || openshmem) && filter.is_none() {
        return None;
    }
    // NVSHMEM marks its own calls, if it is told to.
    let nvshmem = env.is_on("NVSHMEM_NVTX") && records("NVSHMEM");
    let cuda = env.get("CUDA_INJECTION64_PATH").is_some();
    let asked = [
        (Layer::Mpi, mpi),
        (Layer::Openmp, env.contains("OMP_TOOL_LIBRARIES", "libToolsInjection")),
        (Layer::Shmem, openshmem || nvshmem),
        (Layer::Marker, records("default")),
        (Layer::Kernel, cuda),
        (Layer::Copy, cuda),
    ];
    Some(asked.into_iter().filter(|layer| layer.1).map(|layer| layer.0).collect())
}

#[cfg(test)]
mod tests {
    use super::Layer::*;
    use super::*;

    const NVTX: (&str, &str) = ("NVTX_INJECTION64_PATH", "libToolsInjection64.so");
    const CUDA: (&str, &str) = ("CUDA_INJECTION64_PATH", "libToolsInjection64.so");
    const OMPT: (&str, &str) = ("OMP_TOOL_LIBRARIES", "libToolsInjection64.so");
    const MPI: (&str, &str) = ("LD_PRELOAD", "libToolsInjectionOpenMPI64.so");
    const OSHMEM: (&str, &str) = ("LD_PRELOAD", "libToolsInjectionOpenSHMEM64.so");

    fn asked(variables: &[(&str, &str)], config: &str) -> Option<Vec<Layer>> {
        from_settings(&Environment::of(variables), config)
    }

    fn all_but(domains: &str) -> String {
        format!("HotKeyEnabled=true\nNSYS_NVTX_DOMAIN_FILTER=\"{domains}\"\n")
    }

    fn only(domains: &str) -> String {
        all_but(domains) + "NSYS_NVTX_DOMAIN_FILTER_MODE_INCLUDE=true\n"
    }

    #[test]
    fn each_trace_option() {
        assert_eq!(asked(&[], ""), Some(vec![]));
        assert_eq!(asked(&[NVTX], ""), Some(vec![Marker]));
        assert_eq!(asked(&[CUDA, OMPT], ""), Some(vec![Openmp, Kernel, Copy]));
        assert_eq!(asked(&[NVTX, MPI], &only("MPI")), Some(vec![Mpi]));
        assert_eq!(asked(&[NVTX, MPI], &all_but("cuBLAS,SHMEM")), Some(vec![Mpi, Marker]));
        assert_eq!(asked(&[NVTX, OSHMEM], &only("SHMEM")), Some(vec![Shmem]));
        assert_eq!(asked(&[NVTX, ("NVSHMEM_NVTX", "all")], ""), Some(vec![Shmem, Marker]));
    }

    #[test]
    fn domain_filters() {
        assert_eq!(asked(&[NVTX], &only("default,x")), Some(vec![Marker]));
        assert_eq!(asked(&[NVTX], &only("x")), Some(vec![]));
        assert_eq!(asked(&[NVTX], &all_but("UCX,default")), Some(vec![]));
    }

    #[test]
    fn nothing_is_claimed_without_the_filter() {
        assert_eq!(asked(&[NVTX, MPI], ""), None);
        assert_eq!(layers(&Environment::of(&[NVTX, CUDA])), None);
    }
}
