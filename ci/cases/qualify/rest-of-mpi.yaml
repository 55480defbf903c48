case: 1
about: Non-blocking calls, matched probes, Sendrecv, duplicated and reversed communicators.
workload: stress
args: mpi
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
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: missing, name: MPI_Mprobe}
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: missing, name: MPI_Mrecv}
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: wrong-argument, name: MPI_Irecv, says: "*no arguments*"}
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: wrong-argument, name: MPI_Sendrecv, says: "*no arguments*"}
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: wrong-argument, name: MPI_Iallreduce, says: "*no arguments*"}
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: wrong-argument, says: "*communicator is the world*"}
