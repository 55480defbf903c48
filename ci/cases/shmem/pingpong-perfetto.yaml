case: 1
about: The first slices are the program and start_pes.
depends_on: pingpong
mode: sys_run
checks:
  - file: rank.{rank}/perfetto-trace*.p*
    checker: [perfetto, -i, "{file}", -l, shmem_pingpong, start_pes, -c, 1, 1, -d, 0, 1]
