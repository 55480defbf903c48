site: 1
about: HPE's PALS, inside a PBS job.

mpi:
  command: [mpiexec, --envall, --cpu-bind, none, -n, "{ranks}"]
  rank_variable: PALS_RANKID
oversubscribe: false
