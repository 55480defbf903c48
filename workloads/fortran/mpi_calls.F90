! One call each through MPI's Fortran bindings, on the world. Each gives MPI's error code.
module mpi_calls
  use, intrinsic :: iso_c_binding
  implicit none
  private
  include "mpif.h"

contains

  integer(c_int) function send(values, length, peer, tag) bind(c, name="fortran_send")
    integer(c_int64_t), intent(in) :: values(*)
    integer(c_int), value :: length, peer, tag
    call MPI_Send(values, length, MPI_INTEGER8, peer, tag, MPI_COMM_WORLD, send)
  end function

  integer(c_int) function recv(values, length, peer, tag) bind(c, name="fortran_recv")
    integer(c_int64_t), intent(out) :: values(*)
    integer(c_int), value :: length, peer, tag
    integer :: status(MPI_STATUS_SIZE)
    call MPI_Recv(values, length, MPI_INTEGER8, peer, tag, MPI_COMM_WORLD, status, recv)
  end function

  integer(c_int) function allreduce(values, sums, length) bind(c, name="fortran_allreduce")
    integer(c_int64_t), intent(in) :: values(*)
    integer(c_int64_t), intent(out) :: sums(*)
    integer(c_int), value :: length
    call MPI_Allreduce(values, sums, length, MPI_INTEGER8, MPI_SUM, MPI_COMM_WORLD, allreduce)
  end function

  integer(c_int) function barrier() bind(c, name="fortran_barrier")
    call MPI_Barrier(MPI_COMM_WORLD, barrier)
  end function

end module
