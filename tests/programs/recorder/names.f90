! Calls MPI from a module's subroutine.
module solver
contains
  subroutine exchange(error)
    use mpi
    integer :: error
    call MPI_Barrier(MPI_COMM_SELF, error) ! the call site
    if (error /= 0) stop 1
  end subroutine
end module

program names
  use mpi
  use solver
  integer :: error
  call MPI_Init(error)
  call exchange(error)
  call MPI_Finalize(error)
end program
