case: 1
about: Collection is off until the first window.
workload: stress
args: [windows, --switch, roctx, --start-paused]
timeout: 120
expect: marker
profiler: rocprofv3
options: --selected-regions
