! A Tracewitness ledger for any Fortran program. tracewitness.h describes each procedure, and is
! linked in: cc -c -x c -DTRACEWITNESS_EXPORT tracewitness.h -o tracewitness_c.o
module tracewitness
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: tw_ledger, tw_time, tw_now, tw_open, tw_event, tw_phase, tw_close

  integer, parameter :: tw_time = c_int64_t

  type tw_ledger
    type(c_ptr), private :: file = c_null_ptr
  end type

  interface
    integer(c_int64_t) function tw_now() bind(c)
      import
    end function

    type(c_ptr) function c_open(workload, rank, size) bind(c, name="tw_open")
      import
      character(kind=c_char), intent(in) :: workload(*)
      integer(c_int), value :: rank, size
    end function

    subroutine c_message(file, layer, name, t0, t1, peer, root, tag, bytes) bind(c, name="tw_message")
      import
      type(c_ptr), value :: file
      character(kind=c_char), intent(in) :: layer(*), name(*)
      integer(c_int64_t), value :: t0, t1, bytes
      integer(c_int), value :: peer, root, tag
    end subroutine

    subroutine c_phase(file, name) bind(c, name="tw_phase")
      import
      type(c_ptr), value :: file
      character(kind=c_char), intent(in) :: name(*)
    end subroutine

    integer(c_int) function c_close(file, wrong) bind(c, name="tw_close")
      import
      type(c_ptr), value :: file
      character(kind=c_char), intent(in), optional :: wrong(*)
    end function
  end interface

contains

  type(tw_ledger) function tw_open(workload, rank, size)
    character(*), intent(in) :: workload
    integer, intent(in) :: rank, size
    tw_open%file = c_open(trim(workload)//c_null_char, int(rank, c_int), int(size, c_int))
  end function

  subroutine tw_event(ledger, layer, name, t0, t1, peer, root, tag, bytes)
    type(tw_ledger), intent(in) :: ledger
    character(*), intent(in) :: layer, name
    integer(tw_time), intent(in) :: t0, t1
    integer, intent(in), optional :: peer, root, tag, bytes
    call c_message(ledger%file, trim(layer)//c_null_char, trim(name)//c_null_char, t0, t1, &
                   or_none(peer), or_none(root), or_none(tag), int(or_none(bytes), c_int64_t))
  end subroutine

  integer(c_int) function or_none(value)
    integer, intent(in), optional :: value
    or_none = -1
    if (present(value)) or_none = int(value, c_int)
  end function

  subroutine tw_phase(ledger, name)
    type(tw_ledger), intent(in) :: ledger
    character(*), intent(in) :: name
    call c_phase(ledger%file, trim(name)//c_null_char)
  end subroutine

  integer function tw_close(ledger, wrong)
    type(tw_ledger), intent(in) :: ledger
    character(*), intent(in), optional :: wrong
    if (present(wrong)) then
      tw_close = c_close(ledger%file, trim(wrong)//c_null_char)
    else
      tw_close = c_close(ledger%file)
    end if
  end function

end module
