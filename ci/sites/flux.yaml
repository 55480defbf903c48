site: 1
about: Jobs inside a Flux instance.

mpi:
  command: [flux, run, "--ntasks={ranks}", "--cores-per-task={threads}"]
  rank_variable: FLUX_TASK_RANK
single: [flux, run, --ntasks=1, "--cores-per-task={threads}"]
oversubscribe: false
