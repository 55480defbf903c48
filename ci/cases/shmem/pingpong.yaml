case: 1
about: Two PEs put a counter back and forth.
workload: shmem_pingpong
launcher: shmem
ranks: 2
requires: {min_ranks: 2, max_ranks: 2}
environment: [base, rocpd]
env:
  ROCPROFSYS_USE_SHMEM: ON
  OMPI_MCA_memheap_base_max_segments: 64
expect: shmem
profiler:
  rocprof-sys:
    requires: {oshrun_min_version: 5.0}
    mode: [sampling, sys_run]
  uftrace:
  nsys: {args: [--shmem-init]}
