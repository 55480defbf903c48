! An ordinary mpi_f08 program: a value goes round the ranks, and all sum it.
program ring
    use mpi_f08
    implicit none
    integer :: rank, ranks, step, mine, theirs, total
    type(MPI_Request) :: request

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    do step = 1, 10
        mine = rank + step
        call MPI_Isend(mine, 1, MPI_INTEGER, modulo(rank + 1, ranks), step, MPI_COMM_WORLD, request)
        call MPI_Recv(theirs, 1, MPI_INTEGER, modulo(rank - 1, ranks), step, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call MPI_Allreduce(theirs, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    end do
    call MPI_Finalize()
end program
