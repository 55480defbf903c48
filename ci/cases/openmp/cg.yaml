case: 1
about: Conjugate gradients under OMPT.
workload: openmp-cg
threads: 2
environment: ompt
env:
  ROCPROFSYS_USE_SAMPLING: OFF
  ROCPROFSYS_COUT_OUTPUT: ON
timeout: 180
expect: openmp
profiler:
  rocprof-sys:
    requires: {profiler_min_version: 1.0, links: libomp}
    mode:
      sampling:
      binary_rewrite:
        options: [-e, -v, 2, --instrument-loops]
        environment: instrumented
        contains: {file: rank.0/wall_clock*.txt, pattern: '\|_tracewitness_workloads::[^|]*\[(loop#|\{)'}
