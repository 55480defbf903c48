case: 1
about: A parallel loop that a Fortran compiler built.
workload: openmp-fortran-host
threads: 2
marks: [fortran, pre_checkin]
environment: ompt
env: {ROCPROFSYS_COUT_OUTPUT: ON}
expect: openmp
profiler:
  rocprof-sys:
    requires: {rocm_min_version: 6.4, links: libomp}
    mode:
      sampling:
      binary_rewrite:
        options: [-e, -v, 2, --instrument-loops]
        pass: omp_parallel
      runtime_instrument:
        options: [-e, -v, 2, --label, return, args]
        pass: omp_parallel
      sys_run:
        pass: omp_parallel
  uftrace:
  others: {requires: {links: libomp}}
