/* A profiler to preload. It counts calls, and makes some of its own by their public names. */
#include <mpi.h>
#include <stdio.h>

static int barriers, queries;

int MPI_Barrier(MPI_Comm comm)
{
    barriers += MPI_Wtime() >= 0;
    return PMPI_Barrier(comm);
}

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    queries++;
    return PMPI_Comm_size(comm, size);
}

__attribute__((constructor)) static void start(void)
{
    puts("the tool starts");
    fflush(stdout);
}

__attribute__((destructor)) static void end(void)
{
    int flag;
    MPI_Initialized(&flag);
    printf("%d barriers, %d queries\n", barriers, queries);
}
