/* Makes argv[1] calls that have arguments to record, and that cost MPI next to nothing. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long calls = atol(argv[1]);
    double value = 0;

    MPI_Init(&argc, &argv);
    for (long call = 0; call < calls; call++)
        MPI_Bcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
