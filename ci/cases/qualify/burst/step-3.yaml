case: 1
about: Four threads make 25,000 ranges each, 4 µs apart, with the cores busy.
workload: stress
args: [burst, --ranges, 25000, --gap, 4000]
scenario: qualify/burst
marks: [burst, serialize]
profiler:
  uftrace: {expect: mpi}
  rocprof-sys: {expect: marker, environment: [ranges, database]}
  others: {expect: marker}
provokes:
  - rocprofv3/concurrent-ranges
