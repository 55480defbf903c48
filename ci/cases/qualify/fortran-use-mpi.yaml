case: 1
about: MPI from start to end through the module mpi.
workload: stress
args: [fortran-mpi, --binding, mpi, -n, 5]
ranks: 2
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: [mpip, database]}
  rocprofv3: {expect: marker}
  others:
provokes:
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: true}
  - {defect: rocprof-sys/fortran-modules, only_if: {mpi_implementation: openmpi}}
