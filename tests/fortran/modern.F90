! The mpi_f08 module. -DMPI4 adds array sections and large counts, which Open MPI 4 lacks.
module modern_binding
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use checks
  implicit none
  type(MPI_Comm) :: seen_comm
  integer :: seen_code
contains
  subroutine handles()
    type(MPI_Comm) :: copy
    class(*), allocatable :: anything
    logical :: recognised
    call c_duplicate(MPI_COMM_WORLD%MPI_VAL, copy%MPI_VAL)
    call check(copy /= MPI_COMM_WORLD .and. .not. copy == MPI_COMM_NULL, 'handles compare')
    allocate (anything, source=copy)
    call MPI_Comm_free(copy)
    select type (anything)
    type is (integer)
      recognised = .false.
    class default
      recognised = storage_size(anything) == 32
    end select
    call check(recognised .and. copy == MPI_COMM_NULL, 'a handle in a polymorphic variable')
  end subroutine

  subroutine statuses()
    type(MPI_Status) :: status
    type(MPI_Request) :: requests(2)
    character(len=5), asynchronous :: word
    integer :: count, total
    call MPI_Irecv(word, 5, MPI_CHARACTER, left, 3, MPI_COMM_WORLD, requests(1))
    call MPI_Isend('hello', 5, MPI_CHARACTER, right, 3, MPI_COMM_WORLD, requests(2))
    call MPI_Wait(requests(1), status)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call MPI_F_sync_reg(word)
    call MPI_Get_count(status, MPI_CHARACTER, count)
    call check(word == 'hello' .and. count == 5 .and. status%MPI_SOURCE == left, 'a status')
    total = 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call check(total == ranks, 'MPI_IN_PLACE')
#ifdef MPI4
    block
      integer :: words(MPI_STATUS_SIZE)
      call MPI_Status_f082f(status, words)
      call check(words(MPI_TAG) == 3, 'a status as integers')
      words(MPI_TAG) = 4
      call MPI_Status_f2f08(words, status)
      call check(status%MPI_TAG == 4, 'a status from integers')
    end block
#endif
  end subroutine

  subroutine memory()
    type(c_ptr) :: address, detached
    real(8), pointer :: room(:)
    complex(8) :: numbers(2, 2)
    integer :: bytes, code
    call MPI_Alloc_mem(800_MPI_ADDRESS_KIND, MPI_INFO_NULL, address)
    call c_f_pointer(address, room, [100])
    call MPI_Buffer_attach(room, 800)
    call MPI_Buffer_detach(detached, bytes)
    call check(c_associated(address, detached) .and. bytes == 800, 'a detached buffer')
    call MPI_Free_mem(room)
    call MPI_Sizeof(numbers, bytes, code)
    call check(bytes == 16 .and. code == MPI_SUCCESS, 'MPI_Sizeof of an array')
    call MPI_Sizeof(1_2, bytes, code)
    call check(bytes == 2, 'MPI_Sizeof of a scalar')
  end subroutine

  subroutine multiply(invec, inoutvec, length, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)
    call c_f_pointer(invec, in, [length])
    call c_f_pointer(inoutvec, inout, [length])
    if (datatype == MPI_INTEGER) inout = in * inout
  end subroutine

  subroutine note_error(comm, code)
    type(MPI_Comm) :: comm
    integer :: code
    seen_comm = comm
    seen_code = code
  end subroutine

  subroutine callbacks()
    type(MPI_Op) :: op
    type(MPI_Errhandler) :: handler
    type(MPI_Datatype) :: first, second
    integer :: power, key
    integer(MPI_ADDRESS_KIND) :: value
    logical :: found
    call MPI_Op_create(multiply, .true., op)
    call MPI_Allreduce(2, power, 1, MPI_INTEGER, op, MPI_COMM_WORLD)
    call check(power == 2**ranks, 'an operation')
    call MPI_Op_free(op)
    call MPI_Comm_create_errhandler(note_error, handler)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler)
    call MPI_Send(power, 1, MPI_INTEGER, ranks, 0, MPI_COMM_WORLD)
    call check(seen_comm == MPI_COMM_WORLD .and. seen_code == MPI_ERR_RANK, 'an error without ierror')
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL)
    call MPI_Errhandler_free(handler)
    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND)
    call MPI_Type_contiguous(2, MPI_REAL, first)
    call MPI_Type_set_attr(first, key, -9_MPI_ADDRESS_KIND)
    call MPI_Type_dup(first, second)
    call MPI_Type_free(first)
    call MPI_Type_get_attr(second, key, value, found)
    call check(found .and. value == -9, 'a predefined callback')
    call MPI_Type_free(second)
  end subroutine

  subroutine blocking_sections()
    integer :: grid(4, 6), expected(4, 6), i
    grid = reshape([(100 * rank + i, i = 1, 24)], [4, 6])
    expected = grid
    expected(4:1:-2, 2::2) = grid(1:2, 1::2) + 100 * (left - rank)
    call MPI_Sendrecv(grid(1:2, 1::2), 6, MPI_INTEGER, right, 0, grid(4:1:-2, 2::2), 6, MPI_INTEGER, left, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call check(all(grid == expected), 'sections of a blocking call')
  end subroutine

#ifdef MPI4
  ! Random sections of random sizes, against Fortran's own assignment.
  subroutine nonblocking_sections()
    integer, asynchronous :: from(7, 6, 5), to(7, 6, 5)
    integer :: expected(7, 6, 5), low(3), high(3), step(3), round, i, count
    integer, allocatable :: items(:), seed(:)
    type(MPI_Request) :: requests(2)
    real :: draws(10)
    call random_seed(size=count)
    seed = [(i, i = 1, count)]
    call random_seed(put=seed)
    from = reshape([(1000 * rank + i, i = 1, size(from))], shape(from))
    do round = 1, 200
      call random_number(draws)
      low = 1 + int(draws(1:3) * shape(from))
      high = 1 + int(draws(4:6) * shape(from))
      step = sign(1 + int(draws(7:9) * 3), high - low)
#define SECTION(array) array(low(1):high(1):step(1), low(2):high(2):step(2), low(3):high(3):step(3))
      items = pack(SECTION(from), .true.) + 1000 * (left - rank)
      count = int(draws(10) * (size(items) + 1))
      to = -1
      call MPI_Irecv(SECTION(to), count, MPI_INTEGER, left, 0, MPI_COMM_WORLD, requests(1))
      call MPI_Isend(SECTION(from), count, MPI_INTEGER, right, 0, MPI_COMM_WORLD, requests(2))
      if (count < size(items)) to(low(1) + (high(1) - low(1)) / step(1) * step(1), &
                                  low(2) + (high(2) - low(2)) / step(2) * step(2), &
                                  low(3) + (high(3) - low(3)) / step(3) * step(3)) = -2
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      items(count + 1:) = -1
      if (count < size(items)) items(size(items)) = -2
      expected = -1
      SECTION(expected) = reshape(items, shape(SECTION(from)))
      call check(all(to == expected), 'sections of a nonblocking call')
    end do
  end subroutine

  subroutine persistent_sections()
    integer, asynchronous :: rows(2, 3)
    type(MPI_Request) :: request
    integer :: round
    call MPI_Allreduce_init(rows(1, :), rows(2, :), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, request)
    do round = 1, 3
      rows(1, :) = [1, 2, 3] * round
      call MPI_Start(request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(rows(2, :) == [1, 2, 3] * round * ranks), 'sections of a persistent collective')
    end do
    call MPI_Request_free(request)
  end subroutine

  subroutine large_counts()
    integer(MPI_COUNT_KIND), parameter :: many = 5000000000_MPI_COUNT_KIND
    integer(MPI_COUNT_KIND) :: bytes
    type(MPI_Datatype) :: datatype
    integer :: narrow, pair(2)
    call MPI_Type_contiguous(many, MPI_INTEGER, datatype)
    call MPI_Type_size(datatype, bytes)
    call MPI_Type_size(datatype, narrow)
    call check(bytes == 4 * many .and. narrow == MPI_UNDEFINED, 'the kind of a count chooses the form')
    call MPI_Type_free(datatype)
    pair = rank
    call MPI_Bcast(pair, 2_MPI_COUNT_KIND, MPI_INTEGER, ranks - 1, MPI_COMM_WORLD)
    call check(all(pair == ranks - 1), 'a buffer with a large count')
  end subroutine
#endif
end module

program modern
  use modern_binding
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(comm=MPI_COMM_WORLD, size=ranks)
  call find_neighbours()
  call handles()
  call statuses()
  call memory()
  call callbacks()
  call blocking_sections()
#ifdef MPI4
  call nonblocking_sections()
  call persistent_sections()
  call large_counts()
#endif
  call c_report()
  call MPI_Finalize()
end program
