case: 1
about: Quotes, commas, semicolons, newlines, other scripts, a very long name and many distinct ones.
workload: stress
args: names
timeout: 120
expect: marker
profiler: others
