case: 1
about: Thousands of short-lived threads.
workload: stress
args: threads
timeout: 120
profiler:
  uftrace: {expect: mpi}
  rocprof-sys: {expect: marker, environment: [ranges, database]}
  rocprofv3: {expect: marker, mode: [trace, other_formats]}
  others: {expect: marker}
provokes: rocprof-sys/perfetto-writers
