/* Prints each level that MPI_Pcontrol is given, and a `b` for each barrier. */
#include <mpi.h>
#include <stdio.h>

int MPI_Pcontrol(const int level, ...) { return printf("%d", level) < 0; }
int MPI_Barrier(MPI_Comm c) { return printf("b") < 0 || PMPI_Barrier(c); }
