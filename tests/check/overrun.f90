! Receives into an array with a count that is one too large if there is an argument.
program overrun
    use mpi_f08
    implicit none
    call MPI_Init()
    call exchange(4 + command_argument_count())
    call MPI_Finalize()
contains
    subroutine exchange(count)
        integer, intent(in) :: count
        integer :: sent(1), received(4), strided(8)
        type(MPI_Request) :: request
        sent = 1
        call MPI_Irecv(strided(1:8:2), 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
        call MPI_Send(sent, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call MPI_Irecv(received, count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
        call MPI_Send(sent, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
    end subroutine
end program
