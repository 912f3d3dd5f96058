! As examples/deadlock.c. The array makes the stack deeper than what a snapshot holds.
module grid
  implicit none
  include 'mpif.h'
contains
  recursive subroutine receive_halo()
    double precision :: halo(100000)
    integer :: status
    call MPI_Recv(halo, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, status)
  end subroutine
end module

program solver
  use grid
  implicit none
  integer :: rank, status
  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  print '(a)', 'up'
  flush (6)
  if (rank == 2) call receive_halo()
  call MPI_Barrier(MPI_COMM_WORLD, status)
  call MPI_Finalize(status)
end program
