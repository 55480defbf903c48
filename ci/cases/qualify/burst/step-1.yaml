case: 1
about: Four threads make 500 ranges each, 400 µs apart, with the cores busy.
workload: stress
args: [burst, --ranges, 500, --gap, 400000]
scenario: qualify/burst
marks: [burst, serialize]
profiler:
  uftrace: {expect: mpi}
  others: {expect: marker}
xfail:
  - {profiler: rocprofv3, versions: 1.0.0, finding: missing, sometimes: true}
