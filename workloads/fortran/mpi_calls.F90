! One call each through one of MPI's Fortran bindings, on the world. Each gives MPI's error code.
! It is compiled once for each binding: BINDING is its name, and MODULE its module, if it is one.
module CALLS
  use, intrinsic :: iso_c_binding
#ifdef MODULE
  use MODULE
#endif
  implicit none
  private
#ifndef MODULE
  include "mpif.h"
#endif

contains

  integer(c_int) function init() bind(c, name=BINDING // "_init")
    call MPI_Init(init)
  end function

  integer(c_int) function finalize() bind(c, name=BINDING // "_finalize")
    call MPI_Finalize(finalize)
  end function

  integer(c_int) function comm_rank(answer) bind(c, name=BINDING // "_comm_rank")
    integer(c_int), intent(out) :: answer
    call MPI_Comm_rank(MPI_COMM_WORLD, answer, comm_rank)
  end function

  integer(c_int) function comm_size(answer) bind(c, name=BINDING // "_comm_size")
    integer(c_int), intent(out) :: answer
    call MPI_Comm_size(MPI_COMM_WORLD, answer, comm_size)
  end function

  integer(c_int) function send(values, length, peer, tag) bind(c, name=BINDING // "_send")
    integer(c_int), value :: length, peer, tag
    integer(c_int64_t), intent(in) :: values(length)
    call MPI_Send(values, length, MPI_INTEGER8, peer, tag, MPI_COMM_WORLD, send)
  end function

  integer(c_int) function recv(values, length, peer, tag) bind(c, name=BINDING // "_recv")
    integer(c_int), value :: length, peer, tag
    integer(c_int64_t), intent(out) :: values(length)
    call MPI_Recv(values, length, MPI_INTEGER8, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE, recv)
  end function

  integer(c_int) function allreduce(values, sums, length) bind(c, name=BINDING // "_allreduce")
    integer(c_int), value :: length
    integer(c_int64_t), intent(in) :: values(length)
    integer(c_int64_t), intent(out) :: sums(length)
    call MPI_Allreduce(values, sums, length, MPI_INTEGER8, MPI_SUM, MPI_COMM_WORLD, allreduce)
  end function

  integer(c_int) function barrier() bind(c, name=BINDING // "_barrier")
    call MPI_Barrier(MPI_COMM_WORLD, barrier)
  end function

end module
