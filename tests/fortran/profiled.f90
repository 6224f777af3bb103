! Calls MPI_Barrier once through each binding, and once more by each PMPI_ name.
subroutine through_f08()
  use mpi_f08
  call MPI_Barrier(MPI_COMM_WORLD)
  call PMPI_Barrier(MPI_COMM_WORLD)
end subroutine

program profiled
  use mpi
  integer :: e
  call MPI_Init(e)
  call MPI_Barrier(MPI_COMM_WORLD, e)
  call PMPI_Barrier(MPI_COMM_WORLD, e)
  call through_f08()
  call MPI_Finalize(e)
end program
