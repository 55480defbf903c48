case: 1
about: Four threads make 100,000 ranges each, as fast as they can, with the cores busy.
workload: stress
args: [burst, --ranges, 100000, --gap, 0]
scenario: qualify/burst
marks: [burst, serialize]
profiler:
  uftrace: {expect: mpi}
  rocprof-sys: {expect: marker, environment: [ranges, database]}
  rocprofv3: {expect: marker, mode: [trace, other_formats]}
  others: {expect: marker}
provokes:
  - rocprofv3/concurrent-ranges
  - rocprofv3/concurrent-duplicate
  - {defect: rocprofv3/rocpd-abort, sometimes: true}
  - {defect: rocprofv3/perfetto-buffer, sometimes: true}
  - {defect: rocprof-sys/perfetto-buffer, sometimes: true}
