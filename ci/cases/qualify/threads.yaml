case: 1
about: Thousands of short-lived threads.
workload: stress
args: threads
timeout: 120
profiler:
  uftrace: {expect: mpi}
  others: {expect: marker}
