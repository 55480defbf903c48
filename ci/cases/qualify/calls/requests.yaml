case: 1
about: The modes of sending, and the Wait and Test families.
workload: stress
args: [calls, requests]
ranks: 2
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: [mpip, database]}
  rocprofv3: {expect: marker}
  others:
provokes:
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: true}
  - eztrace/wait-without-message
  - eztrace/replace-without-records
  - eztrace/ignored-statuses
