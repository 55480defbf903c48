case: 1
about: A wait for a flag, whose least length is proved.
workload: stress-shmem
args: waits
launcher: shmem
ranks: 2
requires: {min_ranks: 2}
timeout: 120
expect: shmem
profiler: [uftrace, nsys]
