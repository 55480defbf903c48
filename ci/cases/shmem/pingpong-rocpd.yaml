case: 1
about: The database has the category shmem.
depends_on: pingpong
mode: sys_run
requires: {gpu: amd, rocm_min_version: 7.0}
rules: pingpong.json
