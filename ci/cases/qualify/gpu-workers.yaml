case: 1
about: Kernels from a process and from its 3 workers.
workload: stress
args: workers
requires: gpu
timeout: 120
expect: kernel
profiler:
  # rocprof-sys takes itself out of LD_PRELOAD, and so does not follow a program into a new one.
  rocprofv3:
    requires: {gpu: amd}
    options: --hip-runtime-trace
    mode: [trace, other_formats]
  nsys: {requires: {gpu: nvidia}}
