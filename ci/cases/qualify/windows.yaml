case: 1
about: Collection is paused and resumed. The trace must have just the calls inside the windows.
workload: stress
args: [windows, --switch, roctx]
timeout: 120
profiler:
  uftrace:
    expect: mpi
    args: [windows, --switch, signals]
    options: [--signal, SIGUSR1@trace_on, --signal, SIGUSR2@trace_off]
  rocprofv3:
    expect: marker
    mode: [trace, other_formats]
  nsys:
    expect: marker
    args: [windows, --switch, range]
    options: [--capture-range=nvtx, --nvtx-capture=window, --capture-range-end=repeat]
    env: {NSYS_NVTX_PROFILER_REGISTER_ONLY: 0}
