case: 1
about: A barrier every 1,000 µs.
workload: stress
args: [steady, --calls, 300, --gap, 1000000]
ranks: 1
scenario: qualify/cost
marks: [cost, serialize]
expect: mpi
profiler:
  rocprof-sys: {environment: mpip}
  rocprofv3: {expect: marker}
  perf: {expect: []}
  others:
