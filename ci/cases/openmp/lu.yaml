case: 1
about: Pipelined SSOR sweeps under OMPT, with sampling.
workload: openmp-lu
threads: 2
environment: ompt
env:
  ROCPROFSYS_USE_SAMPLING: ON
  ROCPROFSYS_SAMPLING_FREQ: 50
  ROCPROFSYS_COUT_OUTPUT: ON
timeout: 180
expect: openmp
profiler:
  rocprof-sys:
    requires: {rocm_min_version: 6.4, links: libomp}
    mode:
      sampling:
      binary_rewrite:
        options: [-e, -v, 2, --instrument-loops]
        pass: \|_omp_
        fail: 0 instrumented loops in procedure
