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
    requires: {rocm_min_version: 6.4, links: libomp}
    mode:
      sampling:
      binary_rewrite:
        options: [-e, -v, 2, --instrument-loops]
