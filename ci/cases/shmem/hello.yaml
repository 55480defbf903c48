case: 1
about: Each PE reads its neighbour's number.
workload: shmem_hello
launcher: shmem
ranks: 2
marks: pre_checkin
timeout: 120
pass: Hello from PE 0 of
expect: shmem
profiler: [uftrace, nsys]
