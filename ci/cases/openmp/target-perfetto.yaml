case: 1
about: Four dispatches of vmul for each type.
depends_on: target
mode: sampling
checks:
  - file: rank.0/perfetto-trace*.p*
    checker: [perfetto, -i, "{file}", -m, rocm_kernel_dispatch, -c, 4, 4, 4,
              -s, Z4vmulIiEvPT_S1_S1_i_l51, Z4vmulIfEvPT_S1_S1_i_l51, Z4vmulIdEvPT_S1_S1_i_l51]
