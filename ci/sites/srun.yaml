site: 1
about: Job steps inside a Slurm allocation.

# launch keeps its cases within the allocation's cores. With --overlap no step waits for another,
# so none spends its time limit in waiting. Without --export, a job that was submitted with
# SBATCH_EXPORT would keep the case's variables from its steps.
mpi: &srun
  command: [srun, --overlap, --export=ALL, --kill-on-bad-exit, --cpu-bind=none, "--ntasks={ranks}", "--cpus-per-task={threads}"]
  rank_variable: SLURM_PROCID
  standard_variables: true
single: [srun, --overlap, --export=ALL, --cpu-bind=none, --nodes=1, --ntasks=1, "--cpus-per-task={threads}"]
oversubscribe: false
assign_gpus: false
# launch itself usually runs on a login node.
check_on_nodes: {ranks: 64, megabytes: 256}

# Set SLURM_MPI_TYPE in your shell if your Slurm has other plugins: `srun --mpi=list`.
openmpi:
  shmem: *srun
  env:
    SLURM_MPI_TYPE: pmix
mpich:
  env:
    SLURM_MPI_TYPE: pmi2
# Cray's MPI needs the plugin cray_shasta, which is the default on its machines.
cray:
  unset: SLURM_MPI_TYPE
