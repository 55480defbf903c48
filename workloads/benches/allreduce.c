/* The plain loop that the allreduce workload is timed against. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    float mine[2] = {1, 2}, sum[2];
    MPI_Init(&argc, &argv);
    for (long left = atol(argv[1]); left > 0; left--) {
        MPI_Allreduce(mine, sum, 2, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
