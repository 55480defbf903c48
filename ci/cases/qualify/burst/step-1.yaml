case: 1
about: Four threads make 500 ranges each, 400 µs apart, with the cores busy.
workload: stress
args: [burst, --ranges, 500, --gap, 400000]
scenario: qualify/burst
marks: [burst, serialize]
profiler:
  uftrace: {expect: mpi}
  rocprof-sys: {expect: marker, environment: [ranges, database]}
  rocprofv3: {expect: marker, mode: [trace, other_formats]}
  others: {expect: marker}
provokes:
  - rocprofv3/concurrent-ranges
