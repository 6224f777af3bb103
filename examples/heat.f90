! Heat spreading through a square plate whose edges are held at zero: heat.c, with mpi_f08.
!
! The plate is cut into a grid of tiles, one for each rank, which swap their edges every step.
! It starts as a single sine wave, which the scheme shrinks by a known factor each step, so every
! point has an exact answer to check.
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  implicit none

  integer, parameter :: points = 256, steps = 2000
  real(real64), parameter :: diffusion = 0.2_real64 ! Stable up to 0.25.
  real(real64), parameter :: wave_number = acos(-1.0_real64) / (points + 1)

  type(MPI_Comm) :: grid
  integer :: first(2), rows, columns ! Of this rank's tile, without the halo.
  integer :: before(2), after(2)
  real(real64), allocatable, asynchronous :: planes(:, :, :)
  real(real64) :: error
  integer :: rank, ranks, step
  logical :: right

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call make_tile()

  allocate(planes(0:rows + 1, 0:columns + 1, 0:1), source=0.0_real64)
  planes(1:rows, 1:columns, 0) = initial()
  do step = 0, steps - 1
    call swap_halos(planes(:, :, mod(step, 2)))
    call diffuse(planes(:, :, mod(step, 2)), planes(:, :, mod(step + 1, 2)))
  end do

  error = largest_error(planes(1:rows, 1:columns, mod(steps, 2)))
  right = error < 1e-11_real64
  if (rank == 0) then
    print '(4(a, i0), a, es7.1, 2a)', 'heat: ', points, ' x ', points, ' points, ', steps, ' steps on ', &
      ranks, ' ranks; largest error ', error, ': ', trim(merge('correct', 'WRONG  ', right))
  end if

  deallocate(planes)
  call MPI_Comm_free(grid)
  call MPI_Finalize()
  if (.not. right) stop 1

contains

  subroutine make_tile()
    integer :: tiles(2), place(2), last(2), axis
    logical :: periodic(2)
    tiles = 0
    periodic = .false.
    call MPI_Dims_create(ranks, 2, tiles)
    call MPI_Cart_create(MPI_COMM_WORLD, 2, tiles, periodic, .false., grid)
    call MPI_Cart_get(grid, 2, tiles, periodic, place)
    first = points * place / tiles
    last = points * (place + 1) / tiles
    rows = last(1) - first(1)
    columns = last(2) - first(2)
    do axis = 1, 2
      call MPI_Cart_shift(grid, axis - 1, 1, before(axis), after(axis))
    end do
  end subroutine

  function initial()
    real(real64) :: initial(rows, columns)
    integer :: row, column
    do concurrent (row = 1:rows, column = 1:columns)
      initial(row, column) = sin(wave_number * (first(1) + row)) * sin(wave_number * (first(2) + column))
    end do
  end function

  ! A row is not contiguous, and needs no datatype: mpi_f08 takes array sections.
  subroutine swap_halos(now)
    real(real64), asynchronous :: now(0:, 0:)
    type(MPI_Request) :: requests(8)
    call MPI_Irecv(now(0, 1:columns), columns, MPI_REAL8, before(1), 0, grid, requests(1))
    call MPI_Irecv(now(rows + 1, 1:columns), columns, MPI_REAL8, after(1), 0, grid, requests(2))
    call MPI_Irecv(now(1:rows, 0), rows, MPI_REAL8, before(2), 0, grid, requests(3))
    call MPI_Irecv(now(1:rows, columns + 1), rows, MPI_REAL8, after(2), 0, grid, requests(4))
    call MPI_Isend(now(1, 1:columns), columns, MPI_REAL8, before(1), 0, grid, requests(5))
    call MPI_Isend(now(rows, 1:columns), columns, MPI_REAL8, after(1), 0, grid, requests(6))
    call MPI_Isend(now(1:rows, 1), rows, MPI_REAL8, before(2), 0, grid, requests(7))
    call MPI_Isend(now(1:rows, columns), rows, MPI_REAL8, after(2), 0, grid, requests(8))
    call MPI_Waitall(8, requests, MPI_STATUSES_IGNORE)
  end subroutine

  subroutine diffuse(now, later)
    real(real64), intent(in) :: now(0:, 0:)
    real(real64), intent(inout) :: later(0:, 0:)
    integer :: i, j
    do concurrent (j = 1:columns, i = 1:rows)
      later(i, j) = now(i, j) + diffusion * (now(i, j - 1) + now(i, j + 1) + now(i - 1, j) + now(i + 1, j) &
                                             - 4 * now(i, j))
    end do
  end subroutine

  function largest_error(tile) result(largest)
    real(real64), intent(in) :: tile(:, :)
    real(real64), parameter :: decay = (1 - 4 * diffusion * (1 - cos(wave_number)))**steps
    real(real64) :: largest
    largest = maxval(abs(tile - decay * initial()))
    call MPI_Allreduce(MPI_IN_PLACE, largest, 1, MPI_REAL8, MPI_MAX, grid)
  end function

end program
