case: 1
about: An allreduce through RCCL or NCCL, on one GPU.
workload: stress
args: collective
requires: gpu
timeout: 120
expect: kernel
profiler:
  rocprofv3:
    requires: {gpu: amd}
    options: --hip-runtime-trace
    mode: [trace, other_formats]
  rocprof-sys: {environment: [target, database], requires: {gpu: amd}}
  nsys: {requires: {gpu: nvidia}}
