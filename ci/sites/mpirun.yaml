site: 1
about: The MPI's own launcher.

openmpi:
  mpi:
    command: ["{mpirun}", --oversubscribe, -n, "{ranks}"]
    rank_variable: OMPI_COMM_WORLD_RANK
    standard_variables: true
    local: true
  shmem:
    command: [oshrun, -n, "{ranks}"]
    rank_variable: OMPI_COMM_WORLD_RANK
    standard_variables: true
    local: true
  env:
    OMPI_ALLOW_RUN_AS_ROOT: 1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1
    # Ranks on other hosts get only the variables that are listed.
    OMPI_MCA_mca_base_env_list: "{names}"
    # Jobs that start together would race to create one session directory.
    OMPI_MCA_orte_top_session_dir: /tmp/ompi.{run}
    # Bound ranks would leave each team one core, and all parallel cases the same cores.
    OMPI_MCA_hwloc_base_binding_policy: none
    PRTE_MCA_hwloc_default_binding_policy: none
    # For oshrun, in versions 4 and 5.
    OMPI_MCA_rmaps_base_oversubscribe: 1
    PRTE_MCA_rmaps_default_mapping_policy: ":oversubscribe"

mpich:
  mpi:
    command: ["{mpirun}", -n, "{ranks}"]
    rank_variable: PMI_RANK
    standard_variables: true
    local: true
