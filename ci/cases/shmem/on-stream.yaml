case: 1
about: The nine on-stream operations of the rocSHMEM demo, on other SHMEM libraries.
workload: rocshmem-demo
timeout: 120
pass: Success
expect: shmem
backend:
  openshmem:
    launcher: shmem
    ranks: [2, 4]
    marks: pre_checkin
    profiler: [uftrace, nsys]
  nvshmem:
    ranks: 1
    requires: {gpu: nvidia}
    env: {NVSHMEM_REMOTE_TRANSPORT: none, NVSHMEM_NVTX: all}
    profiler:
      nsys:
        # NVSHMEM reports its calls as NVTX ranges.
        expect: [shmem, marker]
