case: 1
about: A barrier every 1 µs.
workload: stress
args: [steady, --calls, 200000, --gap, 1000]
ranks: 1
scenario: qualify/cost
marks: [cost, serialize]
expect: mpi
profiler:
  rocprof-sys: {environment: mpip}
  rocprofv3: {expect: marker}
  perf: {expect: []}
  others:
