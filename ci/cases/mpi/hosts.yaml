case: 1
about: Ranks whose hosts have different names and boot times give no false finding.
workload:
  allreduce:
    # EZTrace puts both clocks into one archive. Its own skew would show in messages.
    profiler: {uftrace: {strict: true}, eztrace: {}}
  send-recv:
    profiler: {uftrace: {strict: true}}
args: [--iterations, 20]
ranks: 2
marks: pre_checkin
# Each rank gets a host name of its own, and clocks that are 1,000 s ahead of the rank before.
prefix: [unshare, --fork, --uts, --time, "--boottime={rank}000", "--monotonic={rank}000",
         sh, -c, 'hostname node{rank} && exec "$@"', sh]
requires:
  succeeds: [unshare, --fork, --uts, --time, --boottime=1, hostname, node0]
timeout: 120
expect: mpi
