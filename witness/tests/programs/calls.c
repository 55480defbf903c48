/* On two ranks, the calls that `CALLS` in bindings.rs lists. */
#include <mpi.h>

/* MPI calls this inside MPI_Comm_free, and it is still the program's. */
static int on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    int size;
    MPI_Type_size(MPI_INT, &size);
    return size == sizeof(int) ? MPI_SUCCESS : MPI_ERR_OTHER;
}

int main(int argc, char **argv)
{
    int rank, key, found, data[8] = {0}, all[8] = {0}, counts[2] = {1, 1}, starts[2] = {0, 1};
    MPI_Comm world = MPI_COMM_WORLD, other;
    MPI_Datatype triple;
    MPI_Request requests[2];
    MPI_Status status, statuses[2];

    MPI_Init(&argc, &argv);
    double start = MPI_Wtime();
    MPI_Comm_rank(world, &rank);
    MPI_Type_contiguous(3, MPI_INT, &triple);
    MPI_Type_commit(&triple);
    if (rank == 0) {
        for (int tag = 1; tag <= 5; tag++)
            MPI_Send(data, 2, triple, 1, tag, world);
    } else {
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status);
        MPI_Recv(data, 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status);
        MPI_Recv(data, 6, MPI_INT, MPI_ANY_SOURCE, 2, world, MPI_STATUS_IGNORE);
        MPI_Irecv(data, 6, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &requests[0]);
        MPI_Irecv(all, 6, MPI_INT, 0, MPI_ANY_TAG, world, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        MPI_Irecv(data, 6, MPI_INT, 0, MPI_ANY_TAG, world, &requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    MPI_Send(data, 1, MPI_INT, MPI_PROC_NULL, 0, world);
    MPI_Sendrecv(data, 1, MPI_INT, 1 - rank, 7, all, 1, MPI_INT, 1 - rank, 7, world, &status);
    MPI_Bcast(data, 3, MPI_INT, 1, world);
    MPI_Allreduce(MPI_IN_PLACE, data, 4, MPI_INT, MPI_SUM, world);
    if (rank == 0)
        MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 2, MPI_INT, 0, world);
    else
        MPI_Gather(data, 2, MPI_INT, all, 0, MPI_DATATYPE_NULL, 0, world);
    MPI_Alltoallv(data, counts, starts, MPI_INT, all, counts, starts, MPI_INT, world);
    MPI_Alltoallv(MPI_IN_PLACE, counts, starts, MPI_INT, all, counts, starts, MPI_INT, world);

    MPI_Comm_split(world, rank, 0, &other);
    MPI_Barrier(other);
    MPI_Comm_free(&other);
    MPI_Comm_dup(world, &other);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, 0);
    MPI_Comm_set_attr(other, key, 0);
    MPI_Comm_free(&other);

    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    found = MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, world) != MPI_SUCCESS;
    double lasted = MPI_Wtime() - start;
    MPI_Finalize();
    return !(found && lasted > 0 && lasted < 1000);
}
