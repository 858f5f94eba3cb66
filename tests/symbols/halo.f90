! Calls MPI from a module procedure.
module halo
    use mpi
    implicit none
contains
    subroutine exchange()
        integer :: error
        call MPI_Barrier(MPI_COMM_WORLD, error) ! /* exchange calls */
    end subroutine
end module

program solver
    use halo
    implicit none
    integer :: error
    call MPI_Init(error)
    call exchange()
    call MPI_Finalize(error)
end program
