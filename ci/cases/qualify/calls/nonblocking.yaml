case: 1
about: Every non-blocking collective.
workload: stress
args: [calls, nonblocking]
ranks: 2
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: [mpip, database]}
  rocprofv3: {expect: marker}
  others:
provokes:
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: true}
  - eztrace/rare-collectives
  - eztrace/calls-without-records
  - eztrace/collectives-without-records
