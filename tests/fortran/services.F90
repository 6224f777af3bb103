! Windows, files and spawning, through mpi_f08. With -DMPI4, also on array sections.
module services_binding
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use checks
  implicit none
contains
  subroutine windows()
    integer, asynchronous :: exposed(8), origin(3, 4)
    integer(MPI_ADDRESS_KIND), parameter :: start = 0
    integer(MPI_ADDRESS_KIND) :: value, address
    type(MPI_Win) :: win
    integer :: i, code, class
    logical :: found
    exposed = 0
    origin = reshape([(100 * rank + i, i = 1, 12)], [3, 4])
    call MPI_Win_create(exposed, 32_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found)
    call MPI_Get_address(exposed, address)
    call check(found .and. value == address, 'the base of a window is an address')
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found)
    call check(value == 32, 'the size of a window is a value')
    call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found)
    call check(value == MPI_WIN_FLAVOR_CREATE, 'the flavour of a window')
#ifdef MPI4
    call MPI_Win_fence(0, win)
    call MPI_Accumulate(origin(3:1:-2, :), 5, MPI_INTEGER, right, start, 5, MPI_INTEGER, MPI_SUM, win)
    call MPI_Win_fence(0, win)
    call check(all(exposed == [[3, 1, 6, 4, 9] + 100 * left, 0, 0, 0]), 'accumulating from a section')
    origin = 0
    call MPI_Get(origin(2, :), 4, MPI_INTEGER, right, start, 4, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    call check(all(origin(2, :) == [3, 1, 6, 4] + 100 * rank) .and. count(origin /= 0) == 4, 'getting into one')
    call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN)
    call MPI_Put(origin(2, :), 5, MPI_INTEGER, right, start, 5, MPI_INTEGER, win, code)
    call MPI_Error_class(code, class)
    call check(class == MPI_ERR_BUFFER, 'more items than the section holds')
#endif
    call MPI_Win_free(win)
  end subroutine

  subroutine negate(userbuf, datatype, count, filebuf, position, extra_state, ierror)
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer, pointer :: memory(:), file(:)
    call c_f_pointer(userbuf, memory, [position + count])
    call c_f_pointer(filebuf, file, [count])
    file = int(extra_state) * memory(position + 1:)
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine measure(datatype, extent, extra_state, ierror)
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, extra_state
    integer :: ierror
    extent = 4
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine files()
    type(MPI_File) :: file
    integer, asynchronous :: numbers(2, 2)
    integer(MPI_OFFSET_KIND), parameter :: start = 0
    call MPI_Register_datarep('negated ', MPI_CONVERSION_FN_NULL, negate, measure, -1_MPI_ADDRESS_KIND)
    call MPI_File_open(MPI_COMM_WORLD, 'numbers   ', MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                       MPI_INFO_NULL, file)
    call MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL)
    call MPI_File_set_view(file, start + 8 * rank, MPI_INTEGER, MPI_INTEGER, 'negated', MPI_INFO_NULL)
    numbers = reshape([1, 0, 2, 0] * (rank + 1), [2, 2])
    call MPI_File_write_at(file, start, numbers(1, :), 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at(file, start, numbers(2, :), 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call check(all(numbers(2, :) == -numbers(1, :)), 'a data representation that converts one way')
#ifdef MPI4
    call MPI_File_set_view(file, start + 8 * rank, MPI_INTEGER, MPI_INTEGER, 'native', MPI_INFO_NULL)
    call MPI_File_read_all_begin(file, numbers(1, :), 2, MPI_INTEGER)
    call MPI_File_read_all_end(file, numbers(1, :), MPI_STATUS_IGNORE)
    call check(all(numbers(1, :) == numbers(2, :)), 'a split collective into a section')
#endif
    call MPI_File_close(file)
  end subroutine

  ! Each child sends its arguments back.
  subroutine children()
    character(len=4096) :: commands(2)
    character(len=9) :: arguments(2, 3)
    character(len=20) :: text
    type(MPI_Comm) :: family
    integer :: child
    call get_command_argument(0, commands(1))
    commands(2) = commands(1)
    arguments(1, :) = [character(len=9) :: ' one', 'two words', '']
    arguments(2, :) = [character(len=9) :: 'three', '', 'unread']
    call MPI_Comm_spawn_multiple(2, commands, arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, &
                                 MPI_COMM_WORLD, family, MPI_ERRCODES_IGNORE)
    do child = 0, merge(1, -1, rank == 0)
      call MPI_Recv(text, len(text), MPI_CHARACTER, child, 0, family, MPI_STATUS_IGNORE)
      call check(text == merge('one|two words|', 'three|        ', child == 0), 'the arguments of a child')
    end do
    call MPI_Comm_disconnect(family)
  end subroutine

  subroutine answer(parent)
    type(MPI_Comm) :: parent
    character(len=20) :: text, argument
    integer :: i
    text = ''
    do i = 1, command_argument_count()
      call get_command_argument(i, argument)
      text = trim(text)//trim(argument)//'|'
    end do
    call MPI_Send(text, len(text), MPI_CHARACTER, 0, 0, parent)
    call MPI_Comm_disconnect(parent)
  end subroutine
end module

program services
  use services_binding
  type(MPI_Comm) :: parent
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call find_neighbours()
  call MPI_Comm_get_parent(parent)
  if (parent == MPI_COMM_NULL) then
    call windows()
    call files()
    call children()
    call c_report()
  else
    call answer(parent)
  end if
  call MPI_Finalize()
end program
