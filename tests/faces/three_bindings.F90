! A reduction in place, a message with its status, and a string, through the binding that a macro names.
program three_bindings
#if defined(F08)
    use mpi_f08
#elif defined(MPI)
    use mpi
#endif
    implicit none
#if defined(HEADER)
    include 'mpif.h'
#endif
#if defined(F08)
    type(MPI_Status) :: status
    type(MPI_Request) :: request
#define SOURCE status%MPI_SOURCE
#else
    integer :: status(MPI_STATUS_SIZE), request
#define SOURCE status(MPI_SOURCE)
#endif
    character(MPI_MAX_OBJECT_NAME) :: name
    integer :: rank, size, left, length, e, total(2)
    real(8), asynchronous :: got(6)
    real(8) :: sent(3)

    call MPI_Init(e)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
    call MPI_Comm_size(MPI_COMM_WORLD, size, e)
    total = [1, rank]
    call MPI_Allreduce(MPI_IN_PLACE, total, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
    if (any(total /= [size, size * (size - 1) / 2])) error stop 'the sum'

    left = modulo(rank - 1, size)
    got = -1
    sent = rank + [0.25d0, 0.5d0, 0.75d0]
#if defined(SECTIONS)
#define PLACES 1:6:2
#else
#define PLACES 1:3
#endif
    call MPI_Irecv(got(PLACES), 3, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, request, e)
    call MPI_Send(sent, 3, MPI_DOUBLE_PRECISION, modulo(rank + 1, size), 7, MPI_COMM_WORLD, e)
    call MPI_Wait(request, status, e)
    if (SOURCE /= left .or. count(got < 0) /= 3) error stop 'the status'
    if (any(got(PLACES) /= left + [0.25d0, 0.5d0, 0.75d0])) error stop 'the message'

    call MPI_Comm_get_name(MPI_COMM_WORLD, name, length, e)
    if (name /= 'MPI_COMM_WORLD' .or. length /= 14) error stop 'the name'
#if !defined(HEADER)
    call MPI_Sizeof(sent, length, e)
    if (length /= 8) error stop 'the size'
#endif
    call MPI_Finalize(e)
    if (rank == 0) print '(a)', 'correct'
end program
