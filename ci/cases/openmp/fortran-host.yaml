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
    requires: {profiler_min_version: 1.0, links: libomp}
    mode:
      sampling:
      binary_rewrite:
        options: [-e, -v, 2, --instrument-loops]
        environment: instrumented
        contains: {file: rank.0/wall_clock*.txt, pattern: '(>>> |\|_)tracewitness_workloads::'}
        pass: ompt?_parallel
      runtime_instrument:
        options: [-e, -v, 2, --label, return, args]
        environment: instrumented
        contains: {file: rank.0/wall_clock*.txt, pattern: '(>>> |\|_)tracewitness_workloads::'}
        pass: ompt?_parallel
      sys_run:
        pass: ompt?_parallel
  uftrace:
  others: {requires: {links: libomp}}
