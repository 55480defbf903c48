case: 1
about: Groups, communicators, topologies and collectives among neighbours.
workload: stress
args: [calls, topologies]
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
  - eztrace/duplicate-is-world
  - nsys/neighbour-collectives
  - mpip/unwrapped-calls
