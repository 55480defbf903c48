case: 1
about: Kernels inside and outside windows of collection. The trace must have just those inside.
workload: stress
args: [kernels, --kernels, 50, --switch, roctx, --start-paused]
requires: gpu
timeout: 120
expect: kernel
profiler:
  rocprofv3: {requires: {gpu: amd}, options: --selected-regions}
  nsys:
    requires: {gpu: nvidia}
    expect: [kernel, marker]
    args: [kernels, --kernels, 50, --switch, range]
    options: [--capture-range=nvtx, --nvtx-capture=window, --capture-range-end=repeat]
    env: {NSYS_NVTX_PROFILER_REGISTER_ONLY: 0}
