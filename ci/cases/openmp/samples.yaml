case: 1
about: perf takes samples of each solver, and leaves its result right.
workload: [openmp-cg, openmp-lu]
args: [--class, S, --min-time, 0.3]
threads: 2
marks: [pre_checkin, smoke]
timeout: 120
profiler: perf
mode: sampling
