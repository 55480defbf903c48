! The parallel region of openmp-fortran-host. It does no I/O, and so needs no Fortran library.

! Adds to each value the number of the thread that was dealt it, and reports the team's size.
! Each thread calls `clock` as its share begins, and hands that time to `witness` as it ends.
subroutine add_thread_numbers(values, length, team_size, clock, witness, session) bind(C)
    use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_ptr
    use omp_lib, only: omp_get_num_threads, omp_get_thread_num
    implicit none

    integer(c_int), value :: length
    integer(c_int), intent(inout) :: values(0:length - 1)
    integer(c_int), intent(out) :: team_size
    type(c_ptr), value :: session
    interface
        integer(c_int64_t) function clock() bind(C)
            import :: c_int64_t
        end function clock

        subroutine witness(session, began) bind(C)
            import :: c_int64_t, c_ptr
            type(c_ptr), value :: session
            integer(c_int64_t), value :: began
        end subroutine witness
    end interface

    integer(c_int64_t) :: began
    integer :: i

    !$omp parallel num_threads(2) private(began)
    began = clock()
    if (omp_get_thread_num() == 0) team_size = omp_get_num_threads()
    !$omp do schedule(static, 1)
    do i = 0, length - 1
        values(i) = values(i) + omp_get_thread_num()
    end do
    !$omp end do nowait
    call witness(session, began)
    !$omp end parallel
end subroutine add_thread_numbers
