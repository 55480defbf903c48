site: 1
about: Open MPI's oshrun, for MPI programs too.
extends: mpirun

openmpi:
  mpi:
    command: [oshrun, -n, "{ranks}"]
    rank_variable: OMPI_COMM_WORLD_RANK
    standard_variables: true
    local: true
