case: 1
about: MPI through its Fortran bindings.
workload: stress
args: fortran-mpi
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
  - {defect: rocprof-sys/fortran-mpi, only_if: {mpi_implementation: openmpi}}
