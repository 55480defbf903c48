case: 1
about: Thousands of short-lived threads.
workload: stress
args: threads
timeout: 120
profiler:
  uftrace: {expect: mpi}
  # It sets up much for each thread, and slowness must not be taken for a hang.
  rocprof-sys: {expect: marker, environment: [ranges, database], timeout: 900}
  rocprofv3: {expect: marker, mode: [trace, other_formats]}
  others: {expect: marker}
provokes: rocprof-sys/perfetto-writers
