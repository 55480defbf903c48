case: 1
about: Thousands of OpenMP tasks.
workload: stress-openmp
args: tasks
threads: 2
timeout: 120
expect: openmp
profiler:
  rocprofv3: {expect: marker}
  uftrace:
  # These need OMPT, which GCC's runtime lacks.
  rocprof-sys: {environment: ompt, requires: {links: libomp}}
  others: {requires: {links: libomp}}
