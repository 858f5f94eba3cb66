! Sums the ranks in place and makes ten ring exchanges. A macro picks the binding; with FROM_C, ring_main.c calls it.
subroutine exchange() bind(c, name="exchange")
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
#elif defined(MODULE)
  use mpi
  implicit none
  integer :: request
#else
  implicit none
  include 'mpif.h'
  integer :: request
#endif
  integer :: rank, ranks, total, round, error
  double precision :: sent(3), received(3)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  total = rank
  sent = 0
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  do round = 1, 10
    call MPI_Isend(sent, 3, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), round, MPI_COMM_WORLD, request, error)
    call MPI_Recv(received, 3, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, round, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end do
  print '(i0)', total
end subroutine

#ifndef FROM_C
program ring
#if defined(F08)
  use mpi_f08
#endif
  implicit none
  interface
    subroutine exchange() bind(c, name="exchange")
    end subroutine
  end interface
  integer :: error
  call MPI_Init(error)
  call exchange()
  call MPI_Finalize(error)
end program
#endif
