! The target region of openmp-fortran-offload. It does no I/O, and so needs no Fortran library.

integer(c_int) function offload_devices() bind(C)
    use, intrinsic :: iso_c_binding, only: c_int
    use omp_lib, only: omp_get_num_devices
    implicit none

    offload_devices = omp_get_num_devices()
end function offload_devices

! Transposes a matrix in one kernel. The kernel itself sets `on_device`, to 1 or 0.
subroutine offload_transpose(device, matrix, transposed, rows, columns, on_device) bind(C)
    use, intrinsic :: iso_c_binding, only: c_int
    use omp_lib, only: omp_is_initial_device, omp_set_default_device
    implicit none

    integer(c_int), value :: device, rows, columns
    integer(c_int), intent(in) :: matrix(rows, columns)
    integer(c_int), intent(out) :: transposed(columns, rows), on_device
    integer :: i, j

    call omp_set_default_device(device)
    !$omp target teams distribute parallel do collapse(2) map(to: matrix) map(from: transposed, on_device)
    do j = 1, columns
        do i = 1, rows
            transposed(j, i) = matrix(i, j)
            if (i == 1 .and. j == 1) on_device = merge(0, 1, omp_is_initial_device())
        end do
    end do
end subroutine offload_transpose
