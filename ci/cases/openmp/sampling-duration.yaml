case: 1
about: Sampling starts late and stops early, at the rates that were asked for.
workload: [openmp-cg, openmp-lu]
threads: 2
marks: sampling_duration
requires: {profiler_min_version: 1.0}
environment: duration
# rocprof-sys 1.2 prints these messages only at this level.
env: {ROCPROFSYS_VERBOSE: 2}
profiler: rocprof-sys
mode: sampling
# OMPT is off, so the ledger can only show that the result is right.
expect: []
pass:
  - Sampler for thread 0 will be triggered 1000\.0x per second of CPU-time
  - Sampler for thread 0 will be triggered 500\.0x per second of wall-time
  - Sampling will be disabled after 0\.250000 seconds
  - Sampling duration of 0\.250000 seconds (has elapsed|was interrupted by finalization)\. Shutting down sampling
  - sampling_percent\.(json|txt)
  - sampling_cpu_clock\.(json|txt)
  - sampling_wall_clock\.(json|txt)
files: ["rank.0/sampling_percent.*", "rank.0/sampling_cpu_clock.*", "rank.0/sampling_wall_clock.*"]
