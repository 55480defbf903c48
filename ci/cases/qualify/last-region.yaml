case: 1
about: A parallel region as the program's last act.
workload: stress-openmp
args: last-region
threads: 2
timeout: 120
expect: openmp
profiler:
  rocprofv3: {expect: marker}
  uftrace:
  # These need OMPT, which GCC's runtime lacks.
  rocprof-sys: {environment: ompt, requires: {links: libomp}}
  others: {requires: {links: libomp}}
