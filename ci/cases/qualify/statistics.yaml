case: 1
about: The profiler's own statistics must agree with its events.
workload: stress
args: [calls, collectives]
ranks: 2
timeout: 120
expect: marker
profiler: rocprofv3
mode: other_formats
options: --stats
files: "{workload}-trace/rank.{rank}/*_marker_api_stats.csv"
