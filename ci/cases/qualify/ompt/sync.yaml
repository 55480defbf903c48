case: 1
about: OpenMP tasks, with only OMPT's category `sync`. The ledger would ask for the others too.
workload: stress-openmp
args: [tasks, --tasks, 20, --no-ledger]
threads: 2
scenario: qualify/ompt
requires: {links: libomp}
timeout: 120
ledger: false
expect: marker
profiler: rocprofv3
options: [--ompt-trace, sync]
