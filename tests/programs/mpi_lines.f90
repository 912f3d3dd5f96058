! See mpi_lines.c.
program mpi_lines
  use iso_c_binding, only: c_int
  implicit none
  include 'mpif.h'
  interface
    subroutine usleep(microseconds) bind(c)
      import :: c_int
      integer(c_int), value :: microseconds
    end subroutine
  end interface
  character(8) :: task
  integer :: rank, row, status

  call get_command_argument(1, task)
  print '(a)', 'before'
  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  print '(a)', 'after'
  call MPI_Barrier(MPI_COMM_WORLD, status)
  if (rank == 1 .and. task == 'abort') call MPI_Abort(MPI_COMM_WORLD, 3, status)
  if (rank == 1 .and. task /= 'rows') call kill(getpid(), merge(9, 11, task == 'kill'))
  do row = 0, merge(19, -1, task == 'rows')
    print '(i0, ",", i0, ",", a)', rank, row, repeat('0', 900)
    if (row == 9) call usleep(1200000)
  end do
  call MPI_Barrier(MPI_COMM_WORLD, status)
  call MPI_Finalize(status)
end program
