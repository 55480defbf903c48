case: 1
about: Kernels and copies on each of two GPUs, from one process.
workload: stress
args: devices
requires: {multi_gpu: 2}
timeout: 120
expect: [kernel, copy]
profiler:
  rocprofv3:
    requires: {gpu: amd}
    options: --hip-runtime-trace
    mode: [trace, other_formats]
  rocprof-sys: {environment: [target, database], requires: {gpu: amd}, expect: kernel}
  nsys: {requires: {gpu: nvidia}}
