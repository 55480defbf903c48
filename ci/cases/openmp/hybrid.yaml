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
  rocprof-sys: {environment: ompt, requires: {links: libomp}}
  others: {requires: {links: libomp}}
xfail:
  # Under MPICH the ranks start their clocks so close together that they agree in some runs.
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: clock-skew, min_ranks: 2,
     sometimes: {mpi_implementation: mpich}}
