case: 1
about: MPI from start to end through the module mpi_f08.
workload: stress
args: [fortran-mpi, --binding, mpi_f08, -n, 5]
ranks: 2
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: [mpip, database]}
  rocprofv3: {expect: marker}
  others:
provokes:
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: true}
  - eztrace/mpi-f08
  - {defect: nsys/mpi-f08, only_if: {mpi_implementation: openmpi}}
  - {defect: nsys/mpi-f08-crash, only_if: {mpi_implementation: mpich}}
  - {defect: rocprof-sys/fortran-modules, only_if: {mpi_implementation: openmpi}}
