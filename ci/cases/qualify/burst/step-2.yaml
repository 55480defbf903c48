case: 1
about: Four threads make 5,000 ranges each, 40 µs apart, with the cores busy.
workload: stress
args: [burst, --ranges, 5000, --gap, 40000]
scenario: qualify/burst
marks: [burst, serialize]
profiler:
  uftrace: {expect: mpi}
  rocprof-sys: {expect: marker, environment: [ranges, database]}
  others: {expect: marker}
provokes:
  - rocprofv3/concurrent-ranges
