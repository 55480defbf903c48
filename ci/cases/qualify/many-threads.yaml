case: 1
about: More threads than a profiler's table of them may hold.
workload: stress
args: [threads, --count, 10000]
timeout: 120
profiler:
  uftrace: {expect: mpi}
  # It sets up much for each thread, and slowness must not be taken for a hang.
  rocprof-sys: {expect: marker, environment: [ranges, database], timeout: 900}
  others: {expect: marker}
provokes: [rocprof-sys/thread-limit, {defect: rocprof-sys/perfetto-writers, sometimes: true}]
