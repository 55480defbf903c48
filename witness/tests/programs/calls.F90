! The calls of calls.c, through the binding that -DF08 or -DMODULE chooses, or else mpif.h.
#ifdef F08
#define BINDING use mpi_f08
#define HANDLE(kind) type(kind)
#elif defined MODULE
#define BINDING use mpi
#define HANDLE(kind) integer
#else
#define BINDING include 'mpif.h'
#define HANDLE(kind) integer
#endif

program calls
    BINDING
    integer :: rank, key, tag, e, failed, data(8) = 0, all(8) = 0, counts(2) = 1, starts(2) = [0, 1]
    integer(MPI_ADDRESS_KIND) :: none = 0
    double precision :: start, lasted
    HANDLE(MPI_Comm) :: world, other
    HANDLE(MPI_Datatype) :: triple
    HANDLE(MPI_Request) :: requests(2)
#ifdef F08
    type(MPI_Status) :: status, statuses(2)
    procedure(MPI_Comm_delete_attr_function) :: on_delete
#else
    integer :: status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 2)
    external :: on_delete
#endif

    call MPI_Init(e)
    world = MPI_COMM_WORLD
    start = MPI_Wtime()
    call MPI_Comm_rank(world, rank, e)
    call MPI_Type_contiguous(3, MPI_INTEGER, triple, e)
    call MPI_Type_commit(triple, e)
    if (rank == 0) then
        do tag = 1, 5
            call MPI_Send(data, 2, triple, 1, tag, world, e)
        end do
    else
        call MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, status, e)
        call MPI_Recv(data, 8, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, world, status, e)
        call MPI_Recv(data, 6, MPI_INTEGER, MPI_ANY_SOURCE, 2, world, MPI_STATUS_IGNORE, e)
        call MPI_Irecv(data, 6, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, world, requests(1), e)
        call MPI_Irecv(all, 6, MPI_INTEGER, 0, MPI_ANY_TAG, world, requests(2), e)
        call MPI_Waitall(2, requests, statuses, e)
        call MPI_Irecv(data, 6, MPI_INTEGER, 0, MPI_ANY_TAG, world, requests(1), e)
        call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
    end if
    call MPI_Send(data, 1, MPI_INTEGER, MPI_PROC_NULL, 0, world, e)
    call MPI_Sendrecv(data, 1, MPI_INTEGER, 1 - rank, 7, all, 1, MPI_INTEGER, 1 - rank, 7, world, status, e)
#ifdef F08
    call MPI_Bcast(data, 3, MPI_INTEGER, 1, world)
#else
    call MPI_Bcast(data, 3, MPI_INTEGER, 1, world, e)
#endif
    call MPI_Allreduce(MPI_IN_PLACE, data, 4, MPI_INTEGER, MPI_SUM, world, e)
    if (rank == 0) then
        call MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 2, MPI_INTEGER, 0, world, e)
    else
        call MPI_Gather(data, 2, MPI_INTEGER, all, 0, MPI_DATATYPE_NULL, 0, world, e)
    end if
    call MPI_Alltoallv(data, counts, starts, MPI_INTEGER, all, counts, starts, MPI_INTEGER, world, e)
    call MPI_Alltoallv(MPI_IN_PLACE, counts, starts, MPI_INTEGER, all, counts, starts, MPI_INTEGER, world, e)

    call MPI_Comm_split(world, rank, 0, other, e)
    call MPI_Barrier(other, e)
    call MPI_Comm_free(other, e)
    call MPI_Comm_dup(world, other, e)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, key, none, e)
    call MPI_Comm_set_attr(other, key, none, e)
    call MPI_Comm_free(other, e)

    call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN, e)
    call MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, world, failed)
    lasted = MPI_Wtime() - start
    call MPI_Finalize(e)
    if (failed == MPI_SUCCESS .or. lasted <= 0 .or. lasted > 1000) error stop
end program

subroutine on_delete(comm, key, value, state, e)
    BINDING
    HANDLE(MPI_Comm) :: comm
    integer :: key, e, size
    integer(MPI_ADDRESS_KIND) :: value, state

    call MPI_Type_size(MPI_INTEGER, size, e)
end subroutine
