/* Goes wrong on purpose, through MPI's profiling interface, in the call that $MEDDLE names. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int is(const char *name) {
    const char *chosen = getenv("MEDDLE");
    return chosen && !strcmp(chosen, name);
}

/* Flips the lowest bit of a result. */
static int spoil(const char *name, void *result, int code) {
    if (is(name)) *(unsigned char *)result ^= 1;
    return code;
}

#define WRAP(name, result, parameters, arguments) \
    int MPI_##name parameters { return spoil(#name, result, PMPI_##name arguments); }
#define PAIR const void *s, int sn, MPI_Datatype st, void *r, int rn, MPI_Datatype rt

WRAP(Recv, r, (void *r, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Status *status),
     (r, n, t, from, tag, c, status))
WRAP(Bcast, r, (void *r, int n, MPI_Datatype t, int root, MPI_Comm c), (r, n, t, root, c))
WRAP(Allreduce, r, (const void *s, void *r, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c), (s, r, n, t, op, c))
WRAP(Reduce, r, (const void *s, void *r, int n, MPI_Datatype t, MPI_Op op, int root, MPI_Comm c),
     (s, r, n, t, op, root, c))
WRAP(Scatter, r, (PAIR, int root, MPI_Comm c), (s, sn, st, r, rn, rt, root, c))
WRAP(Gather, r, (PAIR, int root, MPI_Comm c), (s, sn, st, r, rn, rt, root, c))
WRAP(Allgather, r, (PAIR, MPI_Comm c), (s, sn, st, r, rn, rt, c))
WRAP(Alltoall, r, (PAIR, MPI_Comm c), (s, sn, st, r, rn, rt, c))
WRAP(Alltoallv, r,
     (const void *s, const int sn[], const int sd[], MPI_Datatype st, void *r, const int rn[], const int rd[],
      MPI_Datatype rt, MPI_Comm c),
     (s, sn, sd, st, r, rn, rd, rt, c))

/* Without eager buffering a send waits for its receive. */
int MPI_Send(const void *s, int n, MPI_Datatype t, int to, int tag, MPI_Comm c) {
    return (is("Send") ? PMPI_Ssend : PMPI_Send)(s, n, t, to, tag, c);
}

int MPI_Barrier(MPI_Comm c) { return is("Barrier") ? MPI_ERR_OTHER : PMPI_Barrier(c); }
