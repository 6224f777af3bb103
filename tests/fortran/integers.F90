! The bindings whose handles are INTEGERs: the mpi module, or with -DHEADER mpif.h. -DMPI4 adds newer calls,
! and -DHAWSER those that Debian's MPIs do not declare.
module integer_binding
#ifndef HEADER
  use mpi
#endif
  use checks
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
  integer :: e, seen_handle, seen_code
  integer(MPI_ADDRESS_KIND) :: deleted
  integer(MPI_ADDRESS_KIND), parameter :: big = 2_MPI_ADDRESS_KIND**40
contains
  subroutine strings()
    character(len=MPI_MAX_OBJECT_NAME) :: name
    character(len=8) :: value
    integer :: info, length
    logical :: found
    call MPI_Comm_set_name(MPI_COMM_WORLD, '  the world   ', e)
    name = repeat('x', len(name))
    call MPI_Comm_get_name(MPI_COMM_WORLD, name, length, e)
    call check(name == '  the world' .and. length == 11, 'a name keeps its leading blanks only')
    call MPI_Info_create(info, e)
    call MPI_Info_set(info, ' key ', ' a long value ', e)
    call MPI_Info_get_valuelen(info, 'key', length, found, e)
    call check(found .and. length == 12, 'keys and values lose blanks at both ends')
    call MPI_Info_get(info, 'key', len(value), value, found, e)
    call check(found .and. value == 'a long v', 'a value is cut to its variable')
    call MPI_Info_get(info, 'other', len(value), value, found, e)
    call check(.not. found .and. value == 'a long v', 'a missing key leaves the value alone')
#ifdef MPI4
    length = 3
    call MPI_Info_get_string(info, 'key', length, value, found, e)
    call check(value == 'a l' .and. length == 12, 'buflen counts no terminator')
#endif
    call MPI_Info_free(info, e)
    call check(info == MPI_INFO_NULL, 'a freed handle is null')
  end subroutine

  subroutine sentinels()
    integer :: total, moved, datatype, graph, sources, destinations
    integer(MPI_ADDRESS_KIND) :: address(1)
    logical :: weighted
    volatile :: moved
    total = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
    call check(total == ranks * (ranks + 1) / 2, 'MPI_IN_PLACE')
    moved = rank
    call MPI_Get_address(moved, address(1), e)
    call MPI_Type_create_struct(1, [1], address, [MPI_INTEGER], datatype, e)
    call MPI_Type_commit(datatype, e)
    call MPI_Sendrecv_replace(MPI_BOTTOM, 1, datatype, right, 7, left, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
    call check(moved == left, 'MPI_BOTTOM')
    call check(all(MPI_STATUS_IGNORE == 0), 'MPI_STATUS_IGNORE is not written')
    call MPI_Type_free(datatype, e)
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [left], MPI_UNWEIGHTED, 1, [right], MPI_UNWEIGHTED, &
                                        MPI_INFO_NULL, .false., graph, e)
    call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, e)
    call check(.not. weighted, 'MPI_UNWEIGHTED')
    address = 0
    call MPI_Neighbor_alltoallw(rank, [1], address, [MPI_INTEGER], total, [1], address, [MPI_INTEGER], graph, e)
    call check(total == left, 'an array of datatypes as long as the degree')
    call MPI_Comm_free(graph, e)
  end subroutine

  subroutine requests()
    integer, parameter :: many = 300
    integer :: handles(2 * many), statuses(MPI_STATUS_SIZE, 2), indices(2), i, done
    integer, volatile :: got(many)
    do i = 1, many
      call MPI_Irecv(got(i), 1, MPI_INTEGER, left, i, MPI_COMM_WORLD, handles(i), e)
      call MPI_Isend(rank, 1, MPI_INTEGER, right, i, MPI_COMM_WORLD, handles(many + i), e)
    end do
    call MPI_Waitall(2 * many, handles, MPI_STATUSES_IGNORE, e)
    call check(all(got == left) .and. all(handles == MPI_REQUEST_NULL), 'a long array of requests')
    call MPI_Waitany(2, handles, i, statuses(:, 1), e)
    call check(i == MPI_UNDEFINED, 'no index')
    call MPI_Irecv(got(1), 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, handles(2), e)
    call MPI_Send(rank, 1, MPI_INTEGER, right, 9, MPI_COMM_WORLD, e)
    call MPI_Waitsome(2, handles, done, indices, statuses, e)
    call check(done == 1 .and. indices(1) == 2, 'indices count from 1')
    call check(statuses(MPI_SOURCE, 1) == left .and. statuses(MPI_TAG, 1) == 9, 'the fields of a status')
    call c_count_of(statuses(:, 1), done)
    call check(done == 1, 'C reads a status')
    call MPI_Irecv(got(1), 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, handles(2), e)
    call MPI_Waitany(2, handles, i, statuses(:, 1), e)
    call check(i == 2 .and. statuses(MPI_SOURCE, 1) == MPI_PROC_NULL, 'an index counts from 1')
  end subroutine

  subroutine logicals()
    integer :: grid, dims(2), coords(2)
    logical :: periods(2)
    call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.false., .true.], .false., grid, e)
    call MPI_Cart_get(grid, 2, dims, periods, coords, e)
    call check(all(periods .eqv. [.false., .true.]) .and. coords(1) == rank, 'arrays of logicals')
    call MPI_Comm_free(grid, e)
  end subroutine

#if defined(HAWSER) || !defined(HEADER)
  subroutine sizes()
    real(8) :: row(2)
    integer :: bytes(3)
    call MPI_Sizeof(1_2, bytes(1), e)
    call MPI_Sizeof(row, bytes(2), e)
    call MPI_Sizeof(1.0, bytes(3), e)
    call check(all(bytes == [2, 8, 4]) .and. e == MPI_SUCCESS, 'MPI_Sizeof')
  end subroutine
#endif

#ifdef HAWSER
  subroutine compiler_facts()
    real(16) :: cube(2, 1, 1, 1, 1, 1, 2)
    character(len=4) :: text
    integer :: info, bytes
    logical :: yes, no, is_set
    call MPI_Abi_get_fortran_booleans(storage_size(yes) / 8, yes, no, is_set, e)
    call check(is_set .and. transfer(yes, 0) == transfer(.true., 0) .and. .not. no, 'the values of LOGICAL')
    call MPI_Abi_get_fortran_info(info, e)
    call MPI_Info_get(info, 'mpi_integer_size', len(text), text, is_set, e)
    read (text, *) bytes
    call check(bytes == storage_size(0) / 8, 'the size of INTEGER')
    call MPI_Info_free(info, e)
    call MPI_Sizeof(cube, bytes, e)
    call check(bytes == 16, 'MPI_Sizeof in seven dimensions')
  end subroutine

  subroutine fault_tolerance()
    integer :: comm, shrunk, flag, members, code
    logical :: revoked
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, e)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN, e)
    flag = merge(6, 7, rank == 0)
    call MPIX_Comm_agree(comm, flag, e)
    call check(flag == 6, 'an agreement')
    call MPIX_Comm_revoke(comm, e)
    call MPIX_Comm_is_revoked(comm, revoked, e)
    call MPI_Barrier(comm, code)
    call check(revoked .and. code == MPIX_ERR_REVOKED, 'a revoked communicator')
    call MPIX_Comm_shrink(comm, shrunk, e)
    call MPI_Comm_size(shrunk, members, e)
    call check(members == ranks, 'shrinking loses nobody')
    call MPI_Comm_free(shrunk, e)
    call MPI_Comm_free(comm, e)
  end subroutine
#endif

  subroutine add_state(comm, keyval, state, in, out, flag, ierror)
    integer :: comm, keyval, ierror
    integer(MPI_ADDRESS_KIND) :: state, in, out
    logical :: flag
    seen_handle = comm
    out = in + state
    flag = .true.
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_deleted(comm, keyval, value, state, ierror)
    integer :: comm, keyval, ierror
    integer(MPI_ADDRESS_KIND) :: value, state
    deleted = value
    ierror = MPI_SUCCESS
  end subroutine

  subroutine attributes()
    integer :: key, old_key, copy, small
    integer(MPI_ADDRESS_KIND) :: value
    logical :: found
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, e)
    call check(found .and. value == huge(0), 'a predefined attribute is a value')
    call MPI_Attr_get(MPI_COMM_WORLD, MPI_HOST, small, found, e)
    call check(found .and. small == MPI_PROC_NULL, 'a predefined rank')
    call MPI_Comm_create_keyval(add_state, note_deleted, key, big, e)
    call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, old_key, 0, e)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, big + 5, e)
    call MPI_Attr_put(MPI_COMM_WORLD, old_key, -7, e)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
    call MPI_Comm_get_attr(copy, key, value, found, e)
    call check(found .and. value == 2 * big + 5 .and. seen_handle == MPI_COMM_WORLD, 'a copy callback')
    call MPI_Comm_get_attr(copy, old_key, value, found, e)
    call check(found .and. value == -7, 'an INTEGER attribute is sign-extended')
    call c_read_attribute(copy, key, value)
    call check(value == 2 * big + 5, 'C sees a pointer to the integer')
    call c_set_attribute(copy, key, value)
    call check(deleted == 2 * big + 5, 'a delete callback')
    call MPI_Comm_free(copy, e)
    call check(deleted == value, 'Fortran sees the address that C set')
  end subroutine

  subroutine note_error(comm, code)
    integer :: comm, code
    seen_handle = comm
    seen_code = code
  end subroutine

  subroutine errors()
    integer :: comm, handler, code, class
    call c_duplicate(MPI_COMM_WORLD, comm)
    call MPI_Comm_create_errhandler(note_error, handler, e)
    call MPI_Comm_set_errhandler(comm, handler, e)
    call MPI_Bcast(class, 1, MPI_INTEGER, ranks, comm, code)
    call MPI_Error_class(code, class, e)
    call check(class == MPI_ERR_ROOT .and. seen_code == code .and. seen_handle == comm, 'an error handler')
    call MPI_Bcast(class, 1, 4000, 0, comm, code)
    call check(code == MPI_ERR_TYPE, 'a number that is no handle')
    call MPI_Errhandler_free(handler, e)
    call MPI_Comm_free(comm, e)
  end subroutine

  subroutine append_digit(in, inout, length, datatype)
    integer :: length, datatype, in(length), inout(length)
    call check(datatype == MPI_INTEGER, 'the datatype of an operation')
    inout = in * 10**int(log10(real(inout)) + 1) + inout
  end subroutine

  subroutine operations()
    integer :: op, digits, i
    call MPI_Op_create(append_digit, .false., op, e)
    call MPI_Allreduce(rank + 1, digits, 1, MPI_INTEGER, op, MPI_COMM_WORLD, e)
    call check(digits == sum([(i * 10**(ranks - i), i = 1, ranks)]), 'an operation that does not commute')
    call MPI_Op_free(op, e)
  end subroutine

  subroutine on_query(state, status, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: status(MPI_STATUS_SIZE), ierror
    status(MPI_TAG) = int(state)
    call MPI_Status_set_cancelled(status, .true., ierror)
  end subroutine

  subroutine on_free(state, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: ierror
    deleted = state
    ierror = MPI_SUCCESS
  end subroutine

  subroutine on_cancel(state, complete, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    logical :: complete
    integer :: ierror
    seen_code = merge(1, 2, complete)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine generalized_requests()
    integer :: request, status(MPI_STATUS_SIZE)
    integer(MPI_ADDRESS_KIND), save :: state = 42
    logical :: cancelled
    call MPI_Grequest_start(on_query, on_free, on_cancel, state, request, e)
    call MPI_Cancel(request, e)
    call MPI_Grequest_complete(request, e)
    call MPI_Wait(request, status, e)
    call MPI_Test_cancelled(status, cancelled, e)
    call check(cancelled .and. status(MPI_TAG) == 42 .and. deleted == 42 .and. seen_code == 2, 'a request')
  end subroutine
end module

! The modules have no interfaces for these, or disagree on them.
subroutine removed_procedures(integer_type)
  use checks
  implicit none
  integer :: integer_type, datatype, lower, upper, extent, e
  call MPI_Type_struct(2, [1, 1], [-8, 12], [integer_type, integer_type], datatype, e)
  call MPI_Type_lb(datatype, lower, e)
  call MPI_Type_ub(datatype, upper, e)
  call MPI_Type_extent(datatype, extent, e)
  call check(lower == -8 .and. upper == 16 .and. extent == 24, 'MPI-1 holds addresses in INTEGERs')
  call MPI_Type_free(datatype, e)
end subroutine

program integers
  use integer_binding
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
  call find_neighbours()
  call check(MPI_Wtick() > 0 .and. MPI_Wtick() < 1, 'a function')
#ifndef HEADER
  call check(MPI_Aint_diff(MPI_Aint_add(big, big), big) == big, 'functions of addresses')
#endif
  call strings()
  call sentinels()
  call requests()
  call logicals()
#if defined(HAWSER) || !defined(HEADER)
  call sizes()
#endif
#ifdef HAWSER
  call compiler_facts()
  call fault_tolerance()
#endif
  call attributes()
  call errors()
  call operations()
  call generalized_requests()
  call removed_procedures(MPI_INTEGER)
  call c_report()
  call MPI_Finalize(e)
end program
