case: 1
about: With every kind of tracing on, the ranges must be the same and the files well-formed.
workload: stress
args: [calls, collectives]
ranks: 2
timeout: 120
expect: marker
strict: true
profiler: rocprofv3
options: --sys-trace
