/* Uses an MPI 4 function if the library has it, as mpi4py's wheels do. */
#include <mpi.h>
#include <stdio.h>

/* NOLINTNEXTLINE(readability-redundant-declaration): only some libraries declare it, and none as weak. */
__attribute__((weak)) int MPI_Bcast_c(void *buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm);

int main(int argc, char **argv)
{
    int value = 0;
    MPI_Init(&argc, &argv);
    const int result = MPI_Bcast_c ? MPI_Bcast_c(&value, 1, MPI_INT, 0, MPI_COMM_WORLD)
                                   : MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    printf("%s %d\n", MPI_Bcast_c ? "large" : "small", result);
    MPI_Finalize();
    return 0;
}
