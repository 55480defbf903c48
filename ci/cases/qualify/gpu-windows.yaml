case: 1
about: Kernels inside and outside windows of collection. The trace must have just those inside.
workload: stress
args: [kernels, --kernels, 50, --switch, roctx, --start-paused]
requires: gpu
timeout: 120
expect: kernel
profiler:
  rocprofv3: {requires: {gpu: amd}, options: --selected-regions}
  # It writes a file for each window, and the checker holds each file against the whole ledger.
  nsys:
    requires: {gpu: nvidia}
    expect: [kernel, marker]
    args: [kernels, --kernels, 50, --switch, range, --windows, 1]
    options: [--capture-range=nvtx, --nvtx-capture=window, --capture-range-end=stop]
    env: {NSYS_NVTX_PROFILER_REGISTER_ONLY: 0}
