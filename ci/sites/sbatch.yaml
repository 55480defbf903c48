site: 1
about: One Slurm job for each case, submitted from a login node.
extends: srun

# SBATCH_PARTITION, SBATCH_ACCOUNT and the like in your shell choose the rest.
batch:
  submit:
    - sbatch
    - --parsable
    - --no-requeue
    - --export=ALL
    - --job-name=tracewitness
    - --output=slurm.log
    - --ntasks={ranks}
    - --cpus-per-task={threads}
    - --gpus={gpus}
    - --time={minutes}
    - "{script}"
  status: [squeue, --noheader, "--jobs={job}", --format=%T]
  cancel: [scancel, "{job}"]

# The most that are asked for at one time. A larger case is submitted alone.
cores: 64
oversubscribe: true
