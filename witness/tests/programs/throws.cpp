// An error handler throws an exception through MPI_Send, and the program goes on.
#include <mpi.h>

static void raise(MPI_Comm *, int *code, ...)
{
    throw *code;
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    bool caught = false;

    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(raise, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Barrier(MPI_COMM_WORLD);
    try {
        MPI_Send(argv, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (int) {
        caught = true;
    }
    [] { MPI_Barrier(MPI_COMM_WORLD); }();
    MPI_Finalize();
    return !caught;
}
