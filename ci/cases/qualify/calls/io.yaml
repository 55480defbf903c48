case: 1
about: MPI-IO.
workload: stress
args: [calls, io]
ranks: 2
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: [mpip, database]}
  rocprofv3: {expect: marker}
  others:
provokes:
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: true}
  - eztrace/mpi-io
  - mpip/unwrapped-calls
