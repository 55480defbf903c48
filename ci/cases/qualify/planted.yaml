case: 1
about: Samples must fall on three functions as their processor time did.
workload: stress
args: planted
timeout: 120
expect: []
samples: true
profiler:
  perf: {mode: json}
  rocprof-sys: {environment: cpu-sampling, mode: sampling}
  others:
provokes: rocprof-sys/innermost-frame
