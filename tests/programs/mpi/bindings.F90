! The calls of bindings.cpp, through the Fortran binding that MPIF_H, USE_MPI or USE_F08 selects.
program bindings
#if defined(USE_F08)
    use mpi_f08
    implicit none
    type(MPI_Request) :: request
#elif defined(USE_MPI)
    use mpi
    implicit none
    integer :: request
#else
    implicit none
    include 'mpif.h'
    integer :: request
#endif
    integer :: rank, error, i
    integer :: mine(4), theirs(4)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    mine = rank + 1
    do i = 1, 3
        call MPI_Irecv(theirs, 4, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, error)
        call MPI_Send(mine, 4, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, error)
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    end do
    call MPI_Allreduce(MPI_IN_PLACE, mine, 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    print '(a, i0)', 'sum ', mine(1)
    call MPI_Finalize(error)
end program bindings
