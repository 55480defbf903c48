case: 1
about: Four threads make 100,000 ranges each, as fast as they can, with the cores busy.
workload: stress
args: [burst, --ranges, 100000, --gap, 0]
scenario: qualify/burst
marks: [burst, serialize]
profiler:
  uftrace: {expect: mpi}
  others: {expect: marker}
xfail:
  - {profiler: rocprofv3, versions: 1.0.0, finding: missing, sometimes: true}
