case: 1
about: Collectives with MPI_IN_PLACE and MPI_DATATYPE_NULL.
workload: stress
args: [calls, in-place]
ranks: 2
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: [mpip, database]}
  rocprofv3: {expect: marker}
  others:
provokes:
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: true}
  - eztrace/in-place-alltoallv
  - rocprof-sys/in-place-null-type
  - mpip/unwrapped-calls
