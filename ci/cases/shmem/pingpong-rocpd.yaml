case: 1
about: The database has the category shmem.
depends_on: pingpong
mode: sys_run
requires: {gpu: amd, format: rocpd}
rules: pingpong.json
