case: 1
about: Duplicated and split communicators, on a second thread.
workload: mpi-example
args: [--delay, 0]
ranks: [2, 4]
marks: [pre_checkin, qualify]
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: [mpip, database]}
  rocprofv3: {expect: marker}
  nsys: {expect: [mpi, marker]}
  others:
provokes:
  # Under MPICH the ranks start their clocks so close together that they agree in some runs.
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: {mpi_implementation: mpich}}
  - {defect: eztrace/duplicate-is-world, only_if: {min_ranks: 2}}
