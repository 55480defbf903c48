case: 1
about: More threads than a profiler's table of them may hold.
workload: stress
args: [threads, --count, 10000]
timeout: 120
profiler:
  uftrace: {expect: mpi}
  rocprof-sys: {expect: marker, environment: [ranges, database]}
  others: {expect: marker}
