case: 1
about: Non-blocking calls, matched probes, Sendrecv, duplicated and reversed communicators.
workload: stress
args: mpi
ranks: 2
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: [mpip, database]}
  rocprofv3: {expect: marker}
  others:
provokes:
  # Under MPICH the ranks start their clocks so close together that they agree in some runs.
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: {mpi_implementation: mpich}}
  - eztrace/matched-probes
  - eztrace/wait-without-message
  - eztrace/calls-without-records
  - eztrace/duplicate-is-world
  - {defect: rocprof-sys/rank-from-last-communicator, only_if: {min_ranks: 2}}
  - mpip/unwrapped-calls
