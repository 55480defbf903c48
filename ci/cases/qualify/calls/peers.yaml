case: 1
about: Wildcard and null peers.
workload: stress
args: [calls, peers]
ranks: 2
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: [mpip, database]}
  rocprofv3: {expect: marker}
  others:
provokes:
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: true}
  - eztrace/matched-probes
  - eztrace/calls-without-records
  - eztrace/wait-without-message
  - mpip/unwrapped-calls
