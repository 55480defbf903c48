case: 1
about: With every kind of tracing on, the runtime's calls and their string arguments are recorded too.
workload: stress
args: [kernels, --kernels, 50]
requires: {gpu: amd}
timeout: 120
expect: kernel
profiler: rocprofv3
options: --sys-trace
