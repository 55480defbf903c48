case: 1
about: MPI through its Fortran bindings.
workload: stress
args: fortran-mpi
ranks: 2
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: mpip}
  rocprofv3: {expect: marker}
  others:
xfail:
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: clock-skew, min_ranks: 2,
     sometimes: {mpi_implementation: mpich}}
