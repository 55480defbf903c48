case: 1
about: MPI and OpenMP in one process.
workload: openmp-hybrid
ranks: 2
threads: 2
marks: pre_checkin
timeout: 180
expect: [mpi, openmp]
profiler:
  uftrace:
  perf: {expect: []}
  # These need OMPT, which GCC's runtime lacks.
  rocprof-sys: {environment: [ompt, database], requires: {links: libomp}}
  others: {requires: {links: libomp}}
provokes:
  # Under MPICH the ranks start their clocks so close together that they agree in some runs.
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: {mpi_implementation: mpich}}
